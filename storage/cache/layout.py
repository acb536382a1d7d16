"""The top folder of a cache: its format version and the places of its parts."""

import json

from storage.cache.publishing import publish
from storage.cache.remote import Location
from storage.errors import PipelineError

FORMAT = "anaphora-pipeline cache"
VERSION = 1

MARKER = "cache.json"
SETS = "sets"
VIDEO_IDS = "video-ids"
FILE_DIGESTS = "file-digests"
TRANSCRIPTS = "heard"  # People keep a cache in the folder of a corpus, which may have its own `transcripts`.
FOLDERS = (SETS, VIDEO_IDS, FILE_DIGESTS, TRANSCRIPTS)


def is_cache(root: Location) -> bool:
    """Whether `root` is a cache. One that this version cannot read is an error."""
    marker = root / MARKER
    if not marker.is_file():
        return False
    version = _version_in(marker)
    if version is None:
        raise PipelineError(f"{marker} is damaged, or belongs to another program. Restore it, or use another folder.")
    if version > VERSION:
        raise PipelineError(
            f"{root} has cache format {version}, which is newer than the format {VERSION} that this version reads. "
            "Upgrade anaphora-pipeline."
        )
    return True


def _version_in(marker: Location) -> int | None:
    """None if the file is not the marker of a cache."""
    try:
        record = json.loads(marker.read_bytes())
        return int(record["version"]) if record["format"] == FORMAT else None
    except (ValueError, KeyError, TypeError):
        return None


def require_cache(root: Location) -> None:
    if not is_cache(root):
        cause = f"is not a feature cache (it has no {MARKER})" if root.exists() else "does not exist"
        raise PipelineError(f"{root} {cause}. Check the path, or run `pipeline extract CORPUS --cache {root}` first.")


def create_cache(root: Location) -> None:
    """Make `root` a cache, unless it is one. Several processes may do so at once."""
    if root.is_file():
        raise PipelineError(f"{root} is a file, but a cache is a folder. Give another path.")
    # Listed first: a run beside this one makes these folders only after the marker.
    taken = [name for name in FOLDERS if (root / name).exists()]
    if not is_cache(root):
        if taken:
            raise PipelineError(f"{root} holds '{taken[0]}' but no {MARKER}, so it is no cache. Use another folder.")
        root.mkdir(parents=True, exist_ok=True)
        publish(root / MARKER, json.dumps({"format": FORMAT, "version": VERSION}).encode())
    (root / SETS).mkdir(exist_ok=True)
