"""The lines of a recipe file, gathered into a cue for each step."""

import re
from dataclasses import dataclass, field

from storage.formats import limits, provenance
from storage.formats.recipe_vtt.arguments import Argument, parse_arguments
from storage.formats.textfile import TextFile
from storage.formats.webvtt import COMMENT, HEADER, parse_time

_FIELD = re.compile(r"(annot|step_id|actid|pred)\s*:\s*(.*)", re.I)
_ARGUMENTS = re.compile(r"\[([^\]]*)\]\s*:?\s*(.*)")


@dataclass
class Cue:
    """`fields` maps `annot`, `step_id` and `pred` to their line and value."""

    line: int
    time: tuple[float, float] | None
    fields: dict[str, tuple[int, str]] = field(default_factory=dict)
    arguments: list[Argument] = field(default_factory=list)

    def value(self, name: str) -> str:
        return self.fields[name][1] if name in self.fields else ""


def parse_cues(file: TextFile) -> list[Cue]:
    cues: list[Cue] = []
    lines = [*file.lines(), (0, "")]
    in_comment = False
    for index, (number, line) in enumerate(lines[:-1]):
        named = _FIELD.fullmatch(line)
        if len(line) > limits.STEP_CHARACTERS and not provenance.is_comment(line):
            raise file.error(number, f"the line has over {limits.STEP_CHARACTERS:,} characters. Split the step.")
        if not line:
            in_comment = False
        elif COMMENT.match(line):
            in_comment = in_comment or not lines[index - 1][1]
        elif "-->" in line and not named:
            in_comment = False
            cues.append(Cue(number, parse_time(file, number, line)))
        elif in_comment:
            continue
        elif named:
            name = named[1].lower().replace("actid", "step_id")
            if not cues or (name == "annot" and name in cues[-1].fields):
                file.fault(number, "the step has no time line")
                cues.append(Cue(number, None))
            if name in cues[-1].fields:
                file.fault(number, f"the step has a second {named[1]} line, which is ignored")
            cues[-1].fields.setdefault(name, (number, named[2]))
        elif cues and (listed := _ARGUMENTS.fullmatch(line)):
            cues[-1].arguments += parse_arguments(file, number, listed[1], listed[2])
        elif not cues:
            if "WEBVTT" in line and not line.startswith("WEBVTT"):
                file.fault(number, "there are stray characters before WEBVTT")
            elif not HEADER.match(line) and "-->" not in lines[index + 1][1]:
                file.skip(number, "outside any cue")
        elif not line.isdigit() and "-->" not in lines[index + 1][1]:  # a cue's name stands above its time line
            file.fault(number, f"the line '{line[:40]}' is not understood, and is ignored")
    return cues
