"""The task seam: what is predicted, what `--gold-mentions` grants, and how it is scored. It loads no torch."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from typing import ClassVar

from heads.metrics.clusters import ClusterScores, score_clusters
from heads.metrics.links import LinkScores, score_links
from storage.document import Document, Link, Mention
from storage.formats.textfile import Expected

_LINKED_MEMBERS = 20


class Task(ABC):
    name: ClassVar[str]
    """As model files and result tables record it."""
    annotation: ClassVar[str]
    """The field of a document that is predicted."""
    default_preset: ClassVar[str]
    plain_text: ClassVar[Expected]
    """What text in no corpus format is taken for."""
    uses_video: ClassVar[bool]

    def annotates(self, document: Document) -> bool:
        return bool(getattr(document, self.annotation))

    def granted(self, document: Document) -> list[Mention]:
        """All that `--gold-mentions` grants: ranges and kinds of phrases and nulls, in an order that tells nothing."""
        bare = {Mention(m.start, m.end, m.kind, m.parts) for m in document.mentions if m.kind != "step"}
        return sorted(bare, key=lambda mention: (mention.start, -mention.end, mention.kind, mention.parts))

    @abstractmethod
    def score(self, gold: Iterable[Document], predicted: Iterable[Document]) -> LinkScores | ClusterScores: ...

    @abstractmethod
    def as_links(self, document: Document) -> Document:
        """The annotation as links between mentions, for a head that scores pairs."""

    @abstractmethod
    def from_links(self, document: Document) -> Document:
        """The annotation that such a head's links stand for."""


class Links(Task):
    name, annotation, default_preset, plain_text = "recipes", "links", "recipe", "recipe"
    uses_video = True

    def score(self, gold: Iterable[Document], predicted: Iterable[Document]) -> LinkScores:
        return score_links(gold, predicted)

    def as_links(self, document: Document) -> Document:
        return document

    def from_links(self, document: Document) -> Document:
        return document


class Clusters(Task):
    name, annotation, default_preset, plain_text = "coreference", "clusters", "dialogue", "dialogue"
    uses_video = False

    def score(self, gold: Iterable[Document], predicted: Iterable[Document]) -> ClusterScores:
        return score_clusters(gold, predicted)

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
