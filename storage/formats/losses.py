"""What a document can hold that some format cannot, by the name that a warning gives it."""

from collections.abc import Callable

from storage.document import Document
from storage.formats.columns.carried import one_cell, one_line
from storage.unlabelled import LAYERS, RELATIONS_ALONE, UNRESOLVED_LINKS

Counters = dict[str, Callable[[Document], int]]


def _beyond_columns(format: str) -> Counters:
    def foreign(document: Document) -> int:
        kept = ("rows", "comments", LAYERS, "verb")
        sentences = () if document.meta.get("format") == format else document.sentences
        return sum(any(key in sentence.meta for key in kept) for sentence in sentences)

    return {
        "links": lambda document: len(document.links),
        "step and null mentions": lambda document: sum(each.kind != "phrase" for each in document.mentions),
        "segment times": lambda document: sum(each.time is not None for each in document.sentences),
        "probabilities": lambda document: sum(each.probability is not None for each in document.mentions),
        "video ids and languages": lambda document: bool(document.video or document.language),
        "raw texts with their offsets": lambda document: bool(document.text),
        "records of the predicting model": lambda document: bool(document.source or RELATIONS_ALONE in document.meta),
        "comments and columns of another format, in sentences": foreign,
    }


def _non_referring(document: Document) -> int:
    return sum(not mention.referring for mention in document.mentions)


def _spaced_words(document: Document) -> int:
    return sum(word != one_cell(word) for word in document.words)


def _spaced_speakers(document: Document) -> int:
    return len({each.speaker for each in document.sentences if each.speaker and each.speaker != one_cell(each.speaker)})


CONLLUA: Counters = _beyond_columns("conllua") | {"spaces in words, which become _": _spaced_words}
COREFUD: Counters = _beyond_columns("corefud") | {
    "non-referring mentions": _non_referring,
    "tabs and line ends in words": lambda document: sum(word != one_line(word) for word in document.words),
}
CONLL2012: Counters = _beyond_columns("conll2012") | {
    "non-referring mentions": _non_referring,
    "discontinuous mentions": lambda document: sum(bool(each.parts) and each.referring for each in document.mentions),
    "split antecedents": lambda document: len(document.split_antecedents),
    "spaces in words, which become _": _spaced_words,
    "spaces in speakers, which become _": _spaced_speakers,
}
VTT: Counters = {
    "clusters": lambda document: len(document.clusters),
    "non-referring marks": _non_referring,
    "gaps in discontinuous mentions": lambda document: sum(bool(each.parts) for each in document.mentions),
    "speakers": lambda document: len({each.speaker for each in document.sentences} - {None}),
    "probabilities": lambda document: (
        sum(each.probability is not None for each in document.mentions)
        + sum(each.probability is not None for each in document.links)
    ),
    "raw texts with their offsets": lambda document: bool(document.text),
    "records of the predicting model": lambda document: bool(document.source or RELATIONS_ALONE in document.meta),
    "counts of links that faults left out": lambda document: UNRESOLVED_LINKS in document.meta,
    "other entries in meta, in documents": lambda document: bool(
        document.meta.keys() - {RELATIONS_ALONE, UNRESOLVED_LINKS}
        or any(each.meta.keys() - {"id", "verb"} for each in document.sentences)
    ),
}
_IN_LINKS = ("links", "speakers", "gaps in discontinuous mentions", "other entries in meta, in documents")
LINKS: Counters = {name: count for name, count in (_beyond_columns("") | VTT).items() if name not in _IN_LINKS}
