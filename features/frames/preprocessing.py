"""A checkpoint's own way from a picture to the model's input, read from its files as its library reads them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from features.checkpoints import Checkpoint
from features.geometry import Geometry
from features.model_files import PREPROCESSOR, PROCESSOR
from storage.errors import PipelineError

_IMAGENET_MEAN = (0.485, 0.456, 0.406)
_IMAGENET_STD = (0.229, 0.224, 0.225)
_PILLOW_FILTERS = {0: "nearest", 1: "lanczos", 2: "bilinear", 3: "bicubic"}

_SQUASHING = {"size": 224, "default_to_square": True, "resample": 2, "image_mean": 0.5, "image_std": 0.5}
_CROPPING = {
    "size": 224,
    "default_to_square": False,
    "resample": 3,
    "do_center_crop": True,
    "crop_size": 224,
    "image_mean": (0.48145466, 0.4578275, 0.40821073),
    "image_std": (0.26862954, 0.26130258, 0.27577711),
}
_PROCESSORS: dict[str, dict[str, Any]] = {
    "ViT": _SQUASHING,
    "DeiT": {**_SQUASHING, "size": 256, "resample": 3, "do_center_crop": True, "crop_size": 224},
    "Bit": _CROPPING,
    "CLIP": _CROPPING,
}
"""What a transformers processor, by the start of its name, assumes for a key that its file leaves out."""


@dataclass(frozen=True, kw_only=True)
class Preprocessing:
    """After the geometry, a byte of each channel becomes (byte * scale - mean) / std."""

    geometry: Geometry
    scale: float = 1 / 255
    mean: tuple[float, ...]
    std: tuple[float, ...]


def transformers_preprocessing(checkpoint: Checkpoint, *, usual_processor: str) -> Preprocessing:
    """`usual_processor` counts if the files name none."""
    settings = _processor_settings(checkpoint, usual_processor)
    if not settings.get("do_resize", True):
        raise _unsupported(checkpoint, "no resizing")
    resize = _processor_size(checkpoint, settings)
    crop = _pair(settings["crop_size"]) if settings.get("do_center_crop") else None
    interpolation = _PILLOW_FILTERS.get(settings["resample"], settings["resample"])
    rescales = settings.get("do_rescale", True)
    normalises = settings.get("do_normalize", True)
    return Preprocessing(
        geometry=_geometry(checkpoint, resize, crop, interpolation),
        scale=settings.get("rescale_factor", 1 / 255) if rescales else 1.0,
        mean=_channels(settings["image_mean"] if normalises else 0),
        std=_channels(settings["image_std"] if normalises else 1),
    )


def timm_preprocessing(checkpoint: Checkpoint) -> Preprocessing:
    settings = checkpoint.settings()["pretrained_cfg"]
    channels, height, width = settings.get("input_size", (3, 224, 224))
    mode = settings.get("crop_mode", "center")
    is_supported = mode == "squash" or (mode == "center" and height == width)
    if channels != 3 or not is_supported:
        raise _unsupported(checkpoint, f"crop mode '{mode}' on {channels} x {height} x {width}")
    kept_share = settings.get("crop_pct") or 0.875
    before_crop = math.floor(height / kept_share), math.floor(width / kept_share)
    resize = before_crop if mode == "squash" else before_crop[0]
    geometry = _geometry(checkpoint, resize, (height, width), settings.get("interpolation", "bicubic"))
    return Preprocessing(
        geometry=replace(geometry, rounds_margin=True),
        mean=_channels(settings.get("mean", _IMAGENET_MEAN)),
        std=_channels(settings.get("std", _IMAGENET_STD)),
    )


def _processor_settings(checkpoint: Checkpoint, usual_processor: str) -> dict[str, Any]:
    """The saved settings over the processor's defaults."""
    saved = checkpoint.settings(PROCESSOR).get("image_processor") or checkpoint.settings(PREPROCESSOR)
    if not saved:
        raise PipelineError(f"Model '{checkpoint.name}' has no {PREPROCESSOR}. Save its image processor beside it.")
    name = saved.get("image_processor_type") or saved.get("feature_extractor_type") or usual_processor
    for prefix, defaults in _PROCESSORS.items():
        if name.startswith(prefix):
            return defaults | {key: value for key, value in saved.items() if value is not None}
    raise _unsupported(checkpoint, f"a {name}")


def _processor_size(checkpoint: Checkpoint, settings: Mapping[str, Any]) -> tuple[int, int] | int:
    """As `Geometry.resize`: an exact size, or the length of the shorter side."""
    size = settings["size"]
    if isinstance(size, int) and not settings["default_to_square"]:
        return size
    if not isinstance(size, Mapping):
        return _pair(size)
    given = {key: value for key, value in size.items() if value is not None}
    if given.keys() == {"shortest_edge"}:
        shorter_side: int = given["shortest_edge"]
        return shorter_side
    if given.keys() == {"height", "width"}:
        return _pair(given)
    raise _unsupported(checkpoint, f"the size {given}")


def _geometry(
    checkpoint: Checkpoint, resize: tuple[int, int] | int, crop: tuple[int, int] | None, interpolation: Any
) -> Geometry:
    if interpolation not in _PILLOW_FILTERS.values():
        raise _unsupported(checkpoint, f"the resampling filter {interpolation}")
    height, width = _pair(resize)
    size_varies = crop is None and isinstance(resize, int)
    needs_padding = crop is not None and (crop[0] > height or crop[1] > width)
    if size_varies or needs_padding:
        raise _unsupported(checkpoint, "padding or a size that varies")
    return Geometry(resize=resize, crop=crop, interpolation=interpolation)


def _pair(size: Any) -> tuple[int, int]:
    """(height, width), from a number, a list or a mapping."""
    if isinstance(size, Mapping):
        size = size["height"], size["width"]
    height, width = (size, size) if isinstance(size, int) else size
    return int(height), int(width)


def _channels(value: Any) -> tuple[float, ...]:
    """A value for each colour, from one or three."""
    red, green, blue = [value] * 3 if isinstance(value, int | float) else value
    return float(red), float(green), float(blue)


def _unsupported(checkpoint: Checkpoint, what: str) -> PipelineError:
    return PipelineError(
        f"Model '{checkpoint.name}' prepares its pictures with {what}, which is not supported. "
        "Choose a model that resizes, and perhaps crops the centre, to a fixed size."
    )
