"""What a format must provide to be written, and the count of what it cannot hold."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from storage.document import ENTITY_TYPE, INGREDIENTS, TAKEN_FOR, TITLE, Document
from storage.unlabelled import RELATIONS_ALONE, UNRESOLVED_LINKS

_KNOWN_META = {"format", "id", INGREDIENTS, TAKEN_FOR, TITLE, RELATIONS_ALONE, UNRESOLVED_LINKS}


class Writer:
    """Writes one format. Subclass `FileWriter` or `FolderWriter`, and give your class as `--to FILE.py:Class`."""

    name: str
    """What `--to` and messages call the format."""

    extensions: tuple[str, ...]
    """Those of the format's files, in lower case and with the dot. The first is the usual one."""

    holds: Collection[str] | None = ()
    """What is written beside words and sentences, such as `("links", "speakers")`, or None for everything.

    The user is warned of the rest, under the names that go here. A key of `meta` that is written may be listed too.
    """

    is_view: bool = False
    """Whether the format is for people and is never read back, so that nothing which it leaves out is a loss."""

    def can_hold(self, part: str) -> bool:
        """Whether something that `holds` may list is written."""
        return self.holds is None or part in self.holds

    def losses(self, documents: Iterable[Document]) -> Counter[str]:
        """How much the documents have of each thing that the format does not hold."""
        lost = Counter[str]()
        if self.holds is None or self.is_view:
            return lost
        for document in documents:
            lost.update({name: count for name, count in _parts(document).items() if name not in self.holds})
            # A format keeps all the `meta` of a document that was read from it.
            keys = set(document.meta).union(*(sentence.meta for sentence in document.sentences))
            if keys.difference(_KNOWN_META, self.holds) and document.meta.get("format") != self.name:
                lost["comments, columns and keys of another format, in documents"] += 1
        return lost


class FileWriter(Writer, ABC):
    """Writes all the documents to one file."""

    appends: bool = False
    """Whether a file is the texts of its documents one after another, so that each can be written as it comes."""

    @abstractmethod
    def render(self, documents: Sequence[Document], lost: Counter[str]) -> str:
        """The file's text. Count in `lost`, by name, what you have to drop, and the user is warned of it."""


class FolderWriter(Writer, ABC):
    """Writes a file for each document, or several that share their stem."""

    companions: tuple[str, ...] = ()
    """The extensions of the files that may lie beside a document's main one."""

    @abstractmethod
    def render(self, document: Document, stem: str, lost: Counter[str]) -> Mapping[str, str]:
        """The text of each of the document's files, by extension. Count in `lost` what you have to drop."""

    def shared_files(self, documents: Sequence[Document]) -> Mapping[str, str]:
        """The text of the files that a folder has once, such as a tool's settings, by name. A user's own ones stay."""
        return {}


def _parts(document: Document) -> dict[str, int]:
    """All that a document can hold and some format cannot, by the name that a warning gives it."""
    mentions, links, sentences = document.mentions, document.links, document.sentences
    probabilities = [mention.probability for mention in mentions] + [link.probability for link in links]
    return {
        "links": len(links),
        "clusters": len(document.clusters),
        "transfers of the flow": len(document.flow),
        "actions of the gold flow graph": len(document.actions),
        "step and null mentions": sum(mention.kind != "phrase" for mention in mentions),
        "marks of talk": sum(not sentence.instruction for sentence in sentences),
        "segment times": sum(sentence.time is not None for sentence in sentences),
        "probabilities": sum(probability is not None for probability in probabilities),
        "provenance": 1 if document.video or document.language or document.source else 0,
        "raw texts with their offsets": 1 if document.text else 0,
        "ingredient lists and titles": 1 if INGREDIENTS in document.meta or TITLE in document.meta else 0,
        "verdicts of the relation head alone": 1 if RELATIONS_ALONE in document.meta else 0,
        "counts of links that faults left out": 1 if UNRESOLVED_LINKS in document.meta else 0,
        "speakers": len({sentence.speaker for sentence in sentences} - {None}),
        "non-referring mentions": sum(not mention.referring for mention in mentions),
        "discontinuous mentions": sum(bool(mention.parts) for mention in mentions),
        "split antecedents": len(document.split_antecedents),
        "entity types": sum(ENTITY_TYPE in mention.meta for mention in mentions),
        "link subtypes": sum(link.subtype is not None for link in links),
    }
