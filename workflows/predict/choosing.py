"""Which bundled model suits an input."""

import warnings
from collections.abc import Callable
from pathlib import Path

from storage.document import Document
from storage.errors import name_some, warn
from storage.formats.textfile import Expected
from workflows.bundled import MODELS
from workflows.corpus.corpus import Corpus


def choose_bundled(read: Callable[[Expected], Corpus]) -> tuple[Path, Corpus]:
    """The model's folder, and the input as that model expects it. Only the reading that is kept gives its warnings."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        as_recipes = read("recipe")
    if 2 * sum(map(_is_dialogue, as_recipes)) > len(as_recipes):
        if others := [each.id for each in as_recipes if not _is_dialogue(each)]:
            warn(f"Resolved as dialogues like the rest, although they have no two speakers: {name_some(others)}.")
        return MODELS / "dialogue", read("dialogue")
    for each in caught:
        warnings.warn(each.message, stacklevel=2)
    return MODELS / "recipe", as_recipes


def _is_dialogue(document: Document) -> bool:
    speakers = {sentence.speaker for sentence in document.sentences} - {None}
    return not document.links and (bool(document.clusters) or len(speakers) > 1)
