"""How every file enters a cache, beside a `gc` that takes no lock and may remove a slow writer's temporary files."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress

from storage.atomic import atomic_files
from storage.cache.remote import Location, RemotePath

_ATTEMPTS = 5


def publish(path: Location, content: bytes) -> None:
    """Put a file in a folder that exists."""
    publish_together(lambda: {path: content})


def publish_together(
    files: Callable[[], Mapping[Location, bytes | memoryview]], *, modified_ns: int | None = None
) -> None:
    """The last file is the commit. `files` is asked again whenever `gc` has spoilt an attempt."""

    def attempt() -> None:
        contents = {}
        for path, content in files().items():
            if isinstance(path, RemotePath):  # A store has no rename, but each object appears whole.
                path.write_bytes(content)
            else:
                contents[path] = content
        with atomic_files(*contents) as temporaries:
            for path, content in contents.items():
                temporaries[path].write_bytes(content)
                if modified_ns is not None:
                    os.utime(temporaries[path], ns=(modified_ns, modified_ns))

    for _ in range(_ATTEMPTS - 1):
        with suppress(FileNotFoundError):
            return attempt()
    return attempt()
