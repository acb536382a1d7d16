"""How every file enters a cache, beside a `gc` that takes no lock and may remove a slow writer's temporary files."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from storage.atomic import atomic_files
from storage.cache.remote import Location, RemotePath

Files = Mapping[Location, bytes | memoryview]

_ATTEMPTS = 5


def publish(path: Location, content: bytes) -> None:
    """Put a file in a folder that exists."""
    publish_together(lambda: {path: content})


def publish_together(make_files: Callable[[], Files], *, modified_ns: int | None = None) -> None:
    """The last file is the commit. `make_files` is called again whenever `gc` has spoilt an attempt."""
    for _ in range(_ATTEMPTS - 1):
        with suppress(FileNotFoundError):
            _write(make_files(), modified_ns)
            return
    _write(make_files(), modified_ns)


def _write(files: Files, modified_ns: int | None) -> None:
    local: dict[Path, bytes | memoryview] = {}
    for path, content in files.items():
        if isinstance(path, RemotePath):  # A store has no rename, but each object appears whole.
            path.write_bytes(content)
        else:
            local[path] = content
    with atomic_files(*local) as temporaries:
        for path, content in local.items():
            temporaries[path].write_bytes(content)
            if modified_ns is not None:
                os.utime(temporaries[path], ns=(modified_ns, modified_ns))
