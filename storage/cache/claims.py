"""Keep `gc` from removing a set that a run is writing to.

Nothing else in a cache needs a lock. So where there are none, in an object store or on some NFS mounts, a run goes on
without its claim.
"""

import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from storage.cache.remote import Location


@contextmanager
def claim(folder: Location) -> Iterator[None]:
    """Several runs may claim a set at once, each by a lock of its own. A lock ends with its process, even in a kill."""
    with ExitStack() as stack:
        if isinstance(folder, Path):
            with suppress(OSError):
                path = folder / f"{uuid.uuid4().hex}.lock"
                path.touch()
                stack.callback(path.unlink, missing_ok=True)
                stack.enter_context(FileLock(path))
        yield


def is_claimed(folder: Location) -> bool:
    if not isinstance(folder, Path):
        return False
    for path in folder.glob("*.lock"):
        try:
            with FileLock(path, blocking=False):
                pass
        except Timeout:
            return True
        except OSError:
            continue
    return False
