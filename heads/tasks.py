"""The two tasks, links and clusters: what is predicted, what `--gold-mentions` grants, and how it is scored.

Nothing here loads torch.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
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
from heads.metrics.flow import has_flow
from heads.metrics.lenient import LinkMatch
from heads.metrics.links import LinkScores, score_links
from heads.metrics.verdicts import End, end_at, end_of
from heads.speakers.entities import Constraints, Entities
from storage.document import Document, Link, Mention
from storage.errors import PipelineError
from storage.formats.textfile import Expected
from storage.model_folder import Scheme

_LINKED_MEMBERS = 20
"""When clusters are read as links, a mention points to this many earlier members at most."""


class Task(ABC):
    name: ClassVar[str]
    """The field of a document that is predicted. Model files and result tables know the task by it."""
    default_preset: ClassVar[str]
    uses_video: ClassVar[bool]
    allows_rewording: ClassVar[bool]
    """Whether a prediction may have other words than gold, outside the gold mentions."""
    headlines: ClassVar[tuple[str, ...]]
    """The metrics that a grid summarises and compares. The first is the main one."""
    compared: ClassVar[tuple[str, ...]]
    """The metrics of `score --against`, of which it takes those that the gold documents allow."""
    policy: ClassVar[str]
    """How to read the headlines."""

    def annotates(self, document: Document) -> bool:
        return bool(getattr(document, self.name))

    def main_metric(self, scored: Collection[str]) -> str:
        """The first of the headlines that a corpus was scored by."""
        return next((metric for metric in self.headlines if metric in scored), self.headlines[0])

    def suits(self, document: Document) -> bool:
        """Whether a document that no task annotates still looks like one of this task."""
        return False

    def granted(self, document: Document) -> list[Mention]:
        """All that `--gold-mentions` grants: ranges and kinds of phrases and nulls, in an order that tells nothing."""
        bare = {
            Mention(mention.start, mention.end, mention.kind, mention.parts)
            for mention in document.mentions
            if mention.kind != "step"
        }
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
    def break_down(self, gold: Iterable[Document], predicted: Iterable[Document], match: LinkMatch) -> Breakdown:
        """The scores by kind of anaphor and of error, for `score --breakdown`."""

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
    """Labelled links between mentions, as in recipes."""

    name = "links"
    default_preset = "recipe"
    uses_video = True
    allows_rewording = False
    headlines = (
        "links",
        "relations.overall",
        "relations_alone.overall",
        "mentions",
        "action_edges",
        "far_edges",
        "key_steps",
    )
    compared = "mentions", "links", "relations.overall", "action_edges", "far_edges", "key_steps"
    policy = (
        "Relations counts a label only if its link was found too; relations alone scores the relation head by itself."
    )

    def annotates(self, document: Document) -> bool:
        return bool(document.links) or has_flow(document)

    def suits(self, document: Document) -> bool:
        has_segments = document.video is not None and any(sentence.time for sentence in document.sentences)
        return has_segments or any(mention.kind != "phrase" for mention in document.mentions)

    def plain_text(self, scheme: Scheme) -> Expected:
        """Only a model that learnt from steps wants text cut into actions, without its title and notes."""
        return "recipe" if scheme.steps or scheme.nulls else "document"

    def score(self, gold: Iterable[Document], predicted: Iterable[Document], **policy: Any) -> LinkScores:
        return score_links(gold, predicted, policy.get("match", "exact"))

    def break_down(self, gold: Iterable[Document], predicted: Iterable[Document], match: LinkMatch) -> Breakdown:
        return break_down_links(gold, predicted, match)

    def judge(self, gold: Document, predicted: Document) -> Iterator[Classed]:
        return class_links(gold, predicted)

    def ends(self, document: Document) -> dict[End, Mention]:
        return {end_at(mention): mention for mention in document.mentions}

    def as_links(self, document: Document) -> Document:
        return document

    def from_links(self, document: Document) -> Document:
        return document


class Clusters(Task):
    """Clusters of coreferring mentions, as in dialogues."""

    name = "clusters"
    default_preset = "dialogue"
    uses_video = False
    allows_rewording = True  # The official scorers go by position, and their reference cases rename such words.
    headlines = "conll", "muc", "bcub", "ceafe", "mentions", "markables"
    compared = "mentions", "conll"
    policy = "Singletons and split antecedents are scored; non-referring markables only where a column says so."

    def plain_text(self, scheme: Scheme) -> Expected:
        return "dialogue"

    def score(self, gold: Iterable[Document], predicted: Iterable[Document], **policy: Any) -> ClusterScores:
        if policy.get("match") == "step":
            raise PipelineError("--match step is for links, and the gold corpus has clusters. Use head or partial.")
        return score_clusters(gold, predicted, **policy)

    def break_down(self, gold: Iterable[Document], predicted: Iterable[Document], match: LinkMatch) -> Breakdown:
        return break_down_clusters(gold, predicted, match)

    def judge(self, gold: Document, predicted: Document) -> Iterator[Classed]:
        return class_clusters(gold, predicted)

    def ends(self, document: Document) -> dict[End, Mention]:
        clustered = {member for cluster in document.clusters for member in cluster}
        return {
            end_of(span(mention)): mention
            for index, mention in enumerate(document.mentions)
            if mention.kind == "phrase" or index in clustered
        }

    def as_links(self, document: Document) -> Document:
        """Each mention points to the latest earlier members of its cluster."""
        mentions = document.mentions
        links = []
        for cluster in document.clusters:
            members = sorted(cluster, key=lambda index: (mentions[index].start, -mentions[index].end))
            for place, member in enumerate(members):
                earlier = members[max(place - _LINKED_MEMBERS, 0) : place]
                links += [Link(member, antecedent, "coreference") for antecedent in earlier]
        return replace(document, links=tuple(links), clusters=(), split_antecedents=())

    def from_links(self, document: Document, constraints: Constraints | None = None) -> Document:
        """Each mention joins the cluster of its likeliest antecedent among those that the constraints allow."""
        likeliest_last = sorted(document.links, key=lambda link: link.probability or 0)
        antecedents = defaultdict(list)
        for link in reversed(likeliest_last):
            antecedents[link.anaphor].append(link.antecedent)
        entities = Entities(len(document.mentions), constraints or Constraints())
        for anaphor in sorted(antecedents):
            entities.choose(anaphor, antecedents[anaphor])
        return replace(document, links=(), clusters=tuple(map(tuple, entities.clusters())))


LINKS = Links()
CLUSTERS = Clusters()
TASKS: dict[str, Task] = {task.name: task for task in (LINKS, CLUSTERS)}


def task_of(documents: Sequence[Document]) -> Task | None:
    """The first task that annotates one of the documents; failing that, the first that one of them suits."""
    for task in TASKS.values():
        if any(map(task.annotates, documents)):
            return task
    for task in TASKS.values():
        if any(map(task.suits, documents)):
            return task
    return None


def sole_task(documents: Sequence[Document], corpus: str, advice: str) -> Task | None:
    """`task_of`, for work that cannot take documents of several tasks."""
    examples: dict[Task, str] = {}
    for document in documents:
        annotating = [task for task in TASKS.values() if task.annotates(document)]
        if annotating:
            examples.setdefault(annotating[0], document.id)
    if len(examples) > 1:
        mixed = " and ".join(f"{task.name} ({document_id})" for task, document_id in examples.items())
        raise PipelineError(f"The {corpus} corpus mixes {mixed}. {advice}")
    return task_of(documents)
