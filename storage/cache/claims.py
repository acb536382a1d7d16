"""Keep `gc` from removing a set that a run is filling. Nothing else needs a lock, since NFS may have none."""

from collections.abc import Iterator
from contextlib import contextmanager

from storage.cache.remote import Location, RemotePath
from storage.cache.sets import RECORD
from storage.locks import lock


@contextmanager
def claim(folder: Location) -> Iterator[None]:
    """Held by every run that writes to a set. It ends with its process, however that dies. A store has no locks."""
    if isinstance(folder, RemotePath):
        yield
        return
    with (folder / RECORD).open("rb") as record:
        lock(record.fileno(), shared=True)
        yield


def is_claimed(folder: Location) -> bool:
    if isinstance(folder, RemotePath):
        return False
    try:
        with (folder / RECORD).open("r+b") as record:
            return not lock(record.fileno(), shared=False)
    except OSError:
        return False
