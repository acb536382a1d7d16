"""`--log`: events as lines of JSON, for a tracker to follow."""

import json
import time
from collections.abc import Iterable
from pathlib import Path

from storage.atomic import require_writable
from storage.errors import PipelineError
from storage.outputs import OVERWRITE_ADVICE, refuse_input
from storage.progress import Event

_OPENING = b'{"event": '


class EventLog:
    """Adds to an earlier log, since a run that is resumed goes on with it. Any other file needs `overwrite`."""

    def __init__(self, path: Path, *, overwrite: bool, inputs: Iterable[Path]) -> None:
        self._path = path.expanduser()
        require_writable(self._path)
        if self._path.is_dir():
            raise PipelineError(f"{path} is a folder. Give --log the name of a file.")
        self._replaces = self._path.is_file() and not _is_log(self._path)
        if self._replaces:
            refuse_input(self._path, inputs)
        if self._replaces and not overwrite:
            raise PipelineError(f"{path} holds something other than a log of events. {OVERWRITE_ADVICE}")

    def __call__(self, event: Event) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._path.open("w" if self._replaces else "a", encoding="utf-8") as log:
            log.write(json.dumps(event | {"time": round(time.time(), 3)}) + "\n")
        self._replaces = False


def event_log(path: Path | None, *, overwrite: bool = False, inputs: Iterable[Path] = ()) -> EventLog | None:
    """The `on_event` of a command, which has none without `--log`."""
    return EventLog(path, overwrite=overwrite, inputs=inputs) if path else None


def _is_log(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_OPENING)) in (b"", _OPENING)
