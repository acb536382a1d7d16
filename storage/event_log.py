"""`--log`: events as lines of JSON, for a tracker to follow."""

import json
import time
from pathlib import Path

from storage.atomic import require_writable
from storage.errors import PipelineError
from storage.progress import Event, OnEvent

_OPENING = b'{"event": '


def event_log(path: Path | None) -> OnEvent | None:
    """Adds to an earlier log, since a run that is resumed goes on with it. Any other file is refused."""
    if path is None:
        return None
    path = path.expanduser()
    require_writable(path)
    if path.is_dir() or (path.is_file() and not _is_log(path)):
        raise PipelineError(f"{path} holds something other than a log of events. Give --log a new file.")

    def append(event: Event) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a", encoding="utf-8") as log:
            log.write(json.dumps(event | {"time": round(time.time(), 3)}) + "\n")

    return append


def _is_log(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_OPENING)) in (b"", _OPENING)
