"""Where a cache lies: in a folder, or in an object store.

`RemotePath` has the few operations of a `Path` that a cache needs, so the other modules serve both. It does not use
fsspec's own `exists` and `glob`, which take any error for absence and would make a bad moment look like lost data.
"""

import fnmatch
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple, Self, TypeVar

from filelock import FileLock
from platformdirs import user_cache_path

from storage.atomic import atomic_file
from storage.errors import DamageError, PipelineError, refuse_secrets
from storage.urls import split_url

# Amazon's, Google's and Azure's object stores. There a write appears whole or not at all, every machine then sees it,
# and an error can be told from absence. SFTP, FTP and HTTP promise none of this.
_STORES = ("s3", "s3a", "gs", "gcs", "abfs", "abfss", "az")
_ERROR_CODE = re.compile(r"[A-Z][a-z][A-Za-z]{1,40}|\d{3}")
_TIME_KEYS = ("LastModified", "last_modified", "mtime", "created")

Result = TypeVar("Result")


class Status(NamedTuple):
    """As `os.stat_result`. A store that tells no time gives infinity, so that nothing in it is taken for old."""

    st_size: int
    st_ctime: float
    is_dir: bool


class WriteRefused(PipelineError, OSError):
    """It is an `OSError` too, since what a read-only disk cannot keep, a read-only store need not."""


_LISTINGS: dict["RemotePath", dict[str, Status]] = {}
"""The last listing of each folder, which spares a request for the size of each shard."""


@dataclass(frozen=True, order=True)
class RemotePath:
    """An object, or a folder of them. `key` begins with the bucket."""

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
        """What lies directly in this folder, by name."""
        entries = []
        with suppress(FileNotFoundError), self._store() as (store, key):
            # Some stores list the folder itself too.
            entries = [entry for entry in store.ls(key, detail=True) if entry["name"].strip("/") != key.strip("/")]
        listing = {PurePosixPath(entry["name"]).name: _status(entry) for entry in entries}
        _LISTINGS[self] = listing
        return listing

    def glob(self, pattern: str) -> list[Self]:
        return [self / name for name in fnmatch.filter(self.listing(), pattern)]

    def files(self) -> dict[Self, Status]:
        """The objects in this folder, at any depth."""
        found: dict[Self, Status] = {}
        for name, status in self.listing().items():
            if status.is_dir:
                found |= (self / name).files()
            else:
                found[self / name] = status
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
        """Yields fsspec's file system and this path in it, and turns the store's errors into ours."""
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
            advice = "Finished work is kept: check the bucket, the endpoint and the credentials, then run again."
            if writing:
                raise WriteRefused(f"{self} could not be written ({_kind(error)}). {advice}") from None
            raise PipelineError(f"{self} could not be read ({_kind(error)}). {advice}") from None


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


def with_local(path: Location, read: Callable[[Path], Result]) -> Result:
    """Call `read` with the file, or with this machine's copy of an object. That is fetched once, as it never changes.

    `read` raises `DamageError` for a damaged file. That may be the copy alone, which is then fetched anew.
    """
    if isinstance(path, Path):
        return read(path)
    copy = user_cache_path("anaphora-pipeline") / "shards" / path.name  # The name is unique in all caches.
    if copy.exists():
        try:
            return read(copy)
        except (DamageError, FileNotFoundError):
            copy.unlink(missing_ok=True)
    copy.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with FileLock(copy.with_name(f"{copy.name}.lock")):
        if not copy.exists():
            with atomic_file(copy) as temporary:
                temporary.write_bytes(path.read_bytes())
    return read(copy)


def _status(entry: dict[str, Any]) -> Status:
    """From what fsspec tells of a file. Each store has its own key for the time."""
    time = next((entry[key] for key in _TIME_KEYS if entry.get(key)), None)
    if isinstance(time, datetime):
        time = time.timestamp()
    seconds = time if isinstance(time, float) else float("inf")
    return Status(entry.get("size") or 0, seconds, entry["type"] == "directory")


def _kind(error: BaseException) -> str:
    """S3's code for an error, such as AccessDenied or 503, or else the name of its class."""
    response = getattr(error.__cause__ or error, "response", None)
    if isinstance(response, dict):
        code = str(response.get("Error", {}).get("Code", ""))
        if _ERROR_CODE.fullmatch(code):
            return code
    return type(error).__name__
