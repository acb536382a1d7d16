"""Keep `gc` from removing a set that a run is filling. Nothing else needs a lock, since NFS may have none."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from storage.cache.remote import Location, RemotePath
from storage.cache.sets import RECORD


@contextmanager
def claim(folder: Location) -> Iterator[None]:
    """Held by every run that writes to a set. It ends with its process, however that dies. A store has no locks."""
    if isinstance(folder, RemotePath):
        yield
        return
    with (folder / RECORD).open("rb") as record:
        with suppress(OSError):
            fcntl.flock(record, fcntl.LOCK_SH)
        yield


def is_claimed(folder: Location) -> bool:
    if isinstance(folder, RemotePath):
        return False
    try:
        with (folder / RECORD).open("r+b") as record:
            fcntl.flock(record, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
