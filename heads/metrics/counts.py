"""The counts behind a score. They are kept for each video or document, and summed; scores are never averaged."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any, NamedTuple


class Counts(NamedTuple):
    """Precision is `correct / predicted` and recall `found / gold`. Cluster metrics give part credit, so floats."""

    correct: float = 0
    predicted: float = 0
    found: float = 0
    gold: float = 0

    @property
    def precision(self) -> float:
        return self.correct / self.predicted if self.predicted else 0.0

    @property
    def recall(self) -> float:
        return self.found / self.gold if self.gold else 0.0

    @property
    def f1(self) -> float:
        both = self.precision + self.recall
        return 2 * self.precision * self.recall / both if both else 0.0


class Mean(NamedTuple):
    """The mean of several scores. Its F1 is the mean of theirs, not the harmonic mean of its own two ratios."""

    precision: float
    recall: float
    f1: float


Tally = Mapping[str, Sequence[Sequence[float]]]
"""For each video or document, the `Counts` whose F1s are averaged into one metric. It survives a trip through JSON."""

Figures = dict[str, float]
"""`precision`, `recall`, `f1`, and the counts `gold` and `predicted`: those of them that a metric has."""


def match(gold: Set[object], predicted: Set[object]) -> Counts:
    shared = len(gold & predicted)
    return Counts(shared, len(predicted), shared, len(gold))


def pool(counts: Iterable[Counts]) -> Counts:
    return Counts(*map(sum, zip(*counts, strict=True)))


def as_json(score: Counts | Mean) -> Figures:
    return {"precision": score.precision, "recall": score.recall, "f1": score.f1}


@dataclass(frozen=True, repr=False)
class Counted(ABC):
    """Named counts for each gold document, beside its group: its video, or else its id."""

    documents: tuple[tuple[str, Mapping[str, Counts]], ...]

    @abstractmethod
    def figures(self) -> dict[str, Figures]:
        """Every metric, under its path into the JSON, in the order of a table."""

    @abstractmethod
    def basis(self) -> dict[str, Any]:
        """What a reader must know of how the figures were counted, as JSON."""

    @abstractmethod
    def notes(self) -> list[str]:
        """The same, in sentences."""

    def _pooled(self, name: str) -> Counts:
        return pool(counts[name] for _, counts in self.documents)

    def _tally(self, names: Sequence[str]) -> Tally:
        groups: dict[str, list[Mapping[str, Counts]]] = {}
        for group, counts in self.documents:
            groups.setdefault(group, []).append(counts)
        return {group: [pool(each[name] for each in members) for name in names] for group, members in groups.items()}


class Pooled:
    """An attribute of a `Counted`: the sum of its documents' counts of that name."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, scores: Counted, owner: type) -> Counts:
        return scores._pooled(self._name)
