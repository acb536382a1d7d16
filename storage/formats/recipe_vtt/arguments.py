"""A step's argument line: `text (id)` or `text (id||antecedent,antecedent||relation)`, parted by commas.

An id may end in `@2`, for the second place where the text occurs, and each antecedent may have a relation of its own.
"""

import re
from dataclasses import dataclass

from storage.document import Relation
from storage.formats.textfile import TextFile

RELATIONS: dict[str, Relation] = {"ID": "coreference", "NI": "near-identity", "BR": "bridging"}
CODE = re.compile(r"Q?((ID|NI|BR)\d?)")

# A label starts like an id or holds a bar, so `tomatoes (ripe) (E1)` keeps its own brackets.
_LABEL = re.compile(
    r"\(\s*((?:[A-Z]{0,2}E\d*|[A-Z]|e\d+)\s*(?:@\s*\d+\s*)?(?:,[^()|]*)?(?=\)|$)|[^()|]*\|[^()]*?(?=\)|$))(\)?)"
)
_CLEAN_LABEL = re.compile(r"E\d+(@\d{1,4})?(\|\|\w+(,\w+)*\|\|\w+(?P<more_codes>,[\w,]+)?)?")


@dataclass(frozen=True)
class Argument:
    """`codes` has one relation for all the antecedents, or one for each."""

    line: int
    role: str
    text: str
    id: str | None = None
    antecedents: tuple[str, ...] = ()
    codes: tuple[str, ...] = ()
    occurrence: int | None = None

    @property
    def is_null(self) -> bool:
        return self.text.upper() == "NULL"


def parse_arguments(file: TextFile, line: int, role: str, listing: str) -> list[Argument]:
    arguments, position = [], 0
    head, *details = (part.strip() for part in role.split(","))
    role = ", ".join([head.upper(), *details])
    for match in _LABEL.finditer(listing):
        text, label = listing[position : match.start()].strip(", \t"), "".join(match[1].upper().split())
        position = match.end()
        name, *link = re.split(r"\|+", label)
        antecedents = tuple(filter(None, (each.strip("_.") for each in link[0].split(",")))) if link else ()
        codes = tuple(link[1].split(",")) if len(link) > 1 else ()
        one_each = len(codes) == len(antecedents) and all(map(CODE.fullmatch, codes))
        clean = _CLEAN_LABEL.fullmatch(label)
        if not match[2] or not clean or (clean["more_codes"] and not one_each):
            file.fault(line, f"the label '{match[0]}' is not (id) or (id||antecedents||relation)")
        name, _, which = name.split(",")[0].partition("@")
        occurrence = int(which) if re.fullmatch(r"\d{1,4}", which) else None
        codes = codes if one_each else codes[:1]
        arguments.append(Argument(line, role, text, name or None, antecedents, codes, occurrence))
    for text in filter(None, map(str.strip, listing[position:].split(","))):
        file.fault(line, f"'{text}' has no id")
        arguments.append(Argument(line, role, text))
    return arguments
