"""The choices that decide a fine-tuned model."""

import math
from collections.abc import Collection
from dataclasses import dataclass

from storage.digests import digest_json
from storage.errors import PipelineError


@dataclass(frozen=True, kw_only=True)
class Settings:
    epochs: int
    """Passes over the training data."""

    batch_size: int
    """The windows of text, excerpts or pictures in one step."""

    learning_rate: float
    """The peak. It is reached after a tenth of the steps, and the rate then falls linearly."""

    top_layers: int | None
    """Train only this many layers, and what lies above them. None trains all."""

    held_out: float
    """The share of the data that is scored and never trained on."""

    seed: int
    """Decides the split, the order, the masks or crops, and new weights."""

    def __post_init__(self) -> None:
        counts = {"epochs": self.epochs, "batch_size": self.batch_size, "top_layers": self.top_layers}
        for name, count in counts.items():
            if count is not None and count < 1:
                raise PipelineError(f"{name} is {count}, but must be at least 1.")
        if not 0 < self.learning_rate < math.inf:
            raise PipelineError(f"learning_rate is {self.learning_rate}, but must be above 0, like 5e-5.")
        if not 0 < self.held_out < 1:
            raise PipelineError(f"held_out is {self.held_out}, but must be a fraction between 0 and 1, like 0.05.")

    def seed_for(self, *purpose: object) -> int:
        """A seed of its own for each step or shuffle, so that a resumed run needs no saved random state."""
        return int(digest_json([self.seed, *purpose])[:15], 16)

    def hold_out(self, names: Collection[str]) -> set[str]:
        """Choose among two or more names, whatever their order, leaving at least one on each side."""
        count = max(1, round(self.held_out * len(names)))
        count = min(count, len(names) - 1)
        shuffled = sorted(names, key=lambda name: self.seed_for("held out", name))
        return set(shuffled[:count])
