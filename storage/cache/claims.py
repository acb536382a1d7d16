"""Keep `gc` from removing a set that a run is filling. Nothing else needs a lock, since NFS may have none."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from storage.cache.sets import RECORD


@contextmanager
def claim(folder: Path) -> Iterator[None]:
    """Held by every run that writes to a set. It ends with its process, however that dies."""
    with (folder / RECORD).open("rb") as record:
        with suppress(OSError):
            fcntl.flock(record, fcntl.LOCK_SH)
        yield


def is_claimed(folder: Path) -> bool:
    try:
        with (folder / RECORD).open("r+b") as record:
            fcntl.flock(record, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
