"""Check that the videos which a workflow names are still those whose vectors it reads."""

from collections.abc import Sequence
from pathlib import Path

from features.frames.planning import require_same_videos
from features.video.videos import Videos, segments_by_video
from storage.cache.file_digests import FileDigests
from storage.cache.identity import FeatureSet
from storage.cache.index import SetIndex
from storage.cache.reader import Cache
from storage.cache.sets import read_notes, set_folder
from storage.errors import name_some, warn
from workflows.experiments.grid.cells import Cell, documents_of
from workflows.experiments.workflow.keys import Workflow

_TEXT_ALONE = 'To train on text alone, write `visual_features = "none"`.'


def check_videos(cells: Sequence[Cell], cache: Cache, file: Workflow, folder: Path | None, *, extracted: bool) -> None:
    """Other videos under the same ids are refused. Those that are gone still serve, as in a copied cache.

    `extracted` says that this run had the extract stage, which has looked at the videos that are there.
    """
    sets = _sets_from_videos(cells)
    if folder is None:
        if any(extracted or read_notes(set_folder(cache.path, features)).get("videos") for features in sets):
            warn(f"No videos are given, so the vectors of earlier ones in {cache.path} are used. {_TEXT_ALONE}")
        return

    names = segments_by_video(documents_of(cells))
    found = Videos(folder, file.extract.frame_rate).find(names) if folder.is_dir() else {}
    present = {name: video for name, video in found.items() if not isinstance(video, str)}
    indexes = [SetIndex(cache.path, features) for features in sets]
    gone = [name for name in names if name not in present and any(index.serves(name) for index in indexes)]
    if gone:
        warn(
            f"{len(gone)} of the videos ({name_some(gone)}) are no longer in {folder}, and their cached vectors are "
            f"used. To do without them, extract into a new cache. {_TEXT_ALONE}"
        )
    if extracted:
        return

    if indexes:
        require_same_videos(present, indexes[0], FileDigests(cache.path))
        new = [name for name in present if not all(index.serves(name) for index in indexes)]
    elif _does_without_video(file, cells):
        new = []
    else:
        new = list(present)
    if new:
        warn(f"{len(new)} of the videos in {folder} ({name_some(new)}) are new. Run with --from extract.")


def _sets_from_videos(cells: Sequence[Cell]) -> set[FeatureSet]:
    """The stored visual sets that the cells read, without those of imported vectors."""
    visuals = [cell.plan.origin.visual for cell in cells]
    stored = {part for visual in visuals if visual for part in visual.stored}
    return {features for features in stored if features.encoder.decodes_videos}


def _does_without_video(file: Workflow, cells: Sequence[Cell]) -> bool:
    """For cells that read no video, whether that is the file's own choice."""
    rows_choose = any(cell.row.own_keys & {"visual_features", "vision_model"} for cell in cells)
    return file.visual_features == "none" or rows_choose
