"""The counts behind a score. They are kept for each video or document, and summed; scores are never averaged."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any, NamedTuple

from storage.document import Document
from storage.unlabelled import without_labels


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
    """The counts for two sets, whose members are right if both have them."""
    shared = len(gold & predicted)
    return Counts(shared, len(predicted), shared, len(gold))


def pool(counts: Iterable[Counts]) -> Counts:
    """The sum of each of the four counts."""
    columns = zip(*counts, strict=True)
    return Counts(*(sum(column) for column in columns))


def as_json(score: Counts | Mean) -> Figures:
    return {"precision": score.precision, "recall": score.recall, "f1": score.f1}


def pair_documents(gold: Iterable[Document], predicted: Iterable[Document]) -> list[tuple[Document, Document]]:
    """Pair by id, and in order where an id repeats. A gold document with no prediction gets an empty one."""
    waiting: dict[str, list[Document]] = {}
    for document in predicted:
        waiting.setdefault(document.id, []).append(document)
    pairs = []
    for document in gold:
        answers = waiting.get(document.id)
        pairs.append((document, answers.pop(0) if answers else without_labels(document)))
    return pairs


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

    def pooled(self, name: str) -> Counts:
        """The sum of all documents' counts of this name."""
        return pool(counts[name] for _, counts in self.documents)

    def _tally(self, names: Sequence[str]) -> Tally:
        by_group: dict[str, list[Mapping[str, Counts]]] = {}
        for group, counts in self.documents:
            by_group.setdefault(group, []).append(counts)
        tally = {}
        for group, documents in by_group.items():
            tally[group] = [pool(counts[name] for counts in documents) for name in names]
        return tally
