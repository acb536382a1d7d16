"""Find the class behind `FILE.py:Class` or `module:Class`, and tell one version of its code from another."""

import inspect
import sys
import traceback
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from storage.digests import digest_bytes, digest_json
from storage.errors import PipelineError, unknown

if TYPE_CHECKING:
    from heads.custom.head import Head


def load_head(source: str | type, folders: Sequence[Path]) -> "type[Head]":
    """Files and modules are looked for in `folders` too. This runs their code."""
    from heads.custom.head import Head
    from heads.settings import HeadSettings

    found: object = source
    if isinstance(source, str):
        place, _, name = source.rpartition(":")
        module = _module(place, folders)
        if (found := getattr(module, name, None)) is None:
            heads = [key for key, x in vars(module).items() if Head in getattr(x, "__mro__", ())[1:]]
            raise unknown(f"head in {place}", name, heads)
    if not isinstance(found, type) or not issubclass(found, Head):
        raise PipelineError(f"The preset {source} is not a subclass of pipeline.Head.")
    if inspect.isabstract(found):
        raise PipelineError(f"{found.__name__} needs a method forward(self, batch).")
    if not isinstance(found.Settings, type) or not issubclass(found.Settings, HeadSettings):
        raise PipelineError(f"{found.__name__}.Settings must be a subclass of pipeline.Head.Settings.")
    return found


@cache
def code_digest(head: type) -> str:
    """Of the class's name, its file, and the files beside it that it imports."""
    modules = [module] if getattr(module := inspect.getmodule(head), "__file__", None) else []
    files = [Path(str(each.__file__)) for each in modules if each]
    for module in modules:
        for other in map(inspect.getmodule, list(vars(module).values())):
            file = Path(getattr(other, "__file__", None) or "")
            if file.parent == files[0].parent and file not in files:
                modules.append(other)
                files.append(file)
    texts = sorted(digest_bytes(file.read_bytes().replace(b"\r\n", b"\n")) for file in files if file.is_file())
    return digest_json([head.__qualname__, texts])[:16]


def _module(place: str, folders: Sequence[Path]) -> ModuleType:
    file = None
    if place.lower().endswith(".py"):
        tried = [(folder / Path(place).expanduser()).resolve() for folder in folders]
        if (file := next(filter(Path.is_file, tried), None)) is None:
            raise PipelineError(f"{tried[0]} does not exist. Give the head as FILE.py:Class.")
    # Last, so that no file of the user's hides an installed package.
    sys.path.extend(str(folder) for folder in ([file.parent] if file else folders) if str(folder) not in sys.path)
    try:
        return _run(file, file.read_bytes()) if file else import_module(place)
    except Exception as error:
        own = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"]
        where = f" at {own[-1].filename}:{own[-1].lineno}" if own else ""
        raise PipelineError(f"Cannot load {place}: {type(error).__name__}{where}: {error}") from error


@cache
def _run(file: Path, code: bytes) -> ModuleType:
    """Once for each content: a file that is edited is run again, and Python's bytecode cache could miss that."""
    module = ModuleType(f"_head_{digest_bytes(bytes(file) + code)[:16]}")
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    exec(compile(code, file, "exec"), vars(module))
    return module
