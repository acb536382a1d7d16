"""Read a TOML file into a frozen record, refusing every key that the record does not have."""

import os
import re
import tomllib
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from storage.errors import PipelineError, unknown
from storage.formats import limits
from storage.formats.decoding import read_text
from storage.urls import is_url
from workflows.ablate.keywords import in_lower_case

Text = Annotated[str, Field(min_length=1)]
Paths = Annotated[list[Text], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
"""One path, or a list of them."""

_ALSO_A_KEY = re.compile(r"--(text-features|visual-features|missing-video|exclude|dev)\b")
_SLIPS = {
    r"[“”‘’]": "Use straight quotes",
    r'"[^"]*\\': "Write a path with / or in single quotes",
    r"\b(True|False|TRUE|FALSE)\b": "Write true and false in lower case",
}


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        values = in_lower_case(values)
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


def _advice(text: str, error: str) -> str:
    number = re.search(r"at line (\d+)", error)
    line = text.split("\n")[int(number[1]) - 1] if number else ""
    return next((advice for slip, advice in _SLIPS.items() if re.search(slip, line)), "Correct the TOML there")


def validate(kind: type[T], values: dict[str, Any]) -> T:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        place = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in problem["loc"])[1:]
        if problem["type"] == "value_error":
            message = f"{place}{': ' if place else ''}{problem['ctx']['error']}"
        elif problem["type"] == "missing":
            message = f"The key {place} is missing. Add it."
        else:
            reason = "it should be a table" if problem["type"] in ("model_type", "dict_type") else problem["msg"]
            message = f"{place} cannot be {problem['input']!r}: {reason}."
        raise PipelineError(message) from None


@contextmanager
def blaming(place: object) -> Iterator[None]:
    """Start the message of any error in the block with where it arose, and let its advice name keys, not options."""
    try:
        yield
    except PipelineError as error:
        message = _ALSO_A_KEY.sub(lambda option: f"`{option[1].replace('-', '_')}`", str(error))
        raise PipelineError(f"{place}: {message}") from None


def locate(path: str, folder: Path) -> Path:
    """A path in a file is relative to the file's folder. Its accents were composed, which a Mac's names may not be."""
    if is_url(path):
        raise PipelineError(f"Only the cache can be at an address such as {path.partition(':')[0]}://. Give a path.")
    place = folder
    for part in Path(os.path.expanduser(path)).parts:  # noqa: PTH111 - Path's raises for a `~` that names no user
        spellings = (place / part, place / unicodedata.normalize("NFD", part))
        place = next(filter(os.path.exists, spellings), spellings[0])
    return place


def locate_cache(place: str, folder: Path) -> str | Path:
    return place if is_url(place) else locate(place, folder)


def locate_model(model: str, folder: Path) -> str:
    """A folder if there is one, and else a hub name."""
    return str(locate(model, folder)) if model.startswith(".") or locate(model, folder).is_dir() else model
