"""The choices that decide a fine-tuned model."""

import math
from collections.abc import Collection
from dataclasses import dataclass

from storage.digests import digest_json
from storage.errors import PipelineError


@dataclass(frozen=True, kw_only=True)
class Settings:
    """`top_layers` trains only that many layers and what lies above them; `held_out` is a fraction."""

    epochs: int
    batch_size: int
    learning_rate: float
    top_layers: int | None
    held_out: float
    seed: int

    def __post_init__(self) -> None:
        for name in ("epochs", "batch_size", "top_layers"):
            if (value := getattr(self, name)) is not None and value < 1:
                raise PipelineError(f"{name} is {value}, but must be at least 1.")
        if not 0 < self.learning_rate < math.inf:
            raise PipelineError(f"learning_rate is {self.learning_rate}, but must be above 0, like 5e-5.")
        if not 0 < self.held_out < 1:
            raise PipelineError(f"held_out is {self.held_out}, but must be a fraction between 0 and 1, like 0.05.")

    def seed_for(self, *purpose: object) -> int:
        """A seed of its own for each step or shuffle, so that a resumed run needs no saved random state."""
        return int(digest_json([self.seed, *purpose])[:15], 16)

    def hold_out(self, names: Collection[str]) -> set[str]:
        """Choose among two or more names, whatever their order, leaving at least one on each side."""
        count = min(max(1, round(self.held_out * len(names))), len(names) - 1)
        return set(sorted(names, key=lambda name: self.seed_for("held out", name))[:count])
