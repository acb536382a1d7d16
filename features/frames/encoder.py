"""The built-in vision encoder: a transformers or timm checkpoint. What it computes is told from its files alone."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from features.checkpoints import Checkpoint
from features.encoder import Encoder, as_stored
from features.frames.preprocessing import Preprocessing, timm_preprocessing, transformers_preprocessing
from features.model_files import WEIGHTS
from storage.cache.identity import EncoderIdentity, FeatureSet
from storage.digests import digest_json
from storage.errors import PipelineError

DEFAULT_VISION_MODEL = "google/vit-base-patch16-224"

# Raise this with any change to the numbers.
_VERSION = 1

_FAMILIES = {
    "vit": "ViT",
    "deit": "DeiT",
    "dinov2": "Bit",
    "dinov2_with_registers": "Bit",
    "clip": "CLIP",
    "clip_vision_model": "CLIP",
}
"""The model types of transformers that have a CLS token, each with its processor unless its files name another."""

_CPU_CALL_FRAMES = 5
_GPU_CALL_FRAMES = 128
"""Two of the GPU's batches, so that the second travels while the first is computed."""


class VisionEncoder(Encoder):
    """A frame's vector is the CLS token after the final norm, or what a timm model gives its classifier.

    Threads may share a loaded encoder.
    """

    modality = "visual"

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint
        self.address = str(checkpoint.folder)
        self.files = checkpoint.files
        self.preprocessing = _read_preprocessing(checkpoint)
        self.geometry = self.preprocessing.geometry
        self.identity = _identify(checkpoint, self.preprocessing)
        self.width = self.identity.width
        self.depth = self.identity.depth

    def load(self, features: FeatureSet, device: str) -> None:
        from features.frames.inference import VisionInference

        self._inference = VisionInference(self.checkpoint, self.preprocessing, features, device)

    def encode(self, frames: Sequence[NDArray[np.uint8]], /) -> NDArray[np.float32]:
        return self._inference.encode(frames)

    def batch_frames(self, device: str) -> int:
        return _CPU_CALL_FRAMES if device == "cpu" else _GPU_CALL_FRAMES


def _read_preprocessing(checkpoint: Checkpoint) -> Preprocessing:
    family = checkpoint.settings().get("model_type")
    if not checkpoint.is_timm and family not in _FAMILIES:
        raise PipelineError(
            f"Model '{checkpoint.name}' is of type '{family}', not a ViT, DeiT, DINOv2, CLIP or timm model. "
            f"Choose one like {DEFAULT_VISION_MODEL}."
        )
    try:
        if checkpoint.is_timm:
            return timm_preprocessing(checkpoint)
        return transformers_preprocessing(checkpoint, usual_processor=_FAMILIES[str(family)])
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise PipelineError(
            f"Model '{checkpoint.name}' has preprocessing settings that cannot be read ({error!r}). Save it again."
        ) from error


def _identify(checkpoint: Checkpoint, preprocessing: Preprocessing) -> EncoderIdentity:
    config = checkpoint.settings()
    if checkpoint.is_timm:
        config = {key: config.get(key) for key in ("architecture", "global_pool", "model_args")}
        width = _timm_width(checkpoint)
        depth = 0  # timm's files do not count layers.
        pooling = "pre-logits"
    else:
        config = config.get("vision_config", config)
        # CLIP's files leave out what equals the default, which is the base size in every family.
        width = config.get("hidden_size", 768)
        depth = config.get("num_hidden_layers", 12)
        pooling = "cls"
    settings = {
        "weights": checkpoint.weights_digest,
        "config": digest_json(config),
        "preprocessing": asdict(preprocessing),
        "pooling": pooling,
        "sampling": {},  # Extraction fills this in, with `with_sampling`.
        "version": _VERSION,
    }
    return EncoderIdentity(
        modality="visual",
        width=width,
        depth=depth,
        settings=as_stored(settings),
        model=checkpoint.name,
        revision=checkpoint.revision,
    )


def _timm_width(checkpoint: Checkpoint) -> int:
    """What the classifier reads, which is wider than `num_features` where the head has a hidden layer."""
    config = checkpoint.settings()
    classifier = config["pretrained_cfg"].get("classifier")
    if isinstance(classifier, list):
        classifier = classifier[0]
    try:
        with safe_open(checkpoint.folder / WEIGHTS, "numpy") as file:
            if f"{classifier}.weight" not in file.offset_keys():
                return int(config["num_features"])
            return int(file.get_slice(f"{classifier}.weight").get_shape()[1])  # of [classes, width]
    except (SafetensorError, OSError, LookupError) as error:
        raise PipelineError(
            f"Model '{checkpoint.name}' cannot be read ({error!r}). Download or save it again."
        ) from error
