"""How every file enters a cache: written under a temporary name, synced, then renamed."""

import os
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from storage.atomic import sync

TEMPORARY = ".tmp"

_ATTEMPTS = 5


def publish(path: Path, content: bytes) -> None:
    """Put a file in a folder that exists."""
    despite_gc(lambda: publish_together({path: content}))


def despite_gc(attempt: Callable[[], None]) -> None:
    """`gc` takes no lock, so it may remove a slow writer's temporary files. The writer then starts again."""
    for _ in range(_ATTEMPTS - 1):
        with suppress(FileNotFoundError):
            return attempt()
    return attempt()


def publish_together(files: Mapping[Path, bytes | memoryview], *, modified_ns: int | None = None) -> None:
    """All are written before any is renamed, and the last rename is the commit."""
    temporaries = {path: path.with_name(f"{path.name}.{uuid.uuid4().hex[:12]}{TEMPORARY}") for path in files}
    try:
        for path, content in files.items():
            with temporaries[path].open("xb") as stream:
                stream.write(content)
                stream.flush()
                if modified_ns is not None:
                    os.utime(stream.fileno(), ns=(modified_ns, modified_ns))
                os.fsync(stream.fileno())
        for path, temporary in temporaries.items():
            temporary.replace(path)
            sync(path.parent)
    except OSError as error:
        error.filename = error.filename or str(path)
        raise
    finally:
        for temporary in temporaries.values():
            temporary.unlink(missing_ok=True)
