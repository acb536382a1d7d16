"""A checkpoint's own way from a picture to the model's input, read from its files as its library reads them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from features.checkpoints import Checkpoint
from features.geometry import Geometry
from features.model_files import PREPROCESSOR, PROCESSOR
from storage.errors import PipelineError

_IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_CLIP = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)
_PILLOW_FILTERS = {0: "nearest", 1: "lanczos", 2: "bilinear", 3: "bicubic"}

# What each kind of transformers processor assumes for a key that its file leaves out.
_SQUASHING = {"size": 224, "default_to_square": True, "resample": 2, "image_mean": 0.5, "image_std": 0.5}
_CROPPING = {"size": 224, "default_to_square": False, "resample": 3, "image_mean": _CLIP[0], "image_std": _CLIP[1]}
_CROPPING |= {"do_center_crop": True, "crop_size": 224}
_PROCESSORS: dict[str, dict[str, Any]] = {
    "ViT": _SQUASHING,
    "DeiT": {**_SQUASHING, "size": 256, "resample": 3, "do_center_crop": True, "crop_size": 224},
    "Bit": _CROPPING,
    "CLIP": _CROPPING,
}


@dataclass(frozen=True, kw_only=True)
class Preprocessing:
    """After the geometry, a byte of each channel becomes (byte * scale - mean) / std."""

    geometry: Geometry
    scale: float = 1 / 255
    mean: tuple[float, ...]
    std: tuple[float, ...]


def transformers_preprocessing(checkpoint: Checkpoint, *, usual_processor: str) -> Preprocessing:
    saved = checkpoint.settings(PROCESSOR).get("image_processor") or checkpoint.settings(PREPROCESSOR)
    if not saved:
        raise PipelineError(f"Model '{checkpoint.name}' has no {PREPROCESSOR}. Save its image processor beside it.")
    name = saved.get("image_processor_type") or saved.get("feature_extractor_type") or usual_processor
    defaults = next((defaults for prefix, defaults in _PROCESSORS.items() if name.startswith(prefix)), None)
    if defaults is None:
        raise _unsupported(checkpoint, f"a {name}")
    settings = defaults | {key: value for key, value in saved.items() if value is not None}
    size = settings["size"]
    if not settings.get("do_resize", True):
        raise _unsupported(checkpoint, "no resizing")
    if isinstance(size, Mapping):
        size = {key: value for key, value in size.items() if value is not None}
        if size.keys() not in ({"shortest_edge"}, {"height", "width"}):
            raise _unsupported(checkpoint, f"the size {size}")
        resize = size.get("shortest_edge") or _pair(size)
    else:
        resize = size if isinstance(size, int) and not settings["default_to_square"] else _pair(size)
    crop = _pair(settings["crop_size"]) if settings.get("do_center_crop") else None
    normalises = settings.get("do_normalize", True)
    return Preprocessing(
        geometry=_geometry(checkpoint, resize, crop, _PILLOW_FILTERS.get(settings["resample"], settings["resample"])),
        scale=settings.get("rescale_factor", 1 / 255) if settings.get("do_rescale", True) else 1.0,
        mean=_channels(settings["image_mean"] if normalises else 0),
        std=_channels(settings["image_std"] if normalises else 1),
    )


def timm_preprocessing(checkpoint: Checkpoint) -> Preprocessing:
    settings = checkpoint.settings()["pretrained_cfg"]
    channels, height, width = settings.get("input_size", (3, 224, 224))
    mode = settings.get("crop_mode", "center")
    if channels != 3 or mode not in ("center", "squash") or (mode == "center" and height != width):
        raise _unsupported(checkpoint, f"crop mode '{mode}' on {channels} x {height} x {width}")
    share = settings.get("crop_pct") or 0.875
    scaled = math.floor(height / share), math.floor(width / share)
    resize = scaled if mode == "squash" else scaled[0]
    geometry = _geometry(checkpoint, resize, (height, width), settings.get("interpolation", "bicubic"))
    return Preprocessing(
        geometry=replace(geometry, rounds_margin=True),
        mean=_channels(settings.get("mean", _IMAGENET[0])),
        std=_channels(settings.get("std", _IMAGENET[1])),
    )


def _geometry(
    checkpoint: Checkpoint, resize: tuple[int, int] | int, crop: tuple[int, int] | None, interpolation: Any
) -> Geometry:
    if interpolation not in _PILLOW_FILTERS.values():
        raise _unsupported(checkpoint, f"the resampling filter {interpolation}")
    height, width = _pair(resize)
    if (crop is None and isinstance(resize, int)) or (crop and (crop[0] > height or crop[1] > width)):
        raise _unsupported(checkpoint, "padding or a size that varies")
    return Geometry(resize=resize, crop=crop, interpolation=interpolation)


def _pair(size: Any) -> tuple[int, int]:
    if isinstance(size, Mapping):
        size = size["height"], size["width"]
    height, width = (size, size) if isinstance(size, int) else size
    return int(height), int(width)


def _channels(value: Any) -> tuple[float, ...]:
    red, green, blue = [value] * 3 if isinstance(value, int | float) else value
    return float(red), float(green), float(blue)


def _unsupported(checkpoint: Checkpoint, what: str) -> PipelineError:
    return PipelineError(
        f"Model '{checkpoint.name}' prepares its pictures with {what}, which is not supported. "
        "Choose a model that resizes, and perhaps crops the centre, to a fixed size."
    )
