"""How a model or a result came about, for whoever has to report or repeat it. None of this decides what is reused."""

import platform
import shlex
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path

from storage.formats.decoding import read_text
from storage.urls import hide_secrets, hide_secrets_of_argument

_PACKAGES = ("anaphora-pipeline", "torch", "transformers", "numpy", "safetensors")
_COMMAND = "pipeline"


@dataclass(frozen=True, kw_only=True)
class Invocation:
    """The versions, the command and the grid file of a run. The login and the query of each URL are left out."""

    versions: Mapping[str, str]
    """Of Python, this package, and the libraries that compute the numbers."""
    command: str
    """The `pipeline` command as it was typed, or the name of the Python program that called the library."""
    grid_file: str | None = None
    """The name of the grid or workflow file, if there was one."""
    grid: str | None = None
    """The text of that file."""


def this_invocation(grid: Path | None = None) -> Invocation:
    return Invocation(
        versions=dict(_versions()),
        command=_command(),
        grid_file=grid.name if grid else None,
        grid="\n".join(map(hide_secrets, read_text(grid).split("\n"))) if grid else None,
    )


@cache
def _versions() -> Mapping[str, str]:
    versions = {"python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return versions


def _command() -> str:
    """Another program's arguments are its own affair, and could hold secrets that we cannot know."""
    path, *arguments = sys.argv or [""]
    program = Path(path)
    name = program.parent.name if program.name == "__main__.py" else program.name
    if name.removesuffix(".exe") != _COMMAND:
        return f"python {name}".strip()
    return shlex.join([_COMMAND, *map(hide_secrets_of_argument, arguments)])
