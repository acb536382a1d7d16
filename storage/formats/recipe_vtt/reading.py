"""Read a recipe file, `<video>.<language>.vtt`, into a document."""

import re
from collections.abc import Iterator

from storage.document import Document, Link, Mention, Sentence
from storage.formats import provenance
from storage.formats.naming import name_of, read_name
from storage.formats.reader import Reader
from storage.formats.recipe_vtt.arguments import CODE, RELATIONS, Argument
from storage.formats.recipe_vtt.cues import Cue, parse_cues
from storage.formats.recipe_vtt.placing import place
from storage.formats.textfile import TextFile
from storage.formats.tokenizer import split_words
from storage.unlabelled import UNRESOLVED_LINKS


class RecipeVttReader(Reader):
    name = "vtt"
    extensions = (".vtt",)
    one_document = True

    def recognises(self, start: str) -> bool:
        return bool(re.search(r"^[^\S\n]*+annot\s*:", start, re.I | re.M))

    def read(self, file: TextFile) -> Iterator[Document]:
        recipe = _Recipe(file)
        for cue in parse_cues(file):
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
        for number, line in file.lines():
            if provenance.is_comment(line):
                document = provenance.with_comment(document, file, number, line)
        yield document


class _Recipe:
    """A document that grows step by step, so that an id always means its latest definition so far."""

    def __init__(self, file: TextFile) -> None:
        self.file = file
        self.words: list[str] = []
        self.sentences: list[Sentence] = []
        self.mentions: list[Mention] = []
        self.links: dict[tuple[int, int], Link] = {}
        self.unresolved = 0
        self._defined: dict[str, int | None] = {}  # None: the id's mention could not be placed

    def add_step(self, cue: Cue) -> None:
        words = split_words(cue.value("annot"))
        step_id = f"S{cue.value('step_id').upper()}" if cue.value("step_id") else None
        step = len(self.mentions) if words else None
        if step_id and not re.fullmatch(r"S\d+(_\d+)*", step_id):
            self.file.fault(cue.fields["step_id"][0], f"the step id '{cue.value('step_id')}' is not like 2 or 2_0")
        if words:
            start, end = len(self.words), len(self.words) + len(words)
            meta = {key: cue.value(name) for key, name in (("id", "step_id"), ("verb", "pred")) if cue.value(name)}
            self.words += words
            self.sentences.append(Sentence(start, end, cue.time, meta=meta))
            self.mentions.append(Mention(start, end, "step"))
        else:
            self.file.fault(cue.line, "the step has no text, and is left out")
        repeated = step_id in self._defined
        if step_id and not repeated:
            self._defined[step_id] = step
        for argument, mention in zip(cue.arguments, self._add_mentions(cue, words), strict=True):
            self._add_links(argument, mention)
            if argument.id:
                self._define(argument.id, mention, argument.line)
        if step_id and repeated:  # only now, because within the step its id still means the earlier one
            self._define(step_id, step, cue.fields["step_id"][0])

    def _add_mentions(self, cue: Cue, words: list[str]) -> Iterator[int | None]:
        places = place(self.file, cue.arguments, words, cue.value("pred"))
        offset = len(self.words) - len(words)
        added: dict[tuple[int, int, bool], int] = {}
        for index, argument in enumerate(cue.arguments):
            if not words or not (argument.is_null or index in places):
                yield None
                continue
            start, end = places.get(index, (0, len(words)))
            key = (start, end, argument.is_null)
            if key not in added:
                added[key] = len(self.mentions)
                meta = {name: value for name, value in (("id", argument.id), ("role", argument.role)) if value}
                self.mentions.append(
                    Mention(offset + start, offset + end, "null" if argument.is_null else "phrase", meta=meta)
                )
            elif argument.is_null:
                self.file.fault(argument.line, "the step has two nulls, which become one")
            yield added[key]

    def _add_links(self, argument: Argument, anaphor: int | None) -> None:
        written = argument.codes[0] if argument.codes else ""
        if argument.antecedents and not CODE.fullmatch(written):
            self.file.fault(argument.line, f"'{written}' is not IDn, NI or BRn, so the links are left out")
        if written and not argument.antecedents:
            self.unresolved += 1
        own_codes = dict(zip(argument.antecedents, argument.codes, strict=False))
        for name in dict.fromkeys(argument.antecedents):
            code = CODE.fullmatch(own_codes.get(name, written))
            antecedent = self._defined.get(name)
            if name not in self._defined:
                self.file.fault(argument.line, f"the antecedent {name} is not defined earlier; the link is left out")
            elif anaphor and antecedent is not None and self.mentions[antecedent].start >= self.sentences[-1].start:
                self.file.fault(argument.line, f"the antecedent {name} is in the same step")
            if not code or anaphor is None or antecedent is None or antecedent == anaphor:
                self.unresolved += 1
            else:
                link = Link(anaphor, antecedent, RELATIONS[code[2]], code[0])
                self.links.setdefault((anaphor, antecedent), link)

    def _define(self, name: str, mention: int | None, line: int) -> None:
        if name in self._defined:
            self.file.fault(line, f"the id {name} is used twice; from here on it means this one")
        self._defined[name] = mention
