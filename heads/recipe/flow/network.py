"""The successor head, which scores for each step every later step, and three ends, as the place where its result goes.

It goes over a recipe several times. Each pass knows what the one before it found: which preparations are still waiting,
and what each of them holds. That is how "the meat mixture" finds the step that stirs the pan with the lamb.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from heads.batches import Vectors
from heads.layers.feed_forward import Dropout, after_first_layer
from heads.layers.span import pooled, rows_of
from heads.layers.words import WordLayer
from heads.recipe.flow.features import INHERITED_FEATURE_COUNT, PAIR_FEATURE_COUNT, STEP_FEATURE_COUNT, StepTable
from heads.recipe.settings import RecipeSettings
from heads.resolver import Inputs
from heads.spans import run_starts

ENDS = ("dish", "discarded", "nowhere")
"""The last columns of the scores. The result of a step without food goes nowhere."""

_WIDTH = 48
_HIDDEN = 64
_PRODUCT_WIDTH = 32
_DEPTH = 2
_PAIR_DROPOUT = 0.1
_SCORES = 2
_GRAPH_PAIR_FEATURES = 9
_GRAPH_STEP_FEATURES = 3
_IMPOSSIBLE = -1e4


@dataclass(frozen=True)
class Successors:
    """Logits, [windows, steps, steps + ends]. The steps are padded to those of the longest window."""

    main: Tensor
    """For a softmax over each row: where the result goes."""
    shares: Tensor
    """For a sigmoid: whether any of it goes there, as a reserved part does."""


@dataclass(frozen=True)
class _Pairs:
    """Each step with each later one. `givers` and `takers` index [windows × steps], and `cells` the square tables."""

    is_pair: Tensor
    """[windows, steps, steps]."""
    givers: Tensor
    takers: Tensor
    cells: Tensor

    @classmethod
    def of(cls, counts: Tensor) -> "_Pairs":
        size = int(counts.max())
        places = torch.arange(size)
        is_pair = (places[:, None] < places) & (places < counts[:, None, None])
        windows, givers, takers = is_pair.nonzero().T
        givers = windows * size + givers
        return cls(is_pair, givers, windows * size + takers, cells=givers * size + takers)

    def select(self, table: Tensor) -> Tensor:
        """[windows, steps, steps, width] to [pairs, width]."""
        return rows_of(table.flatten(0, 2), self.cells)

    def spread(self, scores: Tensor) -> Tensor:
        """[pairs, width] to [windows, steps, steps, width]."""
        table = scores.new_full((self.is_pair.numel(), scores.shape[1]), _IMPOSSIBLE)
        return table.index_copy(0, self.cells, scores).view(*self.is_pair.shape, -1)


@dataclass(frozen=True)
class StepBatch:
    """The tables of some windows as one."""

    step_counts: list[int]
    """[windows]."""
    is_named: Tensor
    """[words, 1] of 0 and 1."""
    step_features: Tensor
    """[steps, features]."""
    pair_features: Tensor
    """[windows, most steps, most steps, features]."""
    pairs: _Pairs

    @classmethod
    def of(cls, tables: Sequence[StepTable]) -> "StepBatch":
        step_counts = [len(table.step_features) for table in tables]
        return cls(
            step_counts=step_counts,
            is_named=torch.cat([table.is_named for table in tables]).float()[:, None],
            step_features=torch.cat([table.step_features for table in tables]),
            pair_features=_padded_squares([table.pair_features for table in tables]),
            pairs=_Pairs.of(torch.tensor(step_counts)),
        )


class _Product(nn.Module):
    """W·(A·giver × B·taker): two tables of [windows, steps, width] to [pairs, hidden]."""

    def __init__(self) -> None:
        super().__init__()
        self.as_giver = nn.Linear(_WIDTH, _PRODUCT_WIDTH)
        self.as_taker = nn.Linear(_WIDTH, _PRODUCT_WIDTH)
        self.output = nn.Linear(_PRODUCT_WIDTH, _HIDDEN, bias=False)

    def forward(self, givers: Tensor, takers: Tensor, pairs: _Pairs) -> Tensor:
        of_givers = rows_of(self.as_giver(givers).flatten(0, 1), pairs.givers)
        of_takers = rows_of(self.as_taker(takers).flatten(0, 1), pairs.takers)
        terms: Tensor = self.output(of_givers * of_takers)
        return terms


class SuccessorHead(nn.Module):
    """FFNN([gᵢ, gⱼ, gᵢ·gⱼ, features, hᵢ·nⱼ, the graph so far]) for a step i and a later step j.

    g reads a step's first word, its words and the words of its mentions. n is the last of those alone, and h is the
    mean of n over all the steps that went into i.
    """

    def __init__(self, settings: RecipeSettings, inputs: Inputs) -> None:
        super().__init__()
        self.pass_count = settings.flow_passes
        narrow = settings.model_copy(update={"word_width": _WIDTH, "context_layers": 0})
        self.words = WordLayer(inputs.word_width, narrow, mixed_layers=inputs.layer_count)
        self.attention = nn.Parameter(torch.zeros(_WIDTH))
        self.step = nn.Linear(4 * _WIDTH + STEP_FEATURE_COUNT, _WIDTH)
        self.dropout = Dropout(settings.dropout)

        self.as_giver = nn.Linear(_WIDTH, _HIDDEN)
        self.as_taker = nn.Linear(_WIDTH, _HIDDEN, bias=False)
        self.of_steps = _Product()
        self.of_features = nn.Linear(PAIR_FEATURE_COUNT, _HIDDEN, bias=False)
        self.of_contents = _Product()
        self.of_graph = nn.Linear(INHERITED_FEATURE_COUNT + _GRAPH_PAIR_FEATURES, _HIDDEN, bias=False)
        self.rest = after_first_layer(hidden=_HIDDEN, depth=_DEPTH, outputs=_SCORES, dropout=_PAIR_DROPOUT)
        self.ends = nn.Sequential(
            nn.Linear(_WIDTH + _GRAPH_STEP_FEATURES, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, len(ENDS) * _SCORES)
        )

    def forward(self, vectors: Vectors, batch: StepBatch) -> list[Successors]:
        """The scores after each pass."""
        steps, names = self._step_vectors(vectors, batch)  # [windows, steps, width]
        pairs, features = batch.pairs, batch.pair_features
        fixed_terms = (  # [pairs, hidden]
            rows_of(self.as_giver(steps).flatten(0, 1), pairs.givers)
            + rows_of(self.as_taker(steps).flatten(0, 1), pairs.takers)
            + self.of_steps(steps, steps, pairs)
            + self.of_features(pairs.select(features))
        )

        no_graph = steps.new_zeros(*steps.shape[:2], _GRAPH_STEP_FEATURES)
        passes = [self._score(fixed_terms, steps, no_graph, pairs)]
        for _ in range(1, self.pass_count):
            graph = _Graph(passes[-1], pairs)
            inherited = graph.summed_over_contents(features[..., :INHERITED_FEATURE_COUNT].flatten(2))
            inherited = inherited.unflatten(2, (-1, INHERITED_FEATURE_COUNT)).log1p()
            contents = graph.summed_over_contents(names) / graph.sizes[..., None]
            graph_features = pairs.select(torch.cat([inherited, graph.pair_features()], dim=-1))
            terms = fixed_terms + self.of_graph(graph_features) + self.of_contents(contents, names, pairs)
            passes.append(self._score(terms, steps, graph.step_features(), pairs))
        return passes

    def _step_vectors(self, vectors: Vectors, batch: StepBatch) -> tuple[Tensor, Tensor]:
        """g and n."""
        words = self.words(vectors)
        starts, ends = run_starts(vectors.lengths), vectors.lengths.cumsum(0)

        def mean_by_step(values: Tensor, scores: Tensor | None = None) -> Tensor:
            return pooled(values, starts, ends, scores, total_width=len(words)).vectors()

        named_share = mean_by_step(batch.is_named)  # [steps, 1]
        names = mean_by_step(words * batch.is_named) / named_share.clamp(min=1e-6)
        parts = [
            rows_of(words, starts),
            mean_by_step(words),
            mean_by_step(words, scores=words @ self.attention),
            names,
            batch.step_features,
        ]
        steps = self.dropout(functional.gelu(self.step(torch.cat(parts, dim=1))))
        by_window = [pad_sequence(list(rows.split(batch.step_counts)), batch_first=True) for rows in (steps, names)]
        return by_window[0], by_window[1]

    def _score(self, pair_terms: Tensor, steps: Tensor, graph_features: Tensor, pairs: _Pairs) -> Successors:
        of_steps = pairs.spread(self.rest(pair_terms))
        of_ends = self.ends(torch.cat([steps, graph_features], dim=-1)).unflatten(-1, (len(ENDS), _SCORES))
        main, shares = torch.cat([of_steps, of_ends], dim=2).unbind(-1)
        return Successors(main, shares)


class _Graph:
    """The flow that a pass found, as probabilities. Its tables are [windows, steps, steps], from giver to taker."""

    def __init__(self, scores: Successors, pairs: _Pairs) -> None:
        self._is_pair = pairs.is_pair
        self._goes_to = scores.main.detach().softmax(-1)[..., : -len(ENDS)] * self._is_pair
        # Over paths of any length: I + P + P² + ... = (I - P)⁻¹.
        identity = torch.eye(self._goes_to.shape[1], device=self._goes_to.device).expand_as(self._goes_to)
        self._reaches = torch.linalg.solve_triangular(identity - self._goes_to, identity, upper=True)
        self.sizes = self._reaches.sum(1)
        """[windows, steps]: how many steps went into each, with itself."""

    def summed_over_contents(self, values: Tensor) -> Tensor:
        """[windows, steps, width] to the same: for each step, the sum over those that went into it."""
        summed: Tensor = self._reaches.transpose(1, 2) @ values
        return summed

    def step_features(self) -> Tensor:
        """[windows, steps, features]."""
        return torch.stack([self.sizes.log(), self._goes_to.sum(1), self._goes_to.sum(2)], dim=-1)

    def pair_features(self) -> Tensor:
        """[windows, steps, steps, features]."""
        goes_to = self._goes_to
        is_taken_already = goes_to.cumsum(2) - goes_to
        is_waiting = (1 - is_taken_already) * self._is_pair
        features = {
            "goes there": goes_to,
            "goes there by way of others": self._reaches - goes_to,
            "is taken already": is_taken_already,
            "earlier steps that go there": _sum_over_earlier_givers(goes_to),
            "later steps that go there": _sum_over_later_givers(goes_to),
            "earlier steps that are waiting": _sum_over_earlier_givers(is_waiting).log1p(),
            "later steps that are waiting": _sum_over_later_givers(is_waiting).log1p(),
            "steps that it holds": self.sizes.log()[..., None].expand_as(goes_to),
            "steps that it took": goes_to.sum(1)[..., None].expand_as(goes_to),
        }
        return torch.stack(list(features.values()), dim=-1)


def _sum_over_earlier_givers(table: Tensor) -> Tensor:
    return table.cumsum(1) - table


def _sum_over_later_givers(table: Tensor) -> Tensor:
    return table.sum(1, keepdim=True) - table.cumsum(1)


def _padded_squares(squares: Sequence[Tensor]) -> Tensor:
    """Tables of [steps, steps, width] as one of [windows, most steps, most steps, width]."""
    size = max(map(len, squares))
    table = squares[0].new_zeros(len(squares), size, size, squares[0].shape[2])
    for padded, square in zip(table, squares, strict=True):
        padded[: len(square), : len(square)] = square
    return table
