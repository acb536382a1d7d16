"""What a document can hold that some format cannot, by the name that a warning gives it."""

from collections import Counter
from collections.abc import Callable, Iterable

from storage.document import ENTITY_TYPE, INGREDIENTS, TITLE, Document
from storage.formats.format import Format
from storage.unlabelled import RELATIONS_ALONE, UNRESOLVED_LINKS

_FOREIGN = "comments, columns and keys of another format, in documents"

PARTS: dict[str, Callable[[Document], int]] = {
    "links": lambda document: len(document.links),
    "clusters": lambda document: len(document.clusters),
    "step and null mentions": lambda document: sum(each.kind != "phrase" for each in document.mentions),
    "segment times": lambda document: sum(each.time is not None for each in document.sentences),
    "probabilities": lambda document: (
        sum(each.probability is not None for each in document.mentions)
        + sum(each.probability is not None for each in document.links)
    ),
    "raw texts with their offsets": lambda document: bool(document.text),
    "ingredient lists and titles": lambda document: INGREDIENTS in document.meta or TITLE in document.meta,
    "verdicts of the relation head alone": lambda document: RELATIONS_ALONE in document.meta,
    "counts of links that faults left out": lambda document: UNRESOLVED_LINKS in document.meta,
    "speakers": lambda document: len({each.speaker for each in document.sentences} - {None}),
    _FOREIGN: lambda document: 1,
    "non-referring mentions": lambda document: sum(not each.referring for each in document.mentions),
    "discontinuous mentions": lambda document: sum(bool(each.parts) for each in document.mentions),
    "split antecedents": lambda document: len(document.split_antecedents),
    "entity types": lambda document: sum(ENTITY_TYPE in each.meta for each in document.mentions),
    "link subtypes": lambda document: sum(each.subtype is not None for each in document.links),
}


def beyond(format: Format, documents: Iterable[Document]) -> Counter[str]:
    """What a format's writer never looks at. A format keeps the `meta` of a document that names it there."""
    lost = Counter[str]()
    if format.holds is None or format.is_view:
        return lost
    for document in documents:
        keys = set(document.meta).union(*(sentence.meta for sentence in document.sentences))
        others = keys - {"format", "id", INGREDIENTS, TITLE, RELATIONS_ALONE, UNRESOLVED_LINKS, *format.holds}
        held = format.holds if others and document.meta.get("format") != format.name else (*format.holds, _FOREIGN)
        lost.update({name: int(count(document)) for name, count in PARTS.items() if name not in held})
    return lost
