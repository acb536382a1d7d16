"""The pair and relation heads of Chop and Change (Oguz et al., 2022, section 5)."""

from dataclasses import dataclass

from torch import Tensor, nn

from heads.batches import Vectors
from heads.chop_and_change.graph import Graph
from heads.layers.feed_forward import Dropout, after_first_layer
from heads.layers.pair import PairLayer, Pairs, PreparedSpans
from heads.layers.span import Part, SpanParts
from heads.layers.visual import FrameConvolution
from heads.layers.words import WordEncoder
from heads.resolver import Inputs
from heads.settings import ChopAndChangeSettings

MAX_DISTANCE = 30


@dataclass(frozen=True)
class EncodedGraph:
    """The parts of g, the factors of [gᵢ·gⱼ, vᵢ·vⱼ], and each span's position in steps or in tokens."""

    parts: list[Part]
    factors: list[Part]
    positions: Tensor

    def pairs(self, indexes: Tensor) -> Pairs:
        anaphors, antecedents = indexes
        distances = (self.positions[anaphors] - self.positions[antecedents]).clamp(1, MAX_DISTANCE)
        return Pairs(anaphors, antecedents, distances[:, None] - 1)


class PairHead(nn.Module):
    """The logit of a link: FFNN(gᵢⱼ), where gᵢⱼ = [gᵢ, gⱼ, gᵢ·gⱼ, vᵢ·vⱼ, φ(i, j)]."""

    def __init__(self, first: PairLayer, settings: ChopAndChangeSettings) -> None:
        super().__init__()
        self.first = first
        self.rest = after_first_layer(hidden=settings.hidden, depth=settings.depth, outputs=1, dropout=settings.dropout)

    def forward(self, spans: PreparedSpans, pairs: Pairs) -> Tensor:
        logits: Tensor = self.rest(self.first(spans, pairs))
        return logits.squeeze(1).float().cpu()

    def score(self, encoded: EncodedGraph, pairs: Pairs) -> Tensor:
        """For pairs that fit in one block."""
        return self.forward(self.first.prepare(encoded.parts, encoded.factors), pairs)


class RelationHead(nn.Module):
    """Logits of the relations and none: FFNN([gᵢⱼ, relᵢⱼ]), where relᵢⱼ joins one FFNN(gᵢⱼ) a relation.

    All these networks read gᵢⱼ, so `first` holds their first layers side by side.
    """

    def __init__(self, first: PairLayer, settings: ChopAndChangeSettings, classes: int) -> None:
        super().__init__()
        self.hidden = settings.relation_hidden
        self.first = first
        self.from_relations = nn.Sequential(
            nn.ReLU(), Dropout(settings.dropout), nn.Linear(classes * self.hidden, self.hidden, bias=False)
        )
        self.rest = after_first_layer(hidden=self.hidden, depth=1, outputs=classes + 1, dropout=settings.dropout)

    def forward(self, spans: PreparedSpans, pairs: Pairs) -> Tensor:
        first = self.first(spans, pairs)
        logits: Tensor = self.rest(first[:, : self.hidden] + self.from_relations(first[:, self.hidden :]))
        return logits.float().cpu()


class LinkNetwork(nn.Module):
    """g = [x_start, x_end, width bin] and v for every span, and the two heads over their pairs."""

    def __init__(self, settings: ChopAndChangeSettings, inputs: Inputs) -> None:
        super().__init__()
        self.distance = settings.distance
        frame_width = inputs.frame_width
        self.words = WordEncoder(inputs.word_width, settings)
        self.parts = SpanParts(("start", "end", "width"), self.words.width)
        self.visual = FrameConvolution(inputs.frame_rows, settings.word_dropout) if frame_width else None

        def first_layer(outputs: int) -> PairLayer:
            widths = self.parts.widths
            factors = [*widths, frame_width] if frame_width else widths
            return PairLayer(span_widths=widths, factor_widths=factors, feature_sizes=[MAX_DISTANCE], outputs=outputs)

        self.pair = PairHead(first_layer(settings.hidden), settings)
        classes = len(inputs.scheme.classes)
        self.relation = RelationHead(first_layer((classes + 1) * settings.relation_hidden), settings, classes)

    def encode(self, vectors: Vectors, graph: Graph) -> EncodedGraph:
        parts = self.parts(self.words(vectors), graph.spans)
        factors, steps = list(parts), graph.steps
        if self.visual is not None:
            factors.append(Part(self.visual(vectors.frames, vectors.has_video), steps))
        return EncodedGraph(parts, factors, steps if self.distance == "steps" else graph.spans.starts)
