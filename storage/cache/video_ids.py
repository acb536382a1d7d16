"""Which content each video id stands for, so that reading a cache needs no videos.

A document names its video by id alone. So an id stands for one content in all the sets of a cache, and changes only
when the user says so.
"""

from collections.abc import Collection, Mapping

import pyarrow as pa

from storage.cache.layout import VIDEO_IDS
from storage.cache.remote import Location
from storage.cache.revised_videos import filed_digest
from storage.cache.tables import TableRow, current_tables, read_rows, storable, write_table
from storage.errors import PipelineError, name_some
from storage.sameness import VideoContents

_SCHEMA = pa.schema([("video", pa.string()), ("digest", pa.string()), ("generation", pa.int64())])


def read_video_ids(root: Location) -> dict[str, str]:
    """The newest digest of each video id."""
    oldest_first = sorted(_rows(root), key=lambda row: row["generation"])
    return {row["video"]: row["digest"] for row in oldest_first}


def video_contents(root: Location) -> VideoContents:
    """What `storage.sameness` needs to know a copy of a video under another id.

    One copy may be filed under the digest of its bytes and another under the revised one, so each id gets both.
    """
    return {video: (digest, filed_digest(digest, is_revised=True)) for video, digest in read_video_ids(root).items()}


def record_video_ids(root: Location, digests: Mapping[str, str], *, replacing: Mapping[str, str] | None = None) -> None:
    """Let each id stand for its digest. Nothing is written for an id that does so already.

    `replacing` holds what the ids stood for when the caller looked. One that another run has since given to another
    video is left to that run, and is an error.
    """
    if not digests:
        return
    recorded = read_video_ids(root)
    changes, taken = {}, []
    for video, digest in digests.items():
        current = recorded.get(storable(video))
        if current == digest:
            continue
        if current is None or current == (replacing or {}).get(video):
            changes[video] = digest
        else:
            taken.append(video)
    if changes:
        # Newness is counted in generations, since the clocks of the machines that share a cache may differ.
        generation = 1 + max((row["generation"] for row in _rows(root)), default=0)
        rows = [{"video": video, "digest": digest, "generation": generation} for video, digest in changes.items()]
        write_table(root / VIDEO_IDS, rows, _SCHEMA)
    if taken:
        raise PipelineError(
            f"Another run has just filled {root} with other videos of the same ids ({name_some(taken)}). "
            "Give each corpus a cache of its own, or its videos other ids."
        )


def other_videos(root: Location, ids: Collection[str], *, how_to_replace: str) -> PipelineError:
    """The refusal to let these ids stand for other videos than they do."""
    return PipelineError(
        f"{root} holds the frames of other videos of the same ids ({name_some(ids)}), which documents would no longer "
        "get. The files differ, or the frame rate of a folder of pictures does.\n"
        f"Use another cache, or give these videos other ids. To replace the old videos in every set, {how_to_replace}."
    )


def _rows(root: Location) -> list[TableRow]:
    return list(read_rows(current_tables(root / VIDEO_IDS)))
