"""The pair and relation heads of Chop and Change (Oguz et al., 2022, section 5)."""

from dataclasses import dataclass, replace

from torch import Tensor, nn

from heads.batches import Vectors
from heads.chop_and_change.graph import Graph
from heads.chop_and_change.settings import ChopAndChangeSettings
from heads.layers.feed_forward import Dropout, after_first_layer
from heads.layers.pair import PairLayer, Pairs, PreparedSpans
from heads.layers.span import Part, SpanParts
from heads.layers.visual import FrameConvolution
from heads.layers.words import WordLayer
from heads.resolver import Inputs

MAX_DISTANCE = 30


@dataclass(frozen=True)
class EncodedGraph:
    """The parts of g, the factors of [gᵢ·gⱼ, vᵢ·vⱼ], and each span's position in steps or in tokens."""

    parts: list[Part]
    factors: list[Part]
    positions: Tensor

    def pairs(self, indexes: Tensor) -> Pairs:
        """[2, pairs] of span indexes, with the bin of each pair's distance."""
        anaphors, antecedents = indexes
        distances = (self.positions[anaphors] - self.positions[antecedents]).clamp(1, MAX_DISTANCE)
        return Pairs(anaphors, antecedents, features=distances[:, None] - 1)


class OverPairs(nn.Module):
    """A network whose first layer reads gᵢⱼ = [gᵢ, gⱼ, gᵢ·gⱼ, vᵢ·vⱼ, φ(i, j)]."""

    def __init__(self, first: PairLayer) -> None:
        super().__init__()
        self.first = first

    def prepare(self, encoded: EncodedGraph) -> PreparedSpans:
        """What `forward` needs for any block of pairs."""
        return self.first.prepare(encoded.parts, encoded.factors)

    def score(self, encoded: EncodedGraph, pairs: Pairs) -> Tensor:
        """For pairs that fit in one block."""
        logits: Tensor = self(self.prepare(encoded), pairs)
        return logits


class PairHead(OverPairs):
    """The logit of a link: FFNN(gᵢⱼ)."""

    def __init__(self, first: PairLayer, settings: ChopAndChangeSettings) -> None:
        super().__init__(first)
        self.rest = after_first_layer(hidden=settings.hidden, depth=settings.depth, outputs=1, dropout=settings.dropout)

    def forward(self, spans: PreparedSpans, pairs: Pairs) -> Tensor:
        """[pairs]."""
        logits: Tensor = self.rest(self.first(spans, pairs))
        return logits.squeeze(1).float()


class RelationHead(OverPairs):
    """The logits of the relations: FFNN([gᵢⱼ, relᵢⱼ]), where relᵢⱼ joins one FFNN(gᵢⱼ) a relation.

    All these networks read gᵢⱼ, so `first` holds their first layers side by side.
    """

    def __init__(self, first: PairLayer, settings: ChopAndChangeSettings, classes: int) -> None:
        super().__init__(first)
        self.hidden = settings.relation_hidden
        self.from_relations = nn.Sequential(
            nn.ReLU(), Dropout(settings.dropout), nn.Linear(classes * self.hidden, self.hidden, bias=False)
        )
        self.rest = after_first_layer(hidden=self.hidden, depth=1, outputs=classes + 1, dropout=settings.dropout)

    def forward(self, spans: PreparedSpans, pairs: Pairs) -> Tensor:
        """[pairs, classes + 1]. The last class is for no relation."""
        first = self.first(spans, pairs)  # [pairs, (1 + classes) × hidden]
        from_pair, of_relations = first[:, : self.hidden], first[:, self.hidden :]
        logits: Tensor = self.rest(from_pair + self.from_relations(of_relations))
        return logits.float()


class LinkNetwork(nn.Module):
    """g = [x_start, x_end, width bin] and v for every span, and the two heads over their pairs."""

    def __init__(self, settings: ChopAndChangeSettings, inputs: Inputs) -> None:
        super().__init__()
        self.distance = settings.distance
        self.words = WordLayer(inputs.word_width, settings)
        self.parts = SpanParts(("start", "end", "width"), self.words.width)
        self.visual = FrameConvolution(inputs.frame_rows, settings.word_dropout) if inputs.frame_width else None

        span_widths = self.parts.widths
        factor_widths = [*span_widths, inputs.frame_width] if inputs.frame_width else span_widths

        def first_layer(outputs: int) -> PairLayer:
            return PairLayer(
                span_widths=span_widths, factor_widths=factor_widths, feature_sizes=[MAX_DISTANCE], outputs=outputs
            )

        self.pair = PairHead(first_layer(settings.hidden), settings)
        classes = len(inputs.scheme.classes)
        self.relation = RelationHead(first_layer((1 + classes) * settings.relation_hidden), settings, classes)

    def encode(self, vectors: Vectors, graph: Graph) -> EncodedGraph:
        """`graph` is on the device, and so its sentence lengths are read."""
        parts = self.parts(self.words(replace(vectors, lengths=graph.lengths)), graph.spans)
        factors = list(parts)
        if self.visual is not None:
            factors.append(Part(self.visual(vectors.frames, vectors.has_video), graph.steps))
        positions = graph.steps if self.distance == "steps" else graph.spans.starts
        return EncodedGraph(parts, factors, positions)
