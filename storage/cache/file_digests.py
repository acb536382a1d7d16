"""Digests remembered by file identity, so that a rerun reads no video and no weights."""

from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import pyarrow as pa

from storage.cache.layout import FILE_DIGESTS
from storage.cache.remote import Location
from storage.cache.tables import current_tables, read_rows, write_table
from storage.digests import digest_file, digest_json

_SCHEMA = pa.schema([("identity", pa.string()), ("digest", pa.string())])


def file_identity(path: Path) -> str:
    """Changes with any write, even one that puts the old size and date back, since nobody can set a ctime.

    The device number is left out: it differs between the machines that mount one file system.
    """
    status = path.stat()
    return digest_json([status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns])


@lru_cache(maxsize=256)
def _digest(path: Path, identity: str) -> str:
    """Remembered by the process too, which may have no cache or several."""
    return digest_file(path)


class FileDigests:
    """The digest of each file identity that a cache has met. To lose them costs one more reading of each file.

    Without a `root` nothing is known at first, and nothing is saved.
    """

    def __init__(self, root: Location | None) -> None:
        self._folder = None if root is None else root / FILE_DIGESTS
        self._known: dict[str, str] = {}
        self._unsaved: dict[str, str] = {}
        if self._folder is not None:
            self._known = {row["identity"]: row["digest"] for row in read_rows(current_tables(self._folder))}

    def recall(self, identity: str) -> str | None:
        return self._known.get(identity)

    def remember(self, digests: Mapping[str, str]) -> None:
        """Digests by identity. They are kept by the next `save`."""
        for identity, digest in digests.items():
            if self._known.get(identity) != digest:
                self._known[identity] = digest
                self._unsaved[identity] = digest

    def digest(self, path: Path) -> str:
        """Of a file's bytes, which are read only if its identity is new."""
        identity = file_identity(path)
        digest = self.recall(identity) or _digest(path, identity)
        self.remember({identity: digest})
        return digest

    def save(self) -> None:
        """Keep what was learnt, if the cache can be written."""
        rows = [{"identity": identity, "digest": digest} for identity, digest in self._unsaved.items()]
        if rows and self._folder:
            with suppress(OSError):
                write_table(self._folder, rows, _SCHEMA)
                self._unsaved.clear()
