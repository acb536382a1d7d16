"""The link head, which scores each choice of a next antecedent, or of none, and the relation that it would have."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pack_sequence, pad_packed_sequence

from heads.batches import Vectors, join_indexes
from heads.crossing import to_cpu, to_device
from heads.layers.feed_forward import Dropout, after_first_layer
from heads.layers.pair import PairLayer, Pairs
from heads.layers.products import padded_rows
from heads.layers.span import Part, SpanLayer, SpanParts, rows_of, split_weights
from heads.layers.visual import FrameConvolution
from heads.layers.words import WordLayer
from heads.recipe.matches import Matches
from heads.recipe.pair_features import NODE_FEATURE_COUNT, count_pair_features, node_features, pair_features
from heads.recipe.settings import RecipeSettings
from heads.recipe.state_features import count_state_features
from heads.recipe.windows import Array, StepWindow
from heads.resolver import Inputs
from heads.spans import STEP, Spans, ragged_range, run_starts

_CHOICE_DROPOUT = 0.1
_SPAN_SCALE = 0.7
"""Of a normalised span vector: near that of tanh, which the layers after it were tuned for."""
_LSTM_LENGTH_STEP = 8


def scored_pairs(window: StepWindow) -> Array:
    """[nodes, nodes]: each mention with its candidates, and with itself for choosing none."""
    return np.asarray(window.candidates | np.diag(window.kinds != STEP))


def pair_numbers(window: StepWindow) -> Array:
    """[nodes, nodes]: the place of each scored pair in the window's layout."""
    numbers: Array = scored_pairs(window).cumsum() - 1
    return numbers.reshape(len(window), len(window))


@dataclass(frozen=True)
class WindowLayout:
    """The nodes and pairs of one or more windows as tensors, with the features that no decision changes."""

    lengths: Tensor
    """[steps]: the number of words in each."""
    node_counts: list[int]
    """[windows]."""
    spans: Spans
    """[nodes]."""
    steps: Tensor
    """[nodes]: the step of each."""
    node_features: Tensor
    """[nodes, features]."""
    pairs: Tensor
    """[2, pairs]: the anaphor and the candidate, row by row of `scored_pairs`."""
    pair_features: Tensor
    """[pairs, features]."""

    @classmethod
    def of(cls, matches: Matches, groups: Collection[str]) -> "WindowLayout":
        window = matches.window
        is_scored = scored_pairs(window)
        return cls(
            lengths=window.lengths,
            node_counts=[len(window)],
            spans=window.spans,
            steps=torch.from_numpy(window.step_numbers),
            node_features=torch.from_numpy(node_features(matches)),
            pairs=torch.from_numpy(np.stack(np.nonzero(is_scored))),
            pair_features=torch.from_numpy(pair_features(matches, groups)[:, is_scored].T).contiguous(),
        )

    @classmethod
    def join(cls, layouts: Sequence["WindowLayout"]) -> "WindowLayout":
        word_counts = [int(layout.lengths.sum()) for layout in layouts]
        step_counts = [len(layout.lengths) for layout in layouts]
        node_counts = [len(layout.spans) for layout in layouts]
        return cls(
            lengths=torch.cat([layout.lengths for layout in layouts]),
            node_counts=[count for layout in layouts for count in layout.node_counts],
            spans=Spans.join_texts([layout.spans for layout in layouts], word_counts),
            steps=join_indexes([layout.steps for layout in layouts], step_counts),
            node_features=torch.cat([layout.node_features for layout in layouts]),
            pairs=join_indexes([layout.pairs for layout in layouts], node_counts),
            pair_features=torch.cat([layout.pair_features for layout in layouts]),
        )

    @property
    def pair_count(self) -> int:
        return self.pairs.shape[1]


@dataclass(frozen=True)
class LinkChoices:
    """Rows to score. One pair can be several choices, in different rounds and after different earlier links."""

    pairs: Tensor
    """[choices]: an index into the layout's pairs."""
    lasts: Tensor
    """[choices]: the node that was chosen last for this anaphor, or the anaphor itself at first."""
    features: Tensor
    """[choices, state features]. Features at the end that are all 0 may be left off."""

    def __getitem__(self, rows: Tensor) -> "LinkChoices":
        return LinkChoices(rows_of(self.pairs, rows), rows_of(self.lasts, rows), rows_of(self.features, rows))

    def split(self, size: int) -> list["LinkChoices"]:
        """In blocks of at most this size."""
        if len(self) <= size:
            return [self]
        return list(map(LinkChoices, self.pairs.split(size), self.lasts.split(size), self.features.split(size)))

    def __len__(self) -> int:
        return len(self.pairs)


@dataclass(frozen=True)
class Encoded:
    """All of a link head's work that no decision changes."""

    pairs: Tensor
    """[pairs, hidden]: each pair's term of the first layer."""
    lasts: Tensor
    """[nodes, hidden]: each node's term of the first layer, for when it was chosen last."""
    outputs: Tensor
    """[pairs, 1 + classes]: what each pair adds to the last layer."""


class LinkHead(nn.Module):
    """FFNN([gᵢ, gⱼ, gᵢ·gⱼ, vᵢ·vⱼ, g_last, features]). Call `encode` once for some windows, then score any choices.

    g reads a node's words, the word before them, and its step's first word, which stands for the verb. v is its step's
    video, with `channel=product`. `groups` names the groups of features that the head reads.
    """

    def __init__(self, settings: RecipeSettings, inputs: Inputs) -> None:
        super().__init__()
        self.groups = {"places", *settings.link_features}
        if inputs.scheme.in_sentence:
            self.groups.add("gaps")
        self.output_count = 1 + len(inputs.scheme.classes)
        width, hidden = settings.span_width, settings.hidden

        # A convolution over the words helps to find mentions, and only adds noise here.
        without_context = settings.model_copy(update={"context_layers": 0})
        self.words = WordLayer(inputs.word_width, without_context, mixed_layers=inputs.layer_count)
        self.parts = SpanParts(("start", "end", "mean"), self.words.width)
        self.span = SpanLayer([*self.parts.widths, self.words.width, self.words.width, NODE_FEATURE_COUNT], width)
        self.activation = NormalisedGelu() if settings.span_activation == "gelu" else nn.Tanh()
        self.dropout = Dropout(settings.dropout)
        self.recurrent = WindowLstm(width) if settings.recurrent else None
        reads_frames = inputs.frame_width > 0 and settings.channel == "product"
        self.visual = FrameConvolution(inputs.frame_rows, settings.word_dropout) if reads_frames else None

        factor_widths = [width, inputs.frame_width] if reads_frames else [width]
        self.first = PairLayer(span_widths=[width], factor_widths=factor_widths, feature_sizes=[], outputs=hidden)
        self.last = nn.Linear(width, hidden, bias=False)
        self.pair_weights = _feature_weights(count_pair_features(self.groups), hidden)
        self.state_weights = _feature_weights(count_state_features(self.groups), hidden)
        self.rest = after_first_layer(
            hidden=hidden, depth=settings.depth, outputs=self.output_count, dropout=_CHOICE_DROPOUT
        )
        skip = torch.zeros(2 * self.output_count, inputs.word_width)
        self.skip = nn.Parameter(skip) if settings.skip_connection else None

    def score(self, vectors: Vectors, layout: WindowLayout, choices: LinkChoices) -> Tensor:
        """What `forward` gives, on the CPU, for choices that are all known ahead."""
        vectors, layout, choices = to_device((vectors, layout, choices), vectors.words.device)
        outputs: Tensor = self(self.encode(vectors, layout), choices)
        return to_cpu(outputs)

    def encode(self, vectors: Vectors, layout: WindowLayout) -> Encoded:
        nodes = self.node_vectors(vectors, layout)
        factors = [Part.of(nodes)]
        if self.visual is not None:
            factors.append(Part(self.visual(vectors.frames, vectors.has_video), layout.steps))
        anaphors, candidates = layout.pairs
        pairs = Pairs(anaphors, candidates, features=anaphors.new_zeros(layout.pair_count, 0))
        pair_terms = self.first(self.first.prepare([Part.of(nodes)], factors), pairs)  # [pairs, hidden]
        pair_terms = torch.addmm(pair_terms, layout.pair_features, self.pair_weights)
        return Encoded(pair_terms, self.last(nodes), self._skipped(vectors.words, layout))

    def node_vectors(self, vectors: Vectors, layout: WindowLayout) -> Tensor:
        """g: [nodes, span_width]."""
        words = self.words(vectors)
        verbs, words_before = _verbs_and_words_before(layout)
        features = Part.of(layout.node_features)
        parts = [*self.parts(words, layout.spans), Part(words, verbs), Part(words, words_before), features]
        nodes: Tensor = self.dropout(self.activation(self.span(parts)))
        if self.recurrent is not None:
            nodes = nodes + self.dropout(self.recurrent(nodes, layout.node_counts))
        return nodes

    def forward(self, encoded: Encoded, choices: LinkChoices) -> Tensor:
        """[choices, 1 + classes]: the score of each, then the logits of its relation."""
        hidden = rows_of(encoded.pairs, choices.pairs).add_(rows_of(encoded.lasts, choices.lasts))  # [choices, hidden]
        hidden.addmm_(choices.features, self.state_weights[: choices.features.shape[1]])
        outputs: Tensor = self.rest(hidden)
        return outputs + rows_of(encoded.outputs, choices.pairs)

    def _skipped(self, words: Tensor, layout: WindowLayout) -> Tensor:
        """[pairs, 1 + classes], straight from the candidate's verb and the word before it.

        What was done to a candidate decides its relation, and little of that survives dropout and the narrow layers.
        """
        if self.skip is None:
            return words.new_zeros(layout.pair_count, self.output_count)
        scale = words.shape[1] ** -0.5  # This makes the weights learn slowly.
        as_verb, as_word_before = (self.skip @ words.T * scale).T.chunk(2, dim=1)  # each [words, 1 + classes]
        verbs, words_before = _verbs_and_words_before(layout)
        of_nodes = rows_of(as_verb, verbs) + rows_of(as_word_before, words_before)
        anaphors, candidates = layout.pairs
        chooses_none = (anaphors == candidates)[:, None]
        return rows_of(of_nodes, candidates).masked_fill(chooses_none, 0)


def _feature_weights(feature_count: int, hidden: int) -> nn.Parameter:
    weights: nn.Parameter = split_weights([feature_count], hidden, fan_in=feature_count)[0]
    return weights


def _verbs_and_words_before(layout: WindowLayout) -> tuple[Tensor, Tensor]:
    """Two word indexes for each node. A node that begins its step has the verb for both."""
    verbs = run_starts(layout.lengths)[layout.steps]
    return verbs, torch.maximum(layout.spans.starts - 1, verbs)


class NormalisedGelu(nn.Module):
    def forward(self, spans: Tensor) -> Tensor:
        activated = functional.gelu(padded_rows(spans))[: len(spans)]
        return functional.layer_norm(activated, spans.shape[-1:]) * _SPAN_SCALE


class WindowLstm(nn.LSTM):
    """A bidirectional LSTM over the nodes of each window: [nodes, width] to the same."""

    def __init__(self, width: int) -> None:
        super().__init__(width, width // 2, bidirectional=True)

    def forward(self, nodes: Tensor, node_counts: Sequence[int]) -> Tensor:  # type: ignore[override]
        return self._padded(nodes, node_counts) if nodes.is_cpu else self._packed(nodes, node_counts)

    def _packed(self, nodes: Tensor, node_counts: Sequence[int]) -> Tensor:
        """One call for both directions. Given the weights of one alone, cuDNN would copy them each time."""
        by_window = nodes.split(list(node_counts))
        longest_first = sorted(range(len(by_window)), key=lambda window: -node_counts[window])
        packed, _ = super().forward(pack_sequence([by_window[window] for window in longest_first]))
        padded, _ = pad_packed_sequence(packed, batch_first=True)  # [windows, most nodes, width]
        outputs = dict(zip(longest_first, padded.unbind(), strict=True))
        return torch.cat([outputs[window][:count] for window, count in enumerate(node_counts)])

    def _padded(self, nodes: Tensor, node_counts: Sequence[int]) -> Tensor:
        """One call for each direction, since on a CPU a packed batch is not fused."""
        counts = torch.tensor(node_counts)
        windows, positions = ragged_range(counts)  # [nodes]
        positions_from_end = counts[windows] - 1 - positions
        forward_weights, backward_weights = self.all_weights
        forwards = self._one_direction(forward_weights, nodes, windows, positions)
        backwards = self._one_direction(backward_weights, nodes, windows, positions_from_end)
        return torch.cat([forwards, backwards], dim=1)

    def _one_direction(self, weights: Sequence[Tensor], nodes: Tensor, windows: Tensor, times: Tensor) -> Tensor:
        """[nodes, hidden]. Each node is read at its time. What pads a window comes after it, and so has no effect."""
        window_count = int(windows[-1]) + 1
        # The CPU's library prepares a kernel for each new shape, so there are few different lengths.
        length = math.ceil((int(times.max()) + 1) / _LSTM_LENGTH_STEP) * _LSTM_LENGTH_STEP
        cells = times * window_count + windows
        node_in_cell = torch.zeros(length * window_count, dtype=torch.long)
        node_in_cell[cells] = torch.arange(len(nodes))
        padded = rows_of(nodes, node_in_cell).unflatten(0, (length, window_count))  # [length, windows, width]
        state = nodes.new_zeros(1, window_count, self.hidden_size)
        outputs, _, _ = torch.lstm(
            padded,
            (state, state),
            tuple(weights),
            has_biases=True,
            num_layers=1,
            dropout=0.0,
            train=self.training,
            bidirectional=False,
            batch_first=False,
        )
        return rows_of(outputs.flatten(0, 1), cells)
