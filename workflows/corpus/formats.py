"""Find the corpus formats, which are the modules that export a `FORMAT`, and choose the one that reads a text."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from pkgutil import walk_packages

from features.language import plain
from storage import formats
from storage.errors import unknown
from storage.formats.decoding import check_encoding
from storage.formats.format import Format
from storage.formats.textfile import Expected

_MODULES = [
    import_module(module.name)
    for package in (formats, plain)
    for module in walk_packages(package.__path__, f"{package.__name__}.")
]
FORMATS: list[Format] = sorted((each.FORMAT for each in _MODULES if hasattr(each, "FORMAT")), key=lambda x: x.rank)
NAME_THE_FORMAT = f"Say what it is with --format: {', '.join(sorted(format.name for format in FORMATS))}."


@dataclass(frozen=True)
class Reading:
    """What is known of the files beforehand: a `format` or one of its extensions, and an `encoding`.

    With `expected`, a text file in no known format is taken for a recipe or a dialogue.
    """

    format: str | None = None
    encoding: str | None = None
    expected: Expected | None = None

    def __post_init__(self) -> None:
        if self.format is not None and not self.formats:
            raise unknown("format", self.format, (each.name for each in FORMATS))
        if self.encoding is not None:
            check_encoding(self.encoding)

    @cached_property
    def formats(self) -> Sequence[Format]:
        if self.format is None:
            return FORMATS
        name = self.format.lower().lstrip(".")
        return [each for each in FORMATS if name == each.name or f".{name}" in each.extensions]

    def choose(
        self, start: str, stem: str, extension: str, *, alone: bool, is_paperwork: bool = False
    ) -> Format | None:
        """By the start of a text. One that is not `alone` was found in a folder, where it has to be more convincing."""
        possible = [x for x in self.formats if alone or not x.vague or (not is_paperwork and extension in x.extensions)]
        for each in possible:
            is_own = extension in each.extensions and (each.owns_extension or not each.recognises)
            if is_own or (each.recognises and each.recognises(start)):
                return each
        if self.format is not None:
            fits = extension in ("", ".txt", *(x for each in self.formats for x in each.extensions))
            return self.formats[-1] if "\0" not in start and (alone or (fits and not is_paperwork)) else None
        if alone or (self.expected == "document" and not is_paperwork and extension == ".txt"):
            guessing = (each for each in possible if extension in ("", ".text", *each.extensions))
            return next((each for each in guessing if each.guesses and each.guesses(start, stem, self.expected)), None)
        return None
