"""What a speech model heard in videos. Each transcript is a WebVTT file, named by all that decides its words."""

from storage.cache.layout import TRANSCRIPTS, create_cache, is_cache
from storage.cache.publishing import publish
from storage.cache.remote import Location
from storage.errors import PipelineError


def read_transcript(root: Location, key: str) -> str | None:
    path = root / TRANSCRIPTS / f"{key}.vtt"
    if not (is_cache(root) and path.is_file()):
        return None
    try:
        return path.read_bytes().decode()
    except UnicodeDecodeError:
        return None  # It is damaged, and will be written again.


def write_transcript(root: Location, key: str, captions: str) -> None:
    try:
        create_cache(root)
        (root / TRANSCRIPTS).mkdir(exist_ok=True)
        publish(root / TRANSCRIPTS / f"{key}.vtt", captions.encode())
    except PermissionError as error:
        raise PipelineError(f"{root} is read-only and lacks a transcript. Leave out --cache, or copy it.") from error


def copy_transcripts(source: Location, target: Location) -> None:
    """Those that the target lacks."""
    for path in (source / TRANSCRIPTS).glob("*.vtt"):
        key = path.name.removesuffix(".vtt")
        captions = read_transcript(source, key)
        if captions is not None and read_transcript(target, key) is None:
            write_transcript(target, key, captions)
