"""The task seam: what is predicted, what `--gold-mentions` grants, and how it is scored. It loads no torch."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar

from heads.metrics.breakdown import (
    Breakdown,
    Classed,
    break_down_clusters,
    break_down_links,
    class_clusters,
    class_links,
)
from heads.metrics.clusters import ClusterScores, score_clusters
from heads.metrics.entities import span
from heads.metrics.links import LinkScores, score_links
from heads.metrics.verdicts import End, end_at, end_of
from storage.document import Document, Link, Mention
from storage.errors import PipelineError
from storage.formats.textfile import Expected
from storage.model_folder import Scheme

_LINKED_MEMBERS = 20


class Task(ABC):
    name: ClassVar[str]
    """As model files and result tables record it."""
    annotation: ClassVar[str]
    """The field of a document that is predicted."""
    default_preset: ClassVar[str]
    uses_video: ClassVar[bool]
    allows_rewording: ClassVar[bool]
    """Whether a prediction may have other words than gold, outside the gold mentions."""
    headlines: ClassVar[tuple[str, ...]]
    """The metrics that a grid summarises and compares. The first is the main one."""
    compared: ClassVar[tuple[str, ...]]
    """The metrics of `score --against`."""
    policy: ClassVar[str]
    """How to read the headlines."""

    def annotates(self, document: Document) -> bool:
        return bool(getattr(document, self.annotation))

    def suits(self, document: Document) -> bool:
        """Whether a document that no task annotates still looks like one of this task."""
        return False

    def granted(self, document: Document) -> list[Mention]:
        """All that `--gold-mentions` grants: ranges and kinds of phrases and nulls, in an order that tells nothing."""
        bare = {Mention(m.start, m.end, m.kind, m.parts) for m in document.mentions if m.kind != "step"}
        return sorted(bare, key=lambda mention: (mention.start, -mention.end, mention.kind, mention.parts))

    @abstractmethod
    def plain_text(self, scheme: Scheme) -> Expected:
        """What a model takes text in no corpus format for."""

    @abstractmethod
    def score(
        self, gold: Iterable[Document], predicted: Iterable[Document], **policy: Any
    ) -> LinkScores | ClusterScores:
        """`policy` holds options of `pipeline.score`, of which a task takes those that concern it."""

    @abstractmethod
    def break_down(self, gold: Iterable[Document], predicted: Iterable[Document]) -> Breakdown: ...

    @abstractmethod
    def judge(self, gold: Document, predicted: Document) -> Iterator[Classed]:
        """The single links that the breakdown counts."""

    @abstractmethod
    def ends(self, document: Document) -> dict[End, Mention]:
        """The mentions that such links may join."""

    @abstractmethod
    def as_links(self, document: Document) -> Document:
        """The annotation as links between mentions, for a head that scores pairs."""

    @abstractmethod
    def from_links(self, document: Document) -> Document:
        """The annotation that such a head's links stand for."""


class Links(Task):
    name, annotation, default_preset = "recipes", "links", "recipe"
    uses_video, allows_rewording = True, False
    headlines = "links", "relations.overall", "relations_alone.overall", "mentions"
    compared = "mentions", "links", "relations.overall"
    policy = (
        "Relations counts a label only if its link was found too; relations alone scores the relation head by itself."
    )
    break_down, judge = staticmethod(break_down_links), staticmethod(class_links)

    def suits(self, document: Document) -> bool:
        has_segments = document.video is not None and any(sentence.time for sentence in document.sentences)
        return has_segments or any(mention.kind != "phrase" for mention in document.mentions)

    def plain_text(self, scheme: Scheme) -> Expected:
        """Only a model that learnt from steps wants text cut into actions, without its title and notes."""
        return "recipe" if scheme.steps or scheme.nulls else "document"

    def score(self, gold: Iterable[Document], predicted: Iterable[Document], **policy: Any) -> LinkScores:
        if policy.get("match", "exact") != "exact":
            raise PipelineError("Links are scored by exact match alone. --match is for clusters.")
        return score_links(gold, predicted)

    def ends(self, document: Document) -> dict[End, Mention]:
        return {end_at(mention): mention for mention in document.mentions}

    def as_links(self, document: Document) -> Document:
        return document

    def from_links(self, document: Document) -> Document:
        return document


class Clusters(Task):
    name, annotation, default_preset = "coreference", "clusters", "dialogue"
    uses_video = False
    allows_rewording = True  # The official scorers go by position, and their reference cases rename such words.
    headlines = "conll", "muc", "bcub", "ceafe", "mentions", "markables"
    compared = "mentions", "conll"
    policy = "Singletons and split antecedents are scored; non-referring markables only where a column says so."
    break_down, judge = staticmethod(break_down_clusters), staticmethod(class_clusters)

    def plain_text(self, scheme: Scheme) -> Expected:
        return "dialogue"

    def score(self, gold: Iterable[Document], predicted: Iterable[Document], **policy: Any) -> ClusterScores:
        return score_clusters(gold, predicted, **policy)

    def ends(self, document: Document) -> dict[End, Mention]:
        clustered = {member for cluster in document.clusters for member in cluster}
        return {end_of(span(x)): x for at, x in enumerate(document.mentions) if x.kind == "phrase" or at in clustered}

    def as_links(self, document: Document) -> Document:
        """Each mention points to the latest earlier members of its cluster."""
        links = []
        for cluster in document.clusters:
            members = sorted(cluster, key=lambda m: (document.mentions[m].start, -document.mentions[m].end))
            for place, member in enumerate(members):
                earlier = members[max(place - _LINKED_MEMBERS, 0) : place]
                links += [Link(member, antecedent, "coreference") for antecedent in earlier]
        return replace(document, links=tuple(links), clusters=(), split_antecedents=())

    def from_links(self, document: Document) -> Document:
        """Each mention joins the cluster of its likeliest antecedent, which comes earlier among the mentions."""
        best = {link.anaphor: link.antecedent for link in sorted(document.links, key=lambda x: x.probability or 0)}
        clusters: dict[int, list[int]] = {}
        first: list[int] = []
        for mention in range(len(document.mentions)):
            first.append(first[best[mention]] if mention in best else mention)
            clusters.setdefault(first[-1], []).append(mention)
        return replace(document, links=(), clusters=tuple(map(tuple, clusters.values())))


LINKS, CLUSTERS = Links(), Clusters()
TASKS: dict[str, Task] = {task.name: task for task in (LINKS, CLUSTERS)}


def task_of(documents: Sequence[Document]) -> Task | None:
    """The first task that annotates one of the documents; failing that, the first that one of them suits."""
    annotating = [task for task in TASKS.values() if any(map(task.annotates, documents))]
    return next(iter(annotating or [task for task in TASKS.values() if any(map(task.suits, documents))]), None)


def sole_task(documents: Sequence[Document], corpus: str, advice: str) -> Task | None:
    """`task_of`, for work that cannot take documents of several tasks."""
    examples: dict[Task, str] = {}
    for document in documents:
        if task := next((task for task in TASKS.values() if task.annotates(document)), None):
            examples.setdefault(task, document.id)
    if len(examples) > 1:
        mixed = " and ".join(f"{task.annotation} ({name})" for task, name in examples.items())
        raise PipelineError(f"The {corpus} corpus mixes {mixed}. {advice}")
    return task_of(documents)
