"""A step's argument line: `text (id)` or `text (id||antecedent,antecedent||relation)`, parted by commas.

An id may end in `@2`, for the second place where the text occurs, and each antecedent may have a relation of its own.

Finding It (Huang et al., 2018) has `text (3)` instead: the number of the step that made the argument, or -1.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from storage.formats.textfile import TextFile

RELATIONS: dict[str, str] = {"ID": "coreference", "NI": "near-identity", "BR": "bridging"}
CODE = re.compile(r"Q?(?P<relation>ID|NI|BR)\d?")
REFERENCE = "reference"
"""The relation of a link that only names its step."""

_STEP_NUMBER = re.compile(r"\(\s*(?:(?P<step>\d{1,9})|[-−]1|(?P<unannotated>None))\s*\)(?=\s*(?:,|$))")
# A label starts like an id or holds a bar, so `tomatoes (ripe) (E1)` keeps its own brackets.
_LABEL = re.compile(
    r"\(\s*(?P<label>"
    r"(?:[A-Z]{0,2}E\d*|[A-Z]|e\d+)\s*(?:@\s*\d+\s*)?(?:,[^()|]*)?(?=\)|$)"  # an id, however it is mistyped
    r"|[^()|]*\|[^()]*?(?=\)|$)"
    r")(?P<closed>\)?)"
)
_CLEAN_LABEL = re.compile(r"E\d+(@\d{1,4})?(\|\|\w+(,\w+)*\|\|\w+(?P<more_codes>,[\w,]+)?)?")


@dataclass(frozen=True)
class Argument:
    """`codes` has one relation for all the antecedents, or one for each. `step` is the id of one that made it."""

    line: int
    role: str
    text: str
    id: str | None = None
    antecedents: tuple[str, ...] = ()
    codes: tuple[str, ...] = ()
    occurrence: int | None = None
    step: str | None = None

    @property
    def is_null(self) -> bool:
        return self.text.upper() == "NULL"


def has_step_numbers(listings: Iterable[str]) -> bool:
    """Whether a file's arguments mostly end in numbers of steps. Among ids, `eggs (2)` is a text that lacks one."""
    lead = 0
    for listing in listings:
        if _LABEL.search(listing):
            lead -= 1
        elif _STEP_NUMBER.search(listing):
            lead += 1
    return lead > 0


def parse_numbered_arguments(file: TextFile, line: int, role: str, listing: str) -> list[Argument]:
    """As `parse_arguments`, where they end in numbers of steps. One without text is a null."""
    role = _tidy_role(role)
    arguments = []
    position = 0
    for match in _STEP_NUMBER.finditer(listing):
        text = listing[position : match.start()].strip(", \t") or "NULL"
        if match["unannotated"]:
            file.fault(line, f"'{text}' has None for the number of its step, so it has no link")
        arguments.append(Argument(line, role, text, step=match["step"] and f"S{match['step']}"))
        position = match.end()
    for text in filter(None, map(str.strip, listing[position:].split(","))):
        file.fault(line, f"'{text}' has no number of a step, so it has no link")
        arguments.append(Argument(line, role, text))
    return arguments


def parse_arguments(file: TextFile, line: int, role: str, listing: str) -> list[Argument]:
    """The arguments that are listed after a role such as `[POBJ, in]`."""
    role = _tidy_role(role)
    arguments = []
    position = 0
    for match in _LABEL.finditer(listing):
        text = listing[position : match.start()].strip(", \t")
        arguments.append(_labelled(file, line, role, text, match))
        position = match.end()
    for text in filter(None, map(str.strip, listing[position:].split(","))):
        file.fault(line, f"'{text}' has no id")
        arguments.append(Argument(line, role, text))
    return arguments


def _tidy_role(role: str) -> str:
    head, *details = (part.strip() for part in role.split(","))
    return ", ".join([head.upper(), *details])


def _labelled(file: TextFile, line: int, role: str, text: str, match: re.Match[str]) -> Argument:
    label = "".join(match["label"].upper().split())
    fields = re.split(r"\|+", label)
    id, _, which = fields[0].split(",")[0].partition("@")
    listed = fields[1].split(",") if len(fields) > 1 else []
    antecedents = tuple(name.strip("_.") for name in listed if name.strip("_."))
    codes = tuple(fields[2].split(",")) if len(fields) > 2 else ()
    has_code_for_each = len(codes) == len(antecedents) and all(map(CODE.fullmatch, codes))
    clean = _CLEAN_LABEL.fullmatch(label)
    if not match["closed"] or not clean or (clean["more_codes"] and not has_code_for_each):
        file.fault(line, f"the label '{match[0]}' is not (id) or (id||antecedents||relation)")
    occurrence = int(which) if re.fullmatch(r"\d{1,4}", which) else None
    return Argument(line, role, text, id or None, antecedents, codes if has_code_for_each else codes[:1], occurrence)
