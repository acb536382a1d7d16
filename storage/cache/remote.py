"""A cache in an object store, through fsspec: the few operations of a path that a cache needs.

fsspec's own `exists` and `glob` take any error for absence, which would make a store's bad moment look like lost data.
"""

import fnmatch
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple, Self

from storage.errors import PipelineError, refuse_secrets
from storage.urls import split_url

# Amazon's, Google's and Azure's object stores. There a write appears whole or not at all, every machine then sees it,
# and an error can be told from absence. SFTP, FTP and HTTP promise none of this.
_STORES = ("s3", "s3a", "gs", "gcs", "abfs", "az")
_TIME_KEYS = ("LastModified", "last_modified", "mtime", "created")


class Status(NamedTuple):
    """A store that tells no time gives infinity, so that nothing in it is taken for old."""

    st_size: int
    st_ctime: float
    is_dir: bool


class WriteRefused(PipelineError, OSError):
    """It is an `OSError` too, since what a read-only disk cannot keep, a read-only store need not."""


_LISTINGS: dict["RemotePath", dict[str, Status]] = {}
"""The last listing of each folder, which spares a request for the size of each shard."""


@dataclass(frozen=True, order=True)
class RemotePath:
    protocol: str
    key: PurePosixPath

    def __str__(self) -> str:
        return f"{self.protocol}://{self.key}"

    def __truediv__(self, name: str) -> Self:
        return type(self)(self.protocol, self.key / name)

    @property
    def name(self) -> str:
        return self.key.name

    @property
    def stem(self) -> str:
        return self.key.stem

    @property
    def suffix(self) -> str:
        return self.key.suffix

    @property
    def parent(self) -> Self:
        return type(self)(self.protocol, self.key.parent)

    def with_suffix(self, suffix: str) -> Self:
        return type(self)(self.protocol, self.key.with_suffix(suffix))

    def listing(self) -> dict[str, Status]:
        entries = []
        with suppress(FileNotFoundError), self._store() as (store, key):
            entries = [each for each in store.ls(key, detail=True) if each["name"].strip("/") != key.strip("/")]
        found = _LISTINGS[self] = {PurePosixPath(each["name"]).name: _status(each) for each in entries}
        return found

    def glob(self, pattern: str) -> list[Self]:
        return [self / name for name in fnmatch.filter(self.listing(), pattern)]

    def files(self) -> dict[Self, Status]:
        """At any depth."""
        found: dict[Self, Status] = {}
        for name, status in self.listing().items():
            found |= (self / name).files() if status.is_dir else {self / name: status}
        return found

    def stat(self) -> Status:
        return _LISTINGS.get(self.parent, {}).get(self.name) or self._status()

    def exists(self) -> bool:
        return self.is_file() or self.is_dir()

    def is_file(self) -> bool:
        with suppress(FileNotFoundError):
            return not self._status().is_dir
        return False

    def is_dir(self) -> bool:
        return bool(self.listing())

    def read_bytes(self) -> bytes:
        with self._store() as (store, key):
            return bytes(store.cat_file(key))

    def write_bytes(self, content: bytes | memoryview) -> None:
        """One request, after which the object is there whole."""
        with self._store(writing=True) as (store, key):
            store.pipe_file(key, bytes(content))

    def touch(self) -> None:
        self.write_bytes(b"")

    def mkdir(self, *, parents: bool = False, exist_ok: bool = True) -> None:
        """Object stores, which fsspec drives asynchronously, have no folders, and no bucket is ever made."""
        with self._store(writing=True) as (store, key):
            if not store.async_impl:
                store.makedirs(key, exist_ok=True)

    def unlink(self, missing_ok: bool = False) -> None:
        if self.is_file():
            with self._store(writing=True) as (store, key):
                store.rm_file(key)
        elif not missing_ok:
            raise FileNotFoundError(str(self))

    def _status(self) -> Status:
        with self._store() as (store, key):
            return _status(store.info(key))

    @contextmanager
    def _store(self, *, writing: bool = False) -> Iterator[tuple[Any, str]]:
        import fsspec

        try:
            yield fsspec.url_to_fs(str(self), use_listings_cache=False)
        except ImportError:
            package = "anaphora-pipeline[s3]" if self.protocol in ("s3", "s3a") else "the fsspec package for it"
            raise PipelineError(f"A cache at {self.protocol}:// needs {package}. Install that.") from None
        except Exception as error:
            if isinstance(error, FileNotFoundError) and not writing:
                raise FileNotFoundError(str(self)) from None
            # A store's own words may quote a key or a signature, so only the kind of error is passed on.
            raise (WriteRefused if writing else PipelineError)(
                f"{self} could not be {'written' if writing else 'read'} ({_kind(error)}). Finished work is kept: "
                "check the bucket, the endpoint and the credentials, then run again."
            ) from None


Location = Path | RemotePath


def cache_root(place: "str | Location") -> Location:
    """The folder or the store that a user's `--cache` names. Nothing is opened yet."""
    if isinstance(place, RemotePath):
        return place
    url = split_url(place)
    if url is None:
        return Path(place).expanduser().absolute()
    protocol, key = url
    if protocol in ("file", "local"):
        return Path("/", key)
    refuse_secrets(place)
    if "::" in protocol:
        raise PipelineError(f"A cache keeps its own local copies, so give {protocol.split('::')[-1]}:// with no chain.")
    if protocol not in _STORES:
        raise PipelineError(
            f"A cache cannot be kept at {protocol}://, which is no address of a store whose writes are whole. "
            "Give a folder, or an address at s3://, gs:// or abfs://."
        )
    if not key.strip("/"):
        raise PipelineError(f"{protocol}:// names no bucket. Give an address such as s3://bucket/cache.")
    return RemotePath(protocol, PurePosixPath(key))


def _status(entry: dict[str, Any]) -> Status:
    time = next((entry[key] for key in _TIME_KEYS if entry.get(key)), None)
    seconds = time.timestamp() if isinstance(time, datetime) else time if isinstance(time, float) else float("inf")
    return Status(entry.get("size") or 0, seconds, entry["type"] == "directory")


def _kind(error: BaseException) -> str:
    answer = getattr(error.__cause__ or error, "response", None)
    code = str(answer.get("Error", {}).get("Code", "")) if isinstance(answer, dict) else ""
    return code if re.fullmatch(r"[A-Z][a-z][A-Za-z]{1,40}|\d{3}", code) else type(error).__name__
