"""Which content each video id stands for, so that reading a cache needs no videos."""

from collections.abc import Mapping

import pyarrow as pa

from storage.cache.layout import VIDEO_IDS
from storage.cache.remote import Location
from storage.cache.tables import Row, each_table, read_rows, write_table

_SCHEMA = pa.schema([("video", pa.string()), ("digest", pa.string()), ("generation", pa.int64())])


def read_video_ids(root: Location) -> dict[str, str]:
    """The newest digest of each video id."""
    return {row["video"]: row["digest"] for row in sorted(_rows(root), key=lambda row: row["generation"])}


def record_video_ids(root: Location, digests: Mapping[str, str]) -> None:
    """Newness is counted in generations, since the clocks of the machines that share a cache may differ."""
    if digests:
        generation = 1 + max((row["generation"] for row in _rows(root)), default=0)
        rows = ({"video": video, "digest": digest, "generation": generation} for video, digest in digests.items())
        write_table(root / VIDEO_IDS, rows, _SCHEMA)


def _rows(root: Location) -> list[Row]:
    return list(read_rows(each_table(root / VIDEO_IDS)))
