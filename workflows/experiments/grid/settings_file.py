"""Read a TOML file into a frozen record, refusing every key that the record does not have.

The letter case of keys and keywords does not matter. Names and paths are the user's, and keep theirs.
"""

import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from heads.presets import PRESETS, Preset
from storage.errors import PipelineError, unknown
from storage.formats import limits
from storage.formats.decoding import read_text
from workflows.saved_models import BUNDLED_NAMES

Text = Annotated[str, Field(min_length=1)]
Paths = Annotated[list[Text], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
"""One path, or a list of them."""

_KEYS_OF_KEYWORDS = ("missing_video", "control", "objective", "device", "precision", "decoder", "sampling")
_KEYS_OF_SETTINGS = ("settings", "axes", "baseline")
_KEYWORDS_AMONG_NAMES = {
    "visual_features": ("none",),
    "vision_model": ("none",),
    "init": ("none", *BUNDLED_NAMES),
    "preset": tuple(PRESETS),
}

_OPTION_THAT_IS_A_KEY = re.compile(r"--(text-features|visual-features|missing-video|exclude|dev|init)\b")
_ADVICE_BY_SLIP = {
    r"[“”‘’]": "Use straight quotes",
    r'"[^"]*\\': "Write a path with / or in single quotes",
    r"\b(True|False|TRUE|FALSE)\b": "Write true and false in lower case",
}


class Table(BaseModel):
    """A table of a TOML file, whose fields are its keys."""

    model_config = ConfigDict(frozen=True, strict=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        values = _in_lower_case(values)
        for key in values:
            if key not in cls.model_fields:
                raise ValueError(str(unknown("key", key, cls.model_fields)))
        return values


T = TypeVar("T", bound=Table)


def read_settings(path: Path, kind: type[T]) -> T:
    if not path.is_file():
        raise PipelineError(f"{path} is not a file. Give the path of a .toml file.")
    if path.stat().st_size > limits.SETTINGS_BYTES:
        raise PipelineError(f"{path} is over {limits.SETTINGS_BYTES >> 20} MiB. Give the path of a .toml file.")
    text = read_text(path)
    with blaming(path):
        try:
            return validate(kind, tomllib.loads(text))
        except tomllib.TOMLDecodeError as error:
            raise PipelineError(f"{error}. {_advice(text, str(error))}.") from None


def validate(kind: type[T], values: dict[str, Any]) -> T:
    """The first problem is told in the words of the file."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
    steps = [f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in problem["loc"]]
    place = "".join(steps).removeprefix(".")
    if problem["type"] == "value_error":
        cause = str(problem["ctx"]["error"])
        raise PipelineError(f"{place}: {cause}" if place else cause)
    if problem["type"] == "missing":
        raise PipelineError(f"The key {place} is missing. Add it.")
    reason = "it should be a table" if problem["type"] in ("model_type", "dict_type") else problem["msg"]
    raise PipelineError(f"{place} cannot be {problem['input']!r}: {reason}.")


@contextmanager
def blaming(place: object) -> Iterator[None]:
    """Start the message of any error in the block with where it arose, and let its advice name keys, not options."""
    try:
        yield
    except PipelineError as error:
        message = _OPTION_THAT_IS_A_KEY.sub(lambda option: f"`{option[1].replace('-', '_')}`", str(error))
        raise PipelineError(f"{place}: {message}") from None


def setting_names(presets: Collection[Preset]) -> set[str]:
    return {name for preset in presets for name in type(preset.defaults).model_fields}


def _advice(text: str, error: str) -> str:
    """What to do about a file that is no TOML, judged by the line that the parser names."""
    number = re.search(r"at line (\d+)", error)
    line = text.split("\n")[int(number[1]) - 1] if number else ""
    for slip, advice in _ADVICE_BY_SLIP.items():
        if re.search(slip, line):
            return advice
    return "Correct the TOML there"


def _in_lower_case(table: Mapping[str, Any], settings: Collection[str] = ()) -> dict[str, Any]:
    """With its keys and keywords in lower case. In a table of `settings`, their values are keywords too."""
    lowered: dict[str, Any] = {}
    for written, value in table.items():
        key = written.lower()
        if key in lowered:
            raise ValueError(f"The key '{key}' is there twice, in different letter case. Keep one.")
        if key in _KEYS_OF_SETTINGS and isinstance(value, dict):
            lowered[key] = _in_lower_case(value, setting_names(PRESETS.values()))
        elif key in _KEYS_OF_KEYWORDS or key in settings:
            lowered[key] = _lower(value)
        else:
            lowered[key] = _lower(value, only=_KEYWORDS_AMONG_NAMES.get(key, ()))
    return lowered


def _lower(value: Any, only: Collection[str] | None = None) -> Any:
    if isinstance(value, list):
        return [_lower(item, only) for item in value]
    if isinstance(value, str) and (only is None or value.lower() in only):
        return value.lower()
    return value
