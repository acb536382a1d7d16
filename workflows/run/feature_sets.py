"""Which feature sets a workflow's rows read, when its file does not say."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from storage.cache.identity import FeatureSet, Modality
from storage.cache.reader import Cache
from storage.cache.sets import stored_sets
from storage.document import Document
from storage.errors import warn
from workflows.ablate.rows import Row
from workflows.train.coverage import video_coverage


def find_set(
    cache: Cache, modality: Modality, documents: Sequence[Document], *, name: str | None, model: str
) -> FeatureSet | None:
    """The set that an earlier extraction left, perhaps on another machine: by its name, or else by its model.

    Visual sets count only if they hold some step of the documents, so None means that there is no video.
    """
    stored = [each for each in stored_sets(cache.path) if each.features.encoder.modality == modality]
    if modality == "visual":
        stored = [each for each in stored if _has_video(cache, documents, each.features)]
        if not stored:
            return None
    folder = str(Path(model).expanduser().resolve())
    named = [each for each in stored if name in each.names]
    fitting = named or [each for each in stored if each.features.encoder.model in (model, folder)]
    if len(fitting) == 1:
        return fitting[0].features
    only = stored[0].features if len(stored) == 1 else cache.select(modality)
    warn(f"{cache.path} has no {modality} features known to be those of {model}. Using those of {only.encoder.model}.")
    return only


def with_sets(
    row: Row, training: Sequence[Document], cache: Cache, text: FeatureSet | None, visual: FeatureSet | None
) -> Row:
    """A row that names a set keeps it. One whose training steps all lack video trains on text alone."""
    seen = visual.digest if visual and _has_video(cache, training, visual) else "none"
    sets = {
        "text_features": row.choices.text_features or (text and text.digest),
        "visual_features": row.choices.visual_features or seen,
    }
    return replace(row, choices=row.choices.model_copy(update=sets))


def _has_video(cache: Cache, documents: Sequence[Document], visual: FeatureSet) -> bool:
    return video_coverage(cache, documents, visual)[0] > 0
