"""Which feature sets a workflow's rows read, when its file does not say."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from storage.cache.identity import FeatureSet, Modality
from storage.cache.reader import Cache
from storage.cache.selection import count_held, find_set
from storage.cache.sets import stored_sets
from storage.document import Document
from storage.errors import warn
from workflows.ablate.rows import Row


def earlier_set(
    cache: Cache, modality: Modality, documents: Sequence[Document], *, name: str | None, model: str
) -> FeatureSet | None:
    """The set that an earlier extraction left, perhaps on another machine: by its name, or else by its model."""
    models = model, str(Path(model).expanduser().resolve())
    found = find_set(cache, modality, documents=documents, hints=[name, *models])
    is_named = any(each.features == found and name in each.names for each in stored_sets(cache.path))
    if found and not is_named and found.encoder.model not in models and count_held(cache, documents, found):
        other = found.encoder.model
        warn(f"{cache.path} has no {modality} features known to be those of {model}. Using those of {other}.")
    return found


def with_sets(
    row: Row, training: Sequence[Document], cache: Cache, text: FeatureSet | None, visual: FeatureSet | None
) -> Row:
    """A row that names a set keeps it. One whose training steps all lack video trains on text alone."""
    seen = visual.digest if visual and count_held(cache, training, visual) else "none"
    sets = {
        "text_features": row.choices.text_features or (text and text.digest),
        "visual_features": row.choices.visual_features or seen,
    }
    return replace(row, choices=row.choices.model_copy(update=sets))
