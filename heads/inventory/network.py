"""Scores each choice of a next antecedent, or of none, and the relation that it would have."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor, nn

from heads.batches import Vectors
from heads.inventory.clues import NODE_CLUES, PAIR_CLUES, node_clues, pair_clues
from heads.inventory.nodes import Nodes
from heads.inventory.state import INVENTORY_CLUES, SET_CLUES
from heads.layers.feed_forward import Dropout, after_first_layer
from heads.layers.pair import PairLayer, Pairs
from heads.layers.span import Part, SpanLayer, SpanParts
from heads.layers.visual import FrameConvolution
from heads.layers.words import WordEncoder
from heads.resolver import Inputs
from heads.settings import InventorySettings
from heads.spans import STEP, Spans
from storage.document import RELATIONS

_CHOICE_DROPOUT = 0.1


@dataclass(frozen=True)
class Layout:
    """The nodes and [2, pairs] of one or more recipes. Each mention's pairs are its candidates and then itself."""

    lengths: Tensor
    spans: Spans
    steps: Tensor
    node_counts: list[int]
    node_clues: Tensor
    pairs: Tensor
    pair_clues: Tensor

    @classmethod
    def of(cls, nodes: Nodes, settings: InventorySettings) -> "Layout":
        index = np.arange(len(nodes))
        possible = ((index < nodes.firsts[:, None]) | (index == index[:, None])) & (nodes.kinds != STEP)[:, None]
        return cls(
            nodes.lengths,
            nodes.spans,
            torch.from_numpy(nodes.steps),
            [len(nodes)],
            torch.from_numpy(node_clues(nodes)),
            torch.from_numpy(np.stack(np.nonzero(possible))),
            torch.from_numpy(pair_clues(nodes, settings.link_features)[possible]),
        )

    @classmethod
    def join(cls, layouts: Sequence["Layout"]) -> "Layout":
        words = accumulate((int(each.lengths.sum()) for each in layouts), initial=0)
        steps = accumulate((len(each.lengths) for each in layouts), initial=0)
        nodes = accumulate((len(each.spans) for each in layouts), initial=0)
        return cls(
            torch.cat([each.lengths for each in layouts]),
            Spans.join([each.spans.shifted(offset) for each, offset in zip(layouts, words, strict=False)]),
            torch.cat([each.steps + offset for each, offset in zip(layouts, steps, strict=False)]),
            [count for each in layouts for count in each.node_counts],
            torch.cat([each.node_clues for each in layouts]),
            torch.cat([each.pairs + offset for each, offset in zip(layouts, nodes, strict=False)], dim=1),
            torch.cat([each.pair_clues for each in layouts]),
        )


@dataclass(frozen=True)
class Choices:
    """Rows to score: a pair, the antecedent chosen last (the anaphor itself at first), and the state's clues."""

    pairs: Tensor
    lasts: Tensor
    clues: Tensor


@dataclass(frozen=True)
class Encoded:
    """The first layer's terms that no decision changes: of each pair, and of each node as the last one chosen."""

    pairs: Tensor
    lasts: Tensor


class ChoiceNetwork(nn.Module):
    """FFNN([gᵢ, gⱼ, gᵢ·gⱼ, vᵢ·vⱼ, g_last, clues]), where g reads a node's words, its step's verb and the word before.

    A step's first word stands for its verb.
    """

    clue_mask: Tensor

    def __init__(self, settings: InventorySettings, inputs: Inputs) -> None:
        super().__init__()
        width, hidden = settings.span_width, settings.hidden
        frame_width = inputs.frame_width
        # The convolution over words helps to find mentions, and only adds noise here.
        flat = settings.model_copy(update={"context_layers": 0})
        self.words = WordEncoder(inputs.word_width, flat, mixed_layers=inputs.layer_count)
        self.parts = SpanParts(("start", "end", "mean"), self.words.width)
        self.span = SpanLayer([*self.parts.widths, self.words.width, self.words.width, NODE_CLUES], width)
        self.dropout = Dropout(settings.dropout)
        self.recurrent = nn.LSTM(width, width // 2, bidirectional=True) if settings.recurrent else None
        self.visual = FrameConvolution(inputs.frame_rows, settings.word_dropout) if frame_width else None
        factors = [width, frame_width] if frame_width else [width]
        self.first = PairLayer(span_widths=[width], factor_widths=factors, feature_sizes=[], outputs=hidden)
        self.last = nn.Linear(width, hidden, bias=False)
        self.pair_clues = nn.Linear(PAIR_CLUES, hidden, bias=False)
        self.state_clues = nn.Linear(INVENTORY_CLUES + SET_CLUES, hidden, bias=False)
        self.rest = after_first_layer(
            hidden=hidden, depth=settings.depth, outputs=1 + len(RELATIONS), dropout=_CHOICE_DROPOUT
        )
        used = ["inventory" in settings.link_features] * INVENTORY_CLUES + ["set" in settings.link_features] * SET_CLUES
        self.register_buffer("clue_mask", torch.tensor(used).float(), persistent=False)

    def encode(self, vectors: Vectors, layout: Layout) -> Encoded:
        words = self.words(vectors)
        verbs = (layout.lengths.cumsum(0) - layout.lengths)[layout.steps]
        before = torch.maximum(layout.spans.starts - 1, verbs)
        parts = [*self.parts(words, layout.spans), Part(words, verbs), Part(words, before), Part.of(layout.node_clues)]
        nodes = self.dropout(self.span(parts).tanh())
        if self.recurrent is not None:
            # A call for each recipe takes the fused CPU kernel, which a packed batch does not.
            nodes = nodes + self.dropout(torch.cat([self.recurrent(one)[0] for one in nodes.split(layout.node_counts)]))
        factors = [Part.of(nodes)]
        if self.visual is not None:
            factors.append(Part(self.visual(vectors.frames, vectors.has_video), layout.steps))
        pairs = Pairs(layout.pairs[0], layout.pairs[1], layout.pairs.new_zeros(layout.pairs.shape[1], 0))
        terms = self.first(self.first.prepare([Part.of(nodes)], factors), pairs)
        return Encoded(terms + self.pair_clues(layout.pair_clues), self.last(nodes))

    def forward(self, encoded: Encoded, choices: Choices) -> Tensor:
        """[choices, 4]: the score of each, then the logits of its relation."""
        first = encoded.pairs.index_select(0, choices.pairs) + encoded.lasts.index_select(0, choices.lasts)
        scores: Tensor = self.rest(first + self.state_clues(choices.clues * self.clue_mask))
        return scores
