"""Which prediction answers which gold document."""

from collections.abc import Iterable

from storage.document import Document
from storage.unlabelled import without_labels


def pair_documents(gold: Iterable[Document], predicted: Iterable[Document]) -> list[tuple[Document, Document]]:
    """Pair by id, and in order where an id repeats. A gold document with no prediction gets an empty one."""
    waiting: dict[str, list[Document]] = {}
    for document in predicted:
        waiting.setdefault(document.id, []).append(document)
    return [(each, waiting[each.id].pop(0) if waiting.get(each.id) else without_labels(each)) for each in gold]
