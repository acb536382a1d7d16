"""Keep apart the vectors of a video whose frames the first release chose otherwise (`Timeline.is_revised`).

Such a video is filed under another digest than that of its bytes. Its older vectors stay in the cache until it is
extracted again, and are not served afterwards. Every other video keeps its vectors.
"""

from features.video.errors import RESTARTS, VideoError
from features.video.reader import ReaderPool
from features.video.requests import Video
from storage.digests import digest_json


def filed_digest(digest: str, *, is_revised: bool) -> str:
    return digest_json([digest, "as a player shows it"]) if is_revised else digest


def memo_key(digest: str) -> str:
    """Under which the cache's `FileDigests` remember the filed digest, so that a video is opened for it once."""
    return f"filed:{digest}"


def find_filed_digest(video: Video, digest: str, readers: ReaderPool) -> str | None:
    """None if the video cannot be read now."""
    if video.path.is_dir():
        return digest
    try:
        with readers.borrow() as reader:
            return filed_digest(digest, is_revised=reader.timeline(video).is_revised)
    except VideoError as error:
        return filed_digest(digest, is_revised=True) if str(error) == RESTARTS else None
