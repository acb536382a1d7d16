"""Anaphora resolution for instructional videos and dialogues: extract features once, train heads from the cache.

Names load on first use, so that importing this package costs nothing and reading or scoring needs no torch.
"""

import ast
from importlib import import_module
from pathlib import Path
from typing import Any

from pipeline._notebook import display_documents_as_html
from pipeline._shadowing import refuse_shadowed_packages

refuse_shadowed_packages()
display_documents_as_html()

_IMPORTS = ast.parse(Path(__file__).with_suffix(".pyi").read_bytes()).body
_HOMES = dict(sorted((line.names[0].name, line.module) for line in _IMPORTS))
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pipeline' has no attribute '{name}'")
    refuse_shadowed_packages()  # A notebook may have changed its folder since the import.
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
