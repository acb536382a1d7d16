"""Load a part that a user wrote, such as a model, an encoder or a format.

A part has an address, `FILE.py:Name` or `module:Name`. An installed package can give that address a short name by an
entry point. Loading runs the user's code, so an address must come from the user and never from a stored file.
"""

import inspect
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType

from storage.digests import digest_bytes, digest_json
from storage.errors import PipelineError, unknown

_MODULE_PREFIX = "_plugin_"


def installed_plugins(group: str) -> dict[str, str]:
    """The address of each entry point in `group`, by its name. This runs no code."""
    return {entry.name: f"{entry.module}:{entry.attr}" for entry in entry_points(group=group)}


def load_plugin(address: str, folders: Sequence[Path] = ()) -> object:
    """The object at `FILE.py:Name` or `module:Name`, looked for in `folders` and then in the current folder.

    The caller checks that it is of the kind that it needs.
    """
    place, _, name = address.rpartition(":")
    if not place:
        raise PipelineError(f"Say which class of {address} you mean, as {address}:Class.")
    module = _load_module(place, [*folders, Path.cwd()])
    if not hasattr(module, name):
        classes = [key for key, value in vars(module).items() if isinstance(value, type)]
        raise unknown(f"class in {place}", name, classes)
    return getattr(module, name)


def place_in_plugin(error: BaseException) -> str | None:
    """The last line of a user's `FILE.py` that an error came through, if there is one."""
    place = None
    for frame, line in traceback.walk_tb(error.__traceback__):
        if frame.f_globals.get("__name__", "").startswith(_MODULE_PREFIX):
            place = f"{frame.f_code.co_filename}:{line}, in {frame.f_code.co_name}"
    return place


@cache
def code_digest(plugin: type) -> str:
    """Tells one version of a class from another: by its name, its file, and the files beside it that this imports."""
    contents = [file.read_bytes().replace(b"\r\n", b"\n") for file in _source_files(plugin)]
    return digest_json([plugin.__qualname__, sorted(map(digest_bytes, contents))])[:16]


def _source_files(plugin: type) -> list[Path]:
    own_module = inspect.getmodule(plugin)
    own_file = _file_of(own_module)
    if own_file is None:
        return []
    files = [own_file]
    unread = [own_module]
    while unread:
        for value in list(vars(unread.pop()).values()):
            module = inspect.getmodule(value)
            file = _file_of(module)
            if file is not None and file.parent == own_file.parent and file not in files:
                files.append(file)
                unread.append(module)
    return [file for file in files if file.is_file()]


def _file_of(module: ModuleType | None) -> Path | None:
    """None for code that is in no file, such as a notebook's."""
    name = getattr(module, "__file__", None)
    return Path(name) if name else None


def _load_module(place: str, folders: Sequence[Path]) -> ModuleType:
    file = _find_file(place, folders) if place.lower().endswith(".py") else None
    try:
        if file is None:
            with _importable(folders):
                return import_module(place)
        with _importable([file.parent]):
            return _run_file(file, file.read_bytes())
    except Exception as error:
        top_level = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"]
        where = f" at {top_level[-1].filename}:{top_level[-1].lineno}" if top_level else ""
        raise PipelineError(f"Cannot load {place}: {type(error).__name__}{where}: {error}") from error


def _find_file(name: str, folders: Sequence[Path]) -> Path:
    candidates = [(folder / Path(name).expanduser()).resolve() for folder in folders]
    for candidate in candidates:
        if candidate.is_file():
            return candidate
    raise PipelineError(f"{candidates[0]} does not exist. Give your own code as FILE.py:Class.")


@contextmanager
def _importable(folders: Sequence[Path]) -> Iterator[None]:
    """Let imports find `folders` for a while. They come last, so that no file of the user's hides a package."""
    added = [str(folder) for folder in folders]
    sys.path.extend(added)
    try:
        yield
    finally:
        for folder in added:
            last = max(index for index, entry in enumerate(sys.path) if entry == folder)
            del sys.path[last]


@cache
def _run_file(file: Path, code: bytes) -> ModuleType:
    """Once for each content: a file that is edited is run again, and Python's bytecode cache could miss that."""
    module = ModuleType(f"{_MODULE_PREFIX}{digest_bytes(bytes(file) + code)[:16]}")
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    exec(compile(code, file, "exec"), vars(module))
    return module
