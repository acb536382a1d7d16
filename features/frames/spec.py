"""What a vision encoder computes, told from its files alone."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from features.backbones import Backbone, Network
from features.checkpoints import Checkpoint, resolve
from features.frames.preprocessing import Preprocessing, timm_preprocessing, transformers_preprocessing
from features.model_files import WEIGHTS
from storage.cache.identity import EncoderIdentity, FeatureSet
from storage.digests import digest_json
from storage.errors import PipelineError

DEFAULT_VISION_MODEL = "google/vit-base-patch16-224"

# Raise this with any change to the numbers.
_VERSION = 1
# The transformers model types that have a CLS token, each with the processor that it has unless its files name another.
_FAMILIES = {
    "vit": "ViT",
    "deit": "DeiT",
    "dinov2": "Bit",
    "dinov2_with_registers": "Bit",
    "clip": "CLIP",
    "clip_vision_model": "CLIP",
}


def find(model: str | Path, revision: str | None, digest: Callable[[Path], str]) -> Backbone:
    checkpoint = resolve(model, revision=revision, digest=digest)
    load, size = partial(_load, checkpoint), checkpoint.size_bytes
    return Backbone(encoder=describe_vision(checkpoint, {}), load=load, folder=checkpoint.folder, weights_bytes=size)


def _load(checkpoint: Checkpoint, features: FeatureSet, device: str) -> Network:
    from features.frames.encoder import VisionEncoder

    return VisionEncoder(checkpoint, precision=features.precision, device=device)


def is_timm(checkpoint: Checkpoint) -> bool:
    return "pretrained_cfg" in checkpoint.settings()


def read_preprocessing(checkpoint: Checkpoint) -> Preprocessing:
    family = checkpoint.settings().get("model_type")
    if not is_timm(checkpoint) and family not in _FAMILIES:
        raise PipelineError(
            f"Model '{checkpoint.name}' is of type '{family}', not a ViT, DeiT, DINOv2, CLIP or timm model. "
            f"Choose one like {DEFAULT_VISION_MODEL}."
        )
    try:
        if is_timm(checkpoint):
            return timm_preprocessing(checkpoint)
        return transformers_preprocessing(checkpoint, usual_processor=_FAMILIES[str(family)])
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise PipelineError(
            f"Model '{checkpoint.name}' has preprocessing settings that cannot be read ({error!r}). Save it again."
        ) from error


def describe_vision(checkpoint: Checkpoint, sampling: Mapping[str, Any]) -> EncoderIdentity:
    preprocessing = read_preprocessing(checkpoint)
    config = checkpoint.settings()
    if is_timm(checkpoint):
        width, depth, pooling = _timm_width(checkpoint), 0, "pre-logits"  # timm's files do not count layers
        config = {key: config.get(key) for key in ("architecture", "global_pool", "model_args")}
    else:
        config = config.get("vision_config", config)
        # CLIP's files leave out what equals the default, which is the base size in every family.
        width, depth, pooling = config.get("hidden_size", 768), config.get("num_hidden_layers", 12), "cls"
    settings = {
        "weights": checkpoint.weights_digest,
        "config": digest_json(config),
        "preprocessing": asdict(preprocessing),
        "pooling": pooling,
        "sampling": dict(sampling),
        "version": _VERSION,
    }
    return EncoderIdentity(
        modality="visual",
        width=width,
        depth=depth,
        settings=json.loads(json.dumps(settings)),  # lists for tuples, so that it equals itself read back from disk
        model=checkpoint.name,
        revision=checkpoint.revision,
    )


def _timm_width(checkpoint: Checkpoint) -> int:
    """What the classifier reads, which is wider than `num_features` where the head has a hidden layer."""
    from safetensors import SafetensorError, safe_open

    config = checkpoint.settings()
    classifier = config["pretrained_cfg"].get("classifier")
    name = f"{classifier[0] if isinstance(classifier, list) else classifier}.weight"
    try:
        with safe_open(checkpoint.folder / WEIGHTS, "numpy") as file:
            return int(file.get_slice(name).get_shape()[1] if name in file.offset_keys() else config["num_features"])
    except (SafetensorError, OSError, LookupError) as error:
        raise PipelineError(
            f"Model '{checkpoint.name}' cannot be read ({error!r}). Download or save it again."
        ) from error
