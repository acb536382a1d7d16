"""Find the encoder behind `--text-model` or `--vision-model`, and load each once. Finding one imports no torch."""

import copy
import os
from collections.abc import Callable
from pathlib import Path

from features.checkpoints import Checkpoint, find_checkpoint
from features.encoder import Encoder
from features.frames.encoder import VisionEncoder
from features.geometry import Geometry
from features.text.encoder import TextEncoder
from storage.cache.file_digests import FileDigests
from storage.cache.identity import EncoderIdentity, FeatureSet, Modality
from storage.cache.remote import Location
from storage.errors import PipelineError
from storage.plugins import installed_plugins, load_plugin

BUILT_IN: dict[Modality, Callable[[Checkpoint], Encoder]] = {
    "text": TextEncoder,
    "visual": VisionEncoder,
}
"""For each modality, the encoder that runs a folder or a model of the hub."""

ENTRY_POINTS = "anaphora_pipeline.encoders"

_CLEARED_FOR_BF16 = {
    "bcfe7db62ed865dbd2009273f9f432d4": "google/vit-base-patch16-224",
}
"""By the digest of the weights, so that a copy counts and a fine-tuned descendant does not."""


def bears_bf16(identity: EncoderIdentity) -> bool:
    """Whether `benchmarks/precision.py` found its worst vector in bf16 well within a cosine of 0.99 to fp32.

    No text encoder has passed. Most words hardly move, but the layers amplify the rounding at a few, even with only
    the linear layers in bf16. Which words those are cannot be foreseen.
    """
    return identity.settings.get("weights") in _CLEARED_FOR_BF16


def find_encoder(modality: Modality, model: str | Path, digests: FileDigests) -> Encoder:
    """The encoder that the user named: a folder, `FILE.py:Class`, an entry point, or else a model of the hub.

    This may run the user's code, so `model` must never come from a cache or a model file.
    """
    address = own_encoder_address(model)
    if address is not None:
        return _build_own(modality, address)
    return BUILT_IN[modality](find_checkpoint(model, digest=digests.digest))


def own_encoder_address(model: str | Path) -> str | None:
    """Where a class of the user's is, from any folder. None if `model` names a folder or a model of the hub."""
    name = os.path.expanduser(model)  # noqa: PTH111 (Path would change a name that is no path)
    if os.path.isdir(name):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
        return None
    place, _, class_name = name.rpartition(":")
    if place.lower().endswith(".py"):
        return f"{Path(place).resolve()}:{class_name}"
    if name.lower().endswith(".py") or (place and class_name.isidentifier()):
        return name
    return installed_plugins(ENTRY_POINTS).get(name)


def _build_own(modality: Modality, address: str) -> Encoder:
    kind = load_plugin(address)
    if not (isinstance(kind, type) and issubclass(kind, Encoder)):
        raise PipelineError(f"{address} is not an encoder. Make it a subclass of pipeline.Encoder.")
    try:
        encoder = kind()
        encoder.address = address
        identity = encoder.identity
    except Exception as error:
        raise PipelineError(f"The encoder {address} cannot be built: {type(error).__name__}: {error}") from error
    if identity.modality != modality:
        raise PipelineError(f"{address} has the modality '{identity.modality}', but a {modality} encoder is needed.")
    if modality == "visual" and not _has_one_size(encoder.geometry):
        raise PipelineError(
            f"{address} does not say how large its frames are. Set `geometry = pipeline.Geometry(resize=(224, 224))`, "
            "or give a `crop` with the shorter side."
        )
    return encoder


def _has_one_size(geometry: Geometry | None) -> bool:
    return geometry is not None and (geometry.crop is not None or not isinstance(geometry.resize, int))


class EncoderPool:
    """The encoders of one process, by the identity of their vectors. Each is found once and loaded once."""

    def __init__(self) -> None:
        self._found: dict[EncoderIdentity, Encoder] = {}
        self._loaded: dict[tuple[FeatureSet, str], Encoder] = {}

    def find(self, identity: EncoderIdentity, address: str | None, digests: FileDigests) -> Encoder:
        """The encoder with this identity. `address` is where the user said that it is, if anywhere."""
        if identity not in self._found:
            encoder = _find_again(identity, address, digests)
            if not encoder.computes(identity):
                raise PipelineError(
                    f"Model '{encoder.identity.model}' has other weights or settings than the {identity.modality} "
                    "encoder that is needed, or was read by another version of anaphora-pipeline."
                )
            self._found[identity] = encoder
        return self._found[identity]

    def load(self, features: FeatureSet, address: str | None, device: str, cache: Location | None) -> Encoder:
        """An encoder that is ready to compute this set. `cache` remembers the digests of its files."""
        if (features, device) not in self._loaded:
            encoder = copy.copy(self.find(features.encoder, address, FileDigests(cache)))
            encoder.load(features, device)
            self._loaded[features, device] = encoder
        return self._loaded[features, device]

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """A worker gets an empty pool, and loads its own."""
        return EncoderPool, ()


def _find_again(identity: EncoderIdentity, address: str | None, digests: FileDigests) -> Encoder:
    # A worker reads the driver's download of a hub model if it can see that folder, and otherwise makes its own.
    is_unseen_download = address is not None and Path(address).name == identity.revision and not Path(address).is_dir()
    if address is not None and not is_unseen_download:
        return find_encoder(identity.modality, address, digests)

    # This name was read from a file, so it may lead to weights but never to code.
    if own_encoder_address(identity.model) is not None and identity.revision is None:
        raise PipelineError(f"The encoder {identity.model} is code, which is run only if you name it yourself.")
    checkpoint = find_checkpoint(identity.model, revision=identity.revision, digest=digests.digest)
    return BUILT_IN[identity.modality](checkpoint)
