"""The videos that a user gives: where each is, how to read it, and what it holds."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from features.video.finding import Video, find_videos, numbered_pictures
from features.video.reader import Decoder, check_decoder
from features.video.sampling import Sampling
from storage.cache.file_digests import file_identity
from storage.cache.items import Segment, segments_of
from storage.digests import digest_file, digest_json
from storage.document import Document
from storage.errors import PipelineError


@dataclass(frozen=True)
class Videos:
    """A folder of videos, and how to read them. `frame_rate` is for those that are folders of pictures."""

    folder: str | Path
    frame_rate: float | None = None
    sampling: Sampling = field(default_factory=Sampling)
    decoder: Decoder = "pyav"

    def __post_init__(self) -> None:
        check_decoder(self.decoder)
        if self.frame_rate is not None and not 0 < self.frame_rate < math.inf:
            raise PipelineError(f"The frame rate is {self.frame_rate}. Give the pictures a second, a number above 0.")

    def find(self, ids: Iterable[str]) -> dict[str, Video | str]:
        """Each id's video, or why it has none to read."""
        folder = Path(self.folder).expanduser().absolute()
        absent = f"no video has this id under {folder}; put it there and run again"
        found: dict[str, Video | str] = dict.fromkeys(ids, absent)
        for video_id, path in find_videos(folder, found).items():
            if path.is_dir() and self.frame_rate is None:
                found[video_id] = f"{path} is a folder of pictures; give its pictures a second with --frame-rate"
            else:
                found[video_id] = Video(path, self.frame_rate)
        return found


def segments_by_video(documents: Sequence[Document]) -> dict[str, list[Segment]]:
    """The distinct segments of each video id, in order."""
    segments: set[Segment] = set()
    for document in documents:
        segments.update(segment for segment in segments_of(document) if segment)
    by_video = defaultdict(list)
    for segment in sorted(segments):
        by_video[segment.video].append(segment)
    return dict(by_video)


def video_identity(video: Video) -> str:
    """Changes whenever the content may have, and takes no reading."""
    return _over_files(file_identity, video)


def video_digest(video: Video) -> str:
    """Of a file's bytes, or of a folder's numbered pictures and their rate."""
    return _over_files(digest_file, video)


def _over_files(measure: Callable[[Path], str], video: Video) -> str:
    if not video.path.is_dir():
        return measure(video.path)
    pictures = [[number, measure(picture)] for number, picture in numbered_pictures(video.path)]
    return digest_json([float(video.frame_rate or 0), pictures])
