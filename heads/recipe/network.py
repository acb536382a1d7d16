"""Scores each choice of a next antecedent, or of none, and the relation that it would have."""

import math
from collections.abc import Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass
from itertools import chain, pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from heads.batches import Vectors
from heads.layers.feed_forward import Dropout, after_first_layer
from heads.layers.pair import PairLayer, Pairs
from heads.layers.recurrent import run_lstm
from heads.layers.span import Part, SpanLayer, SpanParts, rows_of, split_weights
from heads.layers.visual import FrameConvolution
from heads.layers.words import WordEncoder
from heads.recipe.layout import Layout
from heads.recipe.pair_features import NODE_FEATURES, PAIR_FEATURES
from heads.recipe.state_features import STATE_FEATURES
from heads.resolver import Inputs
from heads.settings import RecipeSettings

_CHOICE_DROPOUT = 0.1
_SPAN_SCALE = 0.7
"""Of a normalised span vector: near that of tanh, which the layers after it were tuned for."""
_BLOCK_ROWS, _GPU_BLOCK_ROWS = 2048, 65_536
"""Choices × members scored at a time, so that the hidden layers stay in the processor's cache."""


@dataclass(frozen=True)
class Choices:
    """Rows to score: a pair, the antecedent chosen last (the anaphor itself at first), and the state's features."""

    pairs: Tensor
    lasts: Tensor
    features: Tensor


@dataclass(frozen=True)
class Encoded:
    """The first layer's terms that no decision changes: of each pair, and of each node as the last one chosen.

    `outputs` is what each pair adds to the last layer.
    """

    pairs: Tensor
    lasts: Tensor
    outputs: Tensor


def _normalised_gelu(spans: Tensor) -> Tensor:
    return functional.layer_norm(functional.gelu(spans), spans.shape[-1:]) * _SPAN_SCALE


class ChoiceNetwork(nn.Module):
    """FFNN([gᵢ, gⱼ, gᵢ·gⱼ, vᵢ·vⱼ, g_last, features]), where g reads a node's words, its verb and the word before.

    A step's first word stands for its verb. `groups` names the tables of features that it reads.
    """

    def __init__(self, settings: RecipeSettings, inputs: Inputs) -> None:
        super().__init__()
        width, hidden, frame_width = settings.span_width, settings.hidden, inputs.frame_width
        self.groups = {"places", *settings.link_features, *["gaps"] * inputs.scheme.in_sentence}
        # The convolution over words helps to find mentions, and only adds noise here.
        flat = settings.model_copy(update={"context_layers": 0})
        self.words = WordEncoder(inputs.word_width, flat, mixed_layers=inputs.layer_count)
        self.parts = SpanParts(("start", "end", "mean"), self.words.width)
        self.span = SpanLayer([*self.parts.widths, self.words.width, self.words.width, len(NODE_FEATURES)], width)
        self._activation = _normalised_gelu if settings.span_activation == "gelu" else torch.tanh
        self.dropout = Dropout(settings.dropout)
        self.recurrent = nn.LSTM(width, width // 2, bidirectional=True) if settings.recurrent else None
        self.visual = FrameConvolution(inputs.frame_rows, settings.word_dropout) if frame_width else None
        factors = [width, frame_width] if frame_width else [width]
        self.first = PairLayer(span_widths=[width], factor_widths=factors, feature_sizes=[], outputs=hidden)
        self.last = nn.Linear(width, hidden, bias=False)
        counts = (sum(self._read(tables)) for tables in (PAIR_FEATURES, STATE_FEATURES))
        self.pair_weights, self.state_weights = (split_weights([n], hidden, fan_in=max(n, 1))[0] for n in counts)
        outputs = 1 + len(inputs.scheme.classes)
        self.rest = after_first_layer(hidden=hidden, depth=settings.depth, outputs=outputs, dropout=_CHOICE_DROPOUT)
        self.skip = nn.Parameter(torch.zeros(2 * outputs, inputs.word_width)) if settings.skip_connection else None
        self._outputs = outputs
        self.register_load_state_dict_pre_hook(ChoiceNetwork._from_format_1)  # type: ignore[no-untyped-call]

    def encode(self, vectors: Vectors, layout: Layout) -> Encoded:
        words = self.words(vectors)
        verbs = (layout.lengths.cumsum(0) - layout.lengths)[layout.steps]
        before = torch.maximum(layout.spans.starts - 1, verbs)
        own = Part.of(layout.node_features.to(words))
        parts = [*self.parts(words, layout.spans), Part(words, verbs), Part(words, before), own]
        nodes = self.dropout(self._activation(self.span(parts)))
        if self.recurrent is not None:
            nodes = nodes + self.dropout(run_lstm(self.recurrent, nodes, layout.node_counts))
        factors = [Part.of(nodes)]
        if self.visual is not None:
            factors.append(Part(self.visual(vectors.frames, vectors.has_video), layout.steps))
        pairs = Pairs(layout.pairs[0], layout.pairs[1], layout.pairs.new_zeros(layout.pairs.shape[1], 0))
        terms = self.first(self.first.prepare([Part.of(nodes)], factors), pairs)
        terms = torch.addmm(terms, layout.pair_features.to(terms), self.pair_weights)
        return Encoded(terms, self.last(nodes), self._skipped(vectors.words, verbs, before, pairs))

    def forward(self, encoded: Encoded, choices: Choices) -> Tensor:
        """[choices, 1 + classes]: the score of each, then the logits of its relation."""
        first = rows_of(encoded.pairs, choices.pairs).add_(rows_of(encoded.lasts, choices.lasts))
        scores: Tensor = self.rest(first.addmm_(choices.features.to(first), self.state_weights))
        return scores + rows_of(encoded.outputs, choices.pairs)

    def _skipped(self, words: Tensor, verbs: Tensor, before: Tensor, pairs: Pairs) -> Tensor:
        """What was done to a candidate decides its relation, and little of that survives dropout and the narrow layers.

        So its verb and the word before it are also read directly, at a scale that makes their weights learn slowly.
        """
        if self.skip is None:
            return words.new_zeros(len(pairs), self._outputs)
        as_verb, as_before = (self.skip @ words.T * words.shape[1] ** -0.5).T.chunk(2, dim=1)
        of_nodes = rows_of(as_verb, verbs) + rows_of(as_before, before)
        return rows_of(of_nodes, pairs.antecedents) * (pairs.anaphors != pairs.antecedents)[:, None].to(words)

    def _read(self, tables: Mapping[str, Sized]) -> list[bool]:
        return [group in self.groups for group, table in tables.items() for _ in range(len(table))]

    def _from_format_1(self, weights: dict[str, Tensor], prefix: str, *_: object) -> None:
        """It has other names for these weights, and a column for each feature, whether that is read or not."""
        for name, tables in (("pair", PAIR_FEATURES), ("state", STATE_FEATURES)):
            if (old := weights.pop(f"{prefix}{name}_clues.weight", None)) is not None:
                weights[f"{prefix}{name}_weights"] = old.T[torch.tensor(self._read(tables)[: old.shape[1]])]


class Ensemble:
    """The mean score of trained networks for the same windows, in one product a layer.

    Passes over the hidden layers cost as much as the products, so each bias is moved to the next layer, by
    relu(x + b) = max(x, -b) + b.
    """

    def __init__(self, networks: Sequence[ChoiceNetwork], first: Encoded, others: Iterable[Encoded] = ()) -> None:
        self._members, (self._pairs, hidden) = len(networks), first.pairs.shape
        self._terms = first.pairs.new_empty(self._pairs + len(first.lasts), len(networks), hidden)
        self._outputs = torch.zeros_like(first.outputs)
        for member, own in enumerate(chain([first], others)):
            self._terms[: self._pairs, member], self._terms[self._pairs :, member] = own.pairs, own.lasts
            self._outputs += own.outputs / len(networks)
        self._state_weights = torch.cat([network.state_weights for network in networks], 1)
        self._layers: list[tuple[Tensor, Tensor]] = []
        bias = torch.zeros_like(self._terms[0, :, None])
        for each in zip(*([x for x in network.rest if isinstance(x, nn.Linear)] for network in networks), strict=True):
            weights = torch.stack([x.weight.T for x in each])
            self._layers.append((-bias, weights))
            bias = torch.stack([x.bias for x in each])[:, None] + bias @ weights
        self._last, self._bias = weights.mT.contiguous() / len(networks), bias.mean(0).T

    def __call__(self, choices: Choices) -> Tensor:
        """[1 + classes, choices]: with the few outputs as rows, the last product is several times as fast."""
        terms, weights = self._terms.flatten(1), self._state_weights[: choices.features.shape[1]]
        rows = torch.stack([choices.pairs, choices.lasts + self._pairs], 1).to(terms.device)
        size, blocks = math.ceil((_BLOCK_ROWS if terms.is_cpu else _GPU_BLOCK_ROWS) / self._members), []
        for block, features in zip(rows.split(size), choices.features.to(terms).split(size), strict=True):
            hidden = functional.embedding_bag(block, terms, mode="sum").addmm_(features, weights).relu_()
            hidden = hidden.view(len(block), self._members, -1).transpose(0, 1)
            for (_, weight), (floor, _) in pairwise(self._layers):
                hidden = torch.bmm(hidden, weight).clamp_(min=floor)
            blocks.append(torch.bmm(self._last, hidden.mT))
        return (torch.cat(blocks, 2).sum(0) + self._bias + rows_of(self._outputs, choices.pairs).T).cpu()
