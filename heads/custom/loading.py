"""Find the head behind `FILE.py:Class` or `module:Class`."""

import inspect
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from storage.errors import PipelineError
from storage.plugins import load_plugin

if TYPE_CHECKING:
    from heads.custom.head import Head


def load_head(source: str | type, folders: Sequence[Path]) -> "type[Head]":
    """Files and modules are looked for in `folders` too. This runs their code."""
    from heads.custom.head import Head
    from heads.settings import HeadSettings

    found = load_plugin(source, folders) if isinstance(source, str) else source
    if not isinstance(found, type) or not issubclass(found, Head):
        raise PipelineError(f"The preset {source} is not a subclass of pipeline.Head.")
    if inspect.isabstract(found):
        raise PipelineError(f"{found.__name__} needs a method forward(self, batch).")
    if not isinstance(found.Settings, type) or not issubclass(found.Settings, HeadSettings):
        raise PipelineError(f"{found.__name__}.Settings must be a subclass of pipeline.Head.Settings.")
    return found
