"""What names a feature set: all that decides its numbers, and nothing else."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from storage.digests import digest_json

Modality = Literal["text", "visual"]
Precision = Literal["fp32", "bf16"]
ImportedRows = Literal["words", "steps", "frames"]

FRAMES_PER_SEGMENT = 5


@dataclass(frozen=True, kw_only=True)
class EncoderIdentity:
    """The computation that a trained model asks for: a feature set without its precision and stored layers.

    `settings` is JSON: digests of the weights and tokenizer, pooling, preprocessing, sampling, a version of the
    computation. `width` counts the numbers of one word in one layer, or of one frame; `depth` counts the layers.
    `model` and `revision` say where the weights were found, so that they can be found again, and decide nothing.
    Nor do `seen`, the videos and documents that fine-tuning read, `labels_seen`, those whose labels it learnt, and
    `english_only`, which is None if not recorded.
    """

    modality: Modality
    width: int
    depth: int
    settings: Mapping[str, Any] = field(hash=False)
    model: str = field(compare=False)
    revision: str | None = field(default=None, compare=False)
    seen: tuple[str, ...] = field(default=(), compare=False, repr=False)
    labels_seen: tuple[str, ...] = field(default=(), compare=False, repr=False)
    english_only: bool | None = field(default=None, compare=False)

    @property
    def imported(self) -> ImportedRows | None:
        """For vectors computed elsewhere, what a row of the user's arrays stood for."""
        return self.settings.get("imported")

    @property
    def decodes_videos(self) -> bool:
        """Whether the vectors come from the files under --videos."""
        return self.modality == "visual" and not self.imported

    @property
    def keyed_by(self) -> Literal["words", "document", "step", "segment"]:
        """What an item of its sets is found by. `storage.cache.items` makes the keys."""
        if self.modality == "text":
            return "document" if self.imported else "words"
        return "step" if self.imported == "steps" else "segment"

    @cached_property
    def digest(self) -> str:
        return digest_json([self.modality, self.width, self.depth, dict(self.settings)])


@dataclass(frozen=True, kw_only=True)
class FeatureSet:
    """Vectors of one encoder at one precision. `layers` count from 1, ascending; a visual set has none.

    One with `parts` is not stored, and stands for those sets side by side.
    """

    encoder: EncoderIdentity
    precision: Precision
    layers: tuple[int, ...] = ()
    parts: tuple["FeatureSet", ...] = ()

    @property
    def stored(self) -> tuple["FeatureSet", ...]:
        return self.parts or (self,)

    @property
    def rows_per_step(self) -> int:
        """The rows of `width` numbers that stand for a step in a visual set: five frames, unless it says otherwise."""
        return int(self.encoder.settings.get("rows", FRAMES_PER_SEGMENT))

    @cached_property
    def digest(self) -> str:
        if self.parts:
            return "+".join(part.digest for part in self.parts)
        return digest_json([self.encoder.digest, self.precision, list(self.layers)])[:16]


Encoder = EncoderIdentity
