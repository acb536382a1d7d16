"""Read a recipe file: gather its lines into a cue for each step, and add the steps to a document one by one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from storage.document import Document, Kind, Link, Mention, Sentence
from storage.formats import limits, provenance
from storage.formats.naming import name_of, read_name
from storage.formats.passage import Time
from storage.formats.reader import Reader
from storage.formats.recipe_vtt.arguments import (
    CODE,
    REFERENCE,
    RELATIONS,
    Argument,
    has_step_numbers,
    parse_arguments,
    parse_numbered_arguments,
)
from storage.formats.recipe_vtt.placing import place
from storage.formats.textfile import TextFile
from storage.formats.tokenizer import split_words
from storage.formats.webvtt import COMMENT, HEADER, parse_time
from storage.unlabelled import UNRESOLVED_LINKS

_SIGN = re.compile(r"^[^\S\n]*+annot\s*:", re.I | re.M)
_FIELD = re.compile(r"(?P<name>annot|step_id|actid|pred)\s*:\s*(?P<value>.*)", re.I)
_ARGUMENTS = re.compile(r"\[(?P<role>[^\]]*)\]\s*:?\s*(?P<listing>.*)")


class _Field(NamedTuple):
    line: int
    value: str


@dataclass
class _Cue:
    """Its `fields` are `annot`, which is the step's text, `step_id`, and `pred`, which is the verb."""

    line: int
    time: Time | None
    fields: dict[str, _Field] = field(default_factory=dict)
    arguments: list[Argument] = field(default_factory=list)

    def value(self, name: str) -> str:
        return self.fields[name].value if name in self.fields else ""


class RecipeVttReader(Reader):
    name = "vtt"
    extensions = (".vtt",)
    one_document = True

    def recognises(self, start: str) -> bool:
        return bool(_SIGN.search(start))

    def read(self, file: TextFile) -> Iterator[Document]:
        lines = list(file.lines())
        recipe = _Recipe(file)
        for cue in _cues(file, lines):
            recipe.add_step(cue)
        if not recipe.sentences:
            return
        name = read_name(file, name_of(file.stem))
        document = Document(
            name.id,
            tuple(recipe.words),
            tuple(recipe.sentences),
            tuple(recipe.mentions),
            tuple(recipe.links.values()),
            video=name.video,
            language=name.language,
            meta={UNRESOLVED_LINKS: recipe.unresolved} if recipe.unresolved else {},
        )
        for number, line in lines:
            if provenance.is_comment(line):
                document = provenance.with_comment(document, file, number, line)
        yield document


def _cues(file: TextFile, lines: list[tuple[int, str]]) -> list[_Cue]:
    cues: list[_Cue] = []
    listings = [
        listed["listing"] for _, line in lines if (listed := _ARGUMENTS.fullmatch(line[: limits.STEP_CHARACTERS]))
    ]
    parse = parse_numbered_arguments if has_step_numbers(listings) else parse_arguments
    in_comment = False
    for index, (number, line) in enumerate(lines):
        if len(line) > limits.STEP_CHARACTERS and not provenance.is_comment(line):
            raise file.error(number, f"the line has over {limits.STEP_CHARACTERS:,} characters. Split the step.")
        follows_blank = index == 0 or not lines[index - 1][1]
        names_cue = index + 1 < len(lines) and "-->" in lines[index + 1][1]
        named = _FIELD.fullmatch(line)
        listed = _ARGUMENTS.fullmatch(line)
        if not line:
            in_comment = False
        elif COMMENT.match(line):
            in_comment = in_comment or follows_blank
        elif "-->" in line and not named:
            in_comment = False
            cues.append(_Cue(number, parse_time(file, number, line)))
        elif in_comment:
            continue
        elif named:
            _add_field(file, cues, number, named)
        elif not cues:
            if "WEBVTT" in line and not line.startswith("WEBVTT"):
                file.fault(number, "there are stray characters before WEBVTT")
            elif not HEADER.match(line) and not names_cue:
                file.skip(number, "outside any cue")
        elif listed:
            cues[-1].arguments += parse(file, number, listed["role"], listed["listing"])
        elif not line.isdigit() and not names_cue:
            file.fault(number, f"the line '{line[:40]}' is not understood, and is ignored")
    return cues


def _add_field(file: TextFile, cues: list[_Cue], line: int, named: re.Match[str]) -> None:
    name = named["name"].lower().replace("actid", "step_id")
    if not cues or (name == "annot" and name in cues[-1].fields):
        file.fault(line, "the step has no time line")
        cues.append(_Cue(line, None))
    if name in cues[-1].fields:
        file.fault(line, f"the step has a second {named['name']} line, which is ignored")
    else:
        cues[-1].fields[name] = _Field(line, named["value"])


class _Recipe:
    """A document that grows step by step, so that an id always means its latest definition so far."""

    def __init__(self, file: TextFile) -> None:
        self.file = file
        self.words: list[str] = []
        self.sentences: list[Sentence] = []
        self.mentions: list[Mention] = []
        self.links: dict[tuple[int, int], Link] = {}
        self.unresolved = 0
        self._defined: dict[str, int | None] = {}  # Each id's mention, or None if that could not be placed.

    def add_step(self, cue: _Cue) -> None:
        words = split_words(cue.value("annot"))
        step_id = f"S{cue.value('step_id').upper()}" if cue.value("step_id") else None
        if step_id and not re.fullmatch(r"S\d+(_\d+)*", step_id):
            self.file.fault(cue.fields["step_id"].line, f"the step id '{cue.value('step_id')}' is not like 2 or 2_0")
        step = self._add_sentence(cue, words)
        is_repeated = step_id in self._defined
        if step_id and not is_repeated:
            self._defined[step_id] = step
        for argument, mention in zip(cue.arguments, self._add_mentions(cue, words), strict=True):
            self._add_links(argument, mention)
            if argument.step:
                self._add_link_to_step(argument.step, mention, argument.line)
            if argument.id:
                self._define(argument.id, mention, argument.line)
        if step_id and is_repeated:  # Only now, because within the step its id still means the earlier one.
            self._define(step_id, step, cue.fields["step_id"].line)

    def _add_sentence(self, cue: _Cue, words: list[str]) -> int | None:
        """The index of the step's own mention, if it has words."""
        if not words:
            self.file.fault(cue.line, "the step has no text, and is left out")
            return None
        start = len(self.words)
        self.words += words
        meta = _stated(id=cue.value("step_id"), verb=cue.value("pred"))
        self.sentences.append(Sentence(start, len(self.words), cue.time, meta=meta))
        self.mentions.append(Mention(start, len(self.words), "step"))
        return len(self.mentions) - 1

    def _add_mentions(self, cue: _Cue, words: list[str]) -> Iterator[int | None]:
        """The index of each argument's mention. Arguments of the same words share one."""
        places = place(self.file, cue.arguments, words, cue.value("pred"))
        step_start = len(self.words) - len(words)
        added: dict[tuple[int, int, Kind], int] = {}
        for index, argument in enumerate(cue.arguments):
            if not words or not (argument.is_null or index in places):
                yield None
                continue
            kind: Kind = "null" if argument.is_null else "phrase"
            start, end = places.get(index, (0, len(words)))
            if (start, end, kind) not in added:
                added[start, end, kind] = len(self.mentions)
                meta = _stated(id=argument.id, role=argument.role)
                self.mentions.append(Mention(step_start + start, step_start + end, kind, meta=meta))
            elif argument.is_null and not argument.step:
                self.file.fault(argument.line, "the step has two nulls, which become one")
            yield added[start, end, kind]

    def _add_links(self, argument: Argument, anaphor: int | None) -> None:
        first_code = argument.codes[0] if argument.codes else ""
        if argument.antecedents and not CODE.fullmatch(first_code):
            self.file.fault(argument.line, f"'{first_code}' is not IDn, NI or BRn, so the links are left out")
        if first_code and not argument.antecedents:
            self.unresolved += 1
        own_codes = dict(zip(argument.antecedents, argument.codes, strict=False))
        for name in dict.fromkeys(argument.antecedents):
            antecedent = self._defined.get(name)
            if name not in self._defined:
                self.file.fault(argument.line, f"the antecedent {name} is not defined earlier; the link is left out")
            if anaphor is None or antecedent is None:
                self.unresolved += 1
                continue
            if self.mentions[antecedent].start >= self.sentences[-1].start:
                self.file.fault(argument.line, f"the antecedent {name} is in the same step")
            code = CODE.fullmatch(own_codes.get(name, first_code))
            if code and antecedent != anaphor:
                link = Link(anaphor, antecedent, RELATIONS[code["relation"]], subtype=code[0])
                self.links.setdefault((anaphor, antecedent), link)
            else:
                self.unresolved += 1

    def _add_link_to_step(self, name: str, anaphor: int | None, line: int) -> None:
        step = self._defined.get(name)
        if step is None or self.mentions[step].start == self.sentences[-1].start:
            self.file.fault(line, f"the step {name.removeprefix('S')} is not an earlier one; the link is left out")
            self.unresolved += 1
        elif anaphor is None:
            self.unresolved += 1
        else:
            self.links.setdefault((anaphor, step), Link(anaphor, step, REFERENCE))

    def _define(self, name: str, mention: int | None, line: int) -> None:
        if name in self._defined:
            self.file.fault(line, f"the id {name} is used twice; from here on it means this one")
        self._defined[name] = mention


def _stated(**values: str | None) -> dict[str, str]:
    return {key: value for key, value in values.items() if value}
