"""Read a TOML file into a frozen record, refusing every key that the record does not have."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from storage.corpus.decoding import read_text
from storage.errors import PipelineError, unknown

Text = Annotated[str, Field(min_length=1)]
Paths = Annotated[list[Text], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
"""One path, or a list of them."""

_ALSO_A_KEY = re.compile(r"--(text-features|visual-features|missing-video|exclude|dev)\b")


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(str(unknown("key", key, cls.model_fields)))
        return values


T = TypeVar("T", bound=Table)


def read_settings(path: Path, kind: type[T]) -> T:
    if not path.is_file():
        raise PipelineError(f"{path} is not a file. Give the path of a .toml file.")
    text = read_text(path)
    with blaming(path):
        try:
            return validate(kind, tomllib.loads(text))
        except tomllib.TOMLDecodeError as error:
            raise PipelineError(f"{error}. Correct the TOML there.") from None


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
    """A path in a file is relative to the file's folder."""
    return folder / Path(path).expanduser()
