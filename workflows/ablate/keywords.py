"""The letter case of a settings file's keywords does not matter. Names and paths are the user's, and keep theirs."""

from collections.abc import Mapping
from typing import Any

from heads.presets import PRESETS

_KEYWORD_VALUES = ("missing_video", "objective", "device", "precision", "decoder", "sampling")
_TABLES_OF_SETTINGS = ("settings", "axes", "baseline")
_OUR_SETTINGS = {key for preset in PRESETS.values() for key in type(preset.defaults).model_fields}
_ONLY = {"visual_features": ("none",), "vision_model": ("none",), "preset": tuple(PRESETS)}


def in_lower_case(table: Mapping[str, Any], *, of_settings: bool = False) -> dict[str, Any]:
    lowered: dict[str, Any] = {}
    for written, value in table.items():
        key = written.lower()
        if key in lowered:
            raise ValueError(f"The key '{key}' is there twice, in different letter case. Keep one.")
        if key in _TABLES_OF_SETTINGS and isinstance(value, dict):
            lowered[key] = in_lower_case(value, of_settings=True)
        elif key in _KEYWORD_VALUES or (of_settings and key in _OUR_SETTINGS):
            lowered[key] = _lowered(value)
        else:
            lowered[key] = _lowered(value, only=_ONLY.get(key, ()))
    return lowered


def _lowered(value: Any, only: tuple[str, ...] | None = None) -> Any:
    if isinstance(value, list):
        return [_lowered(each, only) for each in value]
    return value.lower() if isinstance(value, str) and (only is None or value.lower() in only) else value
