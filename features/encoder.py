"""The one interface of all encoders: those of words and of frames, ours and the user's."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from features.geometry import Geometry
from storage.cache.identity import EncoderIdentity, FeatureSet, Modality
from storage.digests import digest_file
from storage.plugins import code_digest


class Encoder(ABC):
    """Turns words or frames into vectors. Subclass it, and give `FILE.py:Class` as the text or vision model.

    Set `modality` and `width`, and write `encode`. The class is built with no arguments, also by runs that find all
    their vectors in the cache, so leave heavy imports and the reading of weights to `load`.
    """

    modality: Modality
    """What it reads: "text" or "visual"."""

    width: int
    """The numbers in the vector of one word in one layer, or of one frame."""

    depth: int = 1
    """The layers that a text encoder can give."""

    geometry: Geometry | None = None
    """How frames are resized and cropped before `encode` sees them. A visual encoder must have one."""

    settings: Mapping[str, Any] = {}
    """Whatever decides the vectors beside the code and the `files`, as JSON. A change makes a new feature set."""

    files: Sequence[Path] = ()
    """The files of weights. A change to their content makes a new feature set."""

    tracks_code: bool = True
    """Whether an edit to the class's file, or to a file beside it that it imports, makes a new feature set.

    If you turn this off, keep a version number in `settings` and raise it whenever the vectors change.
    """

    address: str = ""
    """Where it was found, so that a worker can find it too. It is set for you."""

    def load(self, features: FeatureSet, device: str) -> None:  # noqa: B027 (an encoder need not have weights)
        """Read the weights onto `device`, once in each process that encodes.

        `features.layers` says which layers `encode` is to give, counted from 1, and `features.precision` is "fp32" or
        "bf16".
        """

    @abstractmethod
    def encode(self, inputs: Sequence[Any], /) -> Sequence[NDArray[np.float32]] | NDArray[np.float32]:
        """The vectors of each input, which must not depend on the other inputs.

        A text input is a document's words, and gives [words, layers, width]. A visual input is a uint8 RGB frame
        [height, width, 3], and gives [width].
        """

    def batch_frames(self, device: str) -> int:
        """About how many frames `encode` should be given at once."""
        return 128

    @cached_property
    def identity(self) -> EncoderIdentity:
        """What names its vectors in a cache and in a trained model."""
        settings = dict(self.settings)
        if self.files:
            settings["files"] = [digest_file(Path(file)) for file in self.files]
        if self.tracks_code:
            settings["code"] = code_digest(type(self))
        return EncoderIdentity(
            modality=self.modality, width=self.width, depth=self.depth, settings=as_stored(settings), model=self.address
        )

    def computes(self, identity: EncoderIdentity) -> bool:
        """Whether it gives the vectors that a cache or a trained model knows by this identity."""
        return with_sampling(identity, None) == with_sampling(self.identity, None)

    @cached_property
    def weights_bytes(self) -> int:
        """Measured once, since a loaded encoder goes on working after its files have moved."""
        return sum(Path(file).stat().st_size for file in self.files)


def as_stored(settings: Mapping[str, Any]) -> dict[str, Any]:
    """With lists for tuples, so that an identity equals itself when it is read back from a file."""
    stored: dict[str, Any] = json.loads(json.dumps(settings))
    return stored


def with_sampling(identity: EncoderIdentity, sampling: Mapping[str, Any] | None) -> EncoderIdentity:
    """Which frames are looked at is part of the vectors' identity, although it is not the encoder's choice."""
    return replace(identity, settings={**identity.settings, "sampling": sampling})
