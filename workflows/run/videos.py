"""Say where the videos that a workflow names are no longer those whose vectors it reads."""

from collections.abc import Sequence
from pathlib import Path

from features.frames.planning import require_same_videos
from features.video.videos import Videos, segments_by_video
from storage.cache.file_digests import FileDigests
from storage.cache.index import SetIndex
from storage.cache.reader import Cache
from storage.cache.sets import read_notes, set_folder
from storage.errors import name_some, warn
from workflows.ablate.cells import Cell
from workflows.run.workflow import Workflow


def warn_of_videos(
    cells: Sequence[Cell], cache: Cache, file: Workflow, folder: Path | None, *, extracted: bool
) -> None:
    """Their vectors serve all the same, since a copied cache has no videos. Other videos of their ids are refused."""
    visuals = (cell.plan.origin.visual for cell in cells)
    sets = {part for visual in visuals if visual for part in visual.stored if not part.encoder.imported}
    text_alone = 'To train on text alone, write `visual_features = "none"`.'
    if folder is None:
        if any(extracted or read_notes(set_folder(cache.path, each)).get("videos") for each in sets):
            warn(f"No videos are given, so the vectors of earlier ones in {cache.path} are used. {text_alone}")
        return
    parts = (part for cell in cells for part in (cell.plan.documents, *(x.documents for x in cell.evaluations)))
    ids = segments_by_video(list({id(document): document for part in parts for document in part}.values()))
    found = Videos(folder, file.extract.frame_rate).find(ids) if folder.is_dir() else {}
    present = {id: video for id, video in found.items() if not isinstance(video, str)}
    indexes = [SetIndex(cache.path, each) for each in sets]
    if gone := [id for id in ids if id not in present and any(index.serves(id) for index in indexes)]:
        warn(
            f"{len(gone)} of the videos ({name_some(gone)}) are no longer in {folder}, and their cached vectors are "
            f"used. To do without them, extract into a new cache. {text_alone}"
        )
    if extracted:
        return
    if indexes:
        require_same_videos(present, indexes[0], FileDigests(cache.path))
    new = [id for id in present if not indexes or not all(index.serves(id) for index in indexes)]
    wants_video = indexes or not any(cell.row.own & {"visual_features", "vision_model"} for cell in cells)
    if wants_video and file.visual_features != "none" and new:
        warn(f"{len(new)} of the videos in {folder} ({name_some(new)}) are new. Run with --from extract.")
