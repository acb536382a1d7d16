"""Find the network behind `--text-model` or `--vision-model`, without torch.

Each `*_spec.py` in `features/text` or `features/frames` is asked in turn, and then `spec.py`, which takes checkpoints.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from storage.cache.file_digests import FileDigests
from storage.cache.identity import EncoderIdentity, FeatureSet, Modality
from storage.cache.remote import Location
from storage.errors import PipelineError

_PACKAGES = {"text": "features.text", "visual": "features.frames"}


class Network(Protocol):
    """A loaded model. One for frames also has the `geometry` to which they are cut, and may limit `batch_frames`."""

    def encode(self, inputs: Sequence[Any], /) -> Sequence[NDArray[np.float32]] | NDArray[np.float32]:
        """[words, layers, width] for each document's words, or [width] for each uint8 [height, width, 3] frame."""


@dataclass(frozen=True, kw_only=True)
class Backbone:
    """`load` takes the set to fill and the device. It is None where only the identity is known, as from a model."""

    encoder: EncoderIdentity
    load: Callable[[FeatureSet, str], Network] | None = None
    folder: Path | None = None
    weights_bytes: int = 0


def find_backbone(modality: Modality, model: str | Path, digests: FileDigests, revision: str | None = None) -> Backbone:
    package = import_module(_PACKAGES[modality])
    added = [module.name for module in iter_modules(package.__path__) if module.name.endswith("_spec")]
    specs = (import_module(f"{package.__name__}.{name}") for name in (*added, "spec"))
    found: Backbone = next(filter(None, (spec.find(model, revision, digests.digest) for spec in specs)))
    return found


def find_again(backbone: Backbone, digests: FileDigests) -> Backbone:
    """The same weights on this machine: in the same folder if that is within reach, so that no worker asks the hub."""
    wanted, folder = backbone.encoder, backbone.folder
    model = folder if folder and folder.is_dir() else wanted.model
    found = find_backbone(wanted.modality, model, digests, wanted.revision)
    settings = {key: value for key, value in found.encoder.settings.items() if key != "do_lower_case"}
    as_first_released = replace(found.encoder, settings=settings)
    if with_sampling(wanted, None) not in (with_sampling(each, None) for each in (found.encoder, as_first_released)):
        raise PipelineError(
            f"Model '{wanted.model}' has other weights or settings than the {wanted.modality} encoder that is needed, "
            "or was read by another version of anaphora-pipeline."
        )
    return found


class Networks:
    """Loads each network once. Its files are compared with the backbone's identity only then."""

    def __init__(self) -> None:
        self._found: dict[EncoderIdentity, Backbone] = {}
        self._loaded: dict[tuple[FeatureSet, str], Network] = {}

    def find(self, backbone: Backbone, digests: FileDigests) -> Backbone:
        if backbone.encoder not in self._found:
            self._found[backbone.encoder] = find_again(backbone, digests)
        return self._found[backbone.encoder]

    def load(self, features: FeatureSet, device: str, cache: Location | None, backbone: Backbone) -> Network:
        if (features, device) not in self._loaded:
            load = self.find(backbone, FileDigests(cache)).load
            assert load
            self._loaded[features, device] = load(features, device)
        return self._loaded[features, device]

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """A worker loads its own."""
        return Networks, ()


def with_sampling(encoder: EncoderIdentity, sampling: object) -> EncoderIdentity:
    """Which frames are looked at is part of the vectors' identity, but is the extractor's choice."""
    return replace(encoder, settings={**encoder.settings, "sampling": sampling})
