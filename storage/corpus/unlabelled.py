"""A document as it was before anyone annotated it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from storage.corpus.document import Document

UNRESOLVED_LINKS = "unresolved_links"
"""The key in a document's `meta` that counts the links which its file's faults left without one of their ends."""

_LABELS = (UNRESOLVED_LINKS, "verb")


def without_labels(document: Document) -> Document:
    """Keep the text, times, speakers and other layers; drop the anaphora annotation and all that derives from it."""
    return replace(
        document,
        sentences=tuple(replace(sentence, meta=_unlabelled(sentence.meta)) for sentence in document.sentences),
        mentions=(),
        links=(),
        clusters=(),
        split_antecedents=(),
        source={},
        meta=_unlabelled(document.meta),
    )


def _unlabelled(meta: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in meta.items() if key not in _LABELS}
