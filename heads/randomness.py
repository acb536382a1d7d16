"""Random numbers for training. Networks that train side by side each draw their own, so that a seed repeats."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch

_GENERATOR: ContextVar[torch.Generator | None] = ContextVar("generator", default=None)


def generator() -> torch.Generator | None:
    """This thread's, or None for torch's own."""
    return _GENERATOR.get()


@contextmanager
def drawing_from(own: torch.Generator) -> Iterator[None]:
    token = _GENERATOR.set(own)
    try:
        yield
    finally:
        _GENERATOR.reset(token)
