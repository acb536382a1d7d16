"""The content of a video: a file's bytes, or a folder's numbered pictures and their rate."""

from collections.abc import Callable
from pathlib import Path

from features.video.finding import numbered_pictures
from storage.cache.file_digests import file_identity
from storage.digests import digest_file, digest_json


def video_identity(path: Path, frame_rate: float | None) -> str:
    """Changes whenever the content may have, and takes no reading."""
    return _over_files(file_identity, path, frame_rate)


def video_digest(path: Path, frame_rate: float | None) -> str:
    return _over_files(digest_file, path, frame_rate)


def unreadable(path: Path, error: OSError) -> str:
    return f"{path} cannot be read ({error.strerror or error}); check the file and its permissions"


def _over_files(measure: Callable[[Path], str], path: Path, frame_rate: float | None) -> str:
    if not path.is_dir():
        return measure(path)
    pictures = [[number, measure(picture)] for number, picture in numbered_pictures(path)]
    return digest_json([float(frame_rate or 0), pictures])
