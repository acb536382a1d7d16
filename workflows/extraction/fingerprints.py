"""The content of a video: a file's bytes, or a folder's numbered pictures and their rate."""

from pathlib import Path

from features.video.finding import numbered_pictures
from storage.cache.file_digests import file_identity
from storage.digests import digest_file, digest_json


def video_identity(path: Path, frame_rate: float | None) -> str:
    """Changes whenever the content may have, and takes no reading."""
    if not path.is_dir():
        return file_identity(path)
    return digest_json([frame_rate, [[number, file_identity(picture)] for number, picture in numbered_pictures(path)]])


def video_digest(path: Path, frame_rate: float | None) -> str:
    if not path.is_dir():
        return digest_file(path)
    return digest_json([frame_rate, [[number, digest_file(picture)] for number, picture in numbered_pictures(path)]])


def unreadable(path: Path, error: OSError) -> str:
    return f"{path} cannot be read ({error.strerror or error}); check the file and its permissions"
