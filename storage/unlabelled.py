"""A document as it was before anyone annotated it."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from storage.document import Document

UNRESOLVED_LINKS = "unresolved_links"
"""In a document's `meta`: how many links its file's faults left without one of their ends."""

UNPLACED_LINKS = "unplaced_links"
"""In a document's `meta`: how many links were left out because an end's string had no one place in its sentence."""

RELATIONS_ALONE = "relations_alone"
"""In a predicted document's `meta`: the relation head's own verdicts."""

LAYERS = "layers"
"""In a sentence's `meta`: columns such as bridging, which point at the ids of the annotated mentions."""

_LABEL_KEYS = (UNRESOLVED_LINKS, UNPLACED_LINKS, RELATIONS_ALONE, LAYERS, "verb")
_LABEL_COMMENT = re.compile(r"#\s*(global\.Entity|meta::salientEntities)\b", re.I)


def without_labels(document: Document) -> Document:
    """Keep the text, times, speakers and syntax; drop the marks of anaphora and talk, and what derives from them."""
    sentences = [
        replace(sentence, meta=_unlabelled(sentence.meta), instruction=True) for sentence in document.sentences
    ]
    return replace(
        document,
        sentences=tuple(sentences),
        mentions=(),
        links=(),
        clusters=(),
        split_antecedents=(),
        flow=(),
        actions=(),
        source={},
        meta=_unlabelled(document.meta),
    )


def _unlabelled(meta: Mapping[str, Any]) -> dict[str, Any]:
    kept = {key: value for key, value in meta.items() if key not in _LABEL_KEYS}
    if isinstance(kept.get("comments"), list):
        kept["comments"] = [comment for comment in kept["comments"] if not _LABEL_COMMENT.match(str(comment))]
        if not kept["comments"]:
            del kept["comments"]
    return kept
