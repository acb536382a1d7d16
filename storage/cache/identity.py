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

    The first four fields decide the numbers, and make the `digest`. The others only describe the encoder.
    """

    modality: Modality
    """Whether it encodes words ("text") or frames ("visual")."""
    width: int
    """The numbers of one word in one layer, or of one frame."""
    depth: int
    """The layers of the encoder."""
    settings: Mapping[str, Any] = field(hash=False)
    """As JSON: digests of the weights and tokenizer, pooling, preprocessing, sampling, a version of the computation."""
    model: str = field(compare=False)
    """The name or folder at which the weights were found, so that they can be found again."""
    revision: str | None = field(default=None, compare=False)
    """The commit of a model on the hub."""
    seen: tuple[str, ...] = field(default=(), compare=False, repr=False)
    """The documents that fine-tuning read, as `storage.sameness` records them."""
    labels_seen: tuple[str, ...] = field(default=(), compare=False, repr=False)
    """Those of them whose labels it learnt."""
    english_only: bool | None = field(default=None, compare=False)
    """Whether a text encoder knows only English."""

    @property
    def imported(self) -> ImportedRows | None:
        """For vectors computed elsewhere, what a row of the user's arrays stood for."""
        return self.settings.get("imported")

    @property
    def command(self) -> Literal["extract", "import"]:
        """The command that adds to its sets."""
        return "import" if self.imported else "extract"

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
    """The vectors of one encoder, at one precision and for one choice of layers."""

    encoder: EncoderIdentity
    """What computed them."""
    precision: Precision
    """That of the computation. The vectors are stored as float32 either way."""
    layers: tuple[int, ...] = ()
    """The stored layers, ascending and counted from 1. A visual set has none."""
    parts: tuple["FeatureSet", ...] = ()
    """If there are any, this set is not stored itself, and stands for these side by side."""

    @property
    def stored(self) -> tuple["FeatureSet", ...]:
        """The sets in the cache that this one reads: its parts, or else itself."""
        return self.parts or (self,)

    @property
    def may_have_gaps(self) -> bool:
        """Whether a step may have no vector: the user gave them step by step, and a silent step has no speech."""
        return all(part.encoder.imported == "steps" for part in self.stored)

    @property
    def rows_per_step(self) -> int:
        """The rows of `width` numbers that stand for a step in a visual set: five frames, unless it says otherwise."""
        return int(self.encoder.settings.get("rows", FRAMES_PER_SEGMENT))

    @cached_property
    def digest(self) -> str:
        """The name of its folder in a cache, by which it can always be called."""
        if self.parts:
            return "+".join(part.digest for part in self.parts)
        return digest_json([self.encoder.digest, self.precision, list(self.layers)])[:16]
