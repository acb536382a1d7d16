"""A step's argument line: `text (id)` or `text (id||antecedent,antecedent||relation)`, parted by commas."""

import re
from dataclasses import dataclass

from storage.corpus.textfile import TextFile

# A label starts like an id or holds a bar, so `tomatoes (ripe) (E1)` keeps its own brackets.
_LABEL = re.compile(r"\(\s*((?:[A-Z]{0,2}E\d*|[A-Z]|e\d+)\s*(?:,[^()|]*)?(?=\)|$)|[^()|]*\|[^()]*?(?=\)|$))(\)?)")
_CLEAN_LABEL = re.compile(r"E\d+(\|\|\w+(,\w+)*\|\|\w+)?")


@dataclass(frozen=True)
class Argument:
    line: int
    role: str
    text: str
    id: str | None = None
    antecedents: tuple[str, ...] = ()
    code: str = ""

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
        if not match[2] or not _CLEAN_LABEL.fullmatch(label):
            file.fault(line, f"the label '{match[0]}' is not (id) or (id||antecedents||relation)")
        name, *link = re.split(r"\|+", label)
        antecedents = tuple(filter(None, (each.strip("_.") for each in link[0].split(",")))) if link else ()
        code = link[1].split(",")[0] if len(link) > 1 else ""
        arguments.append(Argument(line, role, text, name.split(",")[0] or None, antecedents, code))
    for text in filter(None, map(str.strip, listing[position:].split(","))):
        file.fault(line, f"'{text}' has no id")
        arguments.append(Argument(line, role, text))
    return arguments
