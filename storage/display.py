"""Where a layer above says how documents look in a notebook, since this one knows nothing of HTML."""

from collections.abc import Callable
from typing import Any

Renderer = Callable[[Any], str]

_renderer: Renderer | None = None


def register(renderer: Renderer) -> None:
    global _renderer
    _renderer = renderer


def as_html(document: object) -> str | None:
    """None tells a notebook to fall back on plain text."""
    return _renderer(document) if _renderer else None
