"""Write a document as a recipe file, which a person can correct and `vtt.parse` reads back."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby

from storage.document import Document, Link, Mention, Range
from storage.errors import PipelineError
from storage.formats import limits, provenance
from storage.formats.naming import Name, header_lines
from storage.formats.recipe_vtt.arguments import CODE, RELATIONS, parse_arguments
from storage.formats.recipe_vtt.placing import occurrences, overlaps
from storage.formats.textfile import TextFile
from storage.formats.tokenizer import split_words
from storage.formats.webvtt import NO_TIMES, time_line
from storage.formats.writer import FolderWriter

_CODES = {relation: code for code, relation in RELATIONS.items()}
_Key = tuple[int, int, str]
"""A mention's range and kind. Mentions that share them are one argument."""


class RecipeVttWriter(FolderWriter):
    name = "vtt"
    extensions = (".vtt",)
    holds = ("links", "link subtypes", "step and null mentions", "segment times", "provenance", "verb")

    def render(self, document: Document, stem: str, lost: Counter[str]) -> dict[str, str]:
        recipe = _Recipe(document, lost)
        header = ["WEBVTT", *header_lines(Name(document.id, document.video, document.language), stem)]
        blocks = [header, *(list(recipe.cue(step)) for step in range(len(document.sentences)))]
        lost["links that point forward, start at a step or lost a mention"] += recipe.unwritten_links()
        if any(len(line) > limits.STEP_CHARACTERS for block in blocks for line in block):
            raise PipelineError(
                f"'{document.id}' needs a line of over {limits.STEP_CHARACTERS:,} characters, which a recipe file "
                "cannot hold. Split its longest step, or write .jsonl."
            )
        if document.source:
            blocks.insert(1, provenance.comment_lines({"source": dict(document.source)}, mark="NOTE"))
        text = "\n".join("".join(f"{line}\n" for line in block) for block in blocks)
        return {".vtt": text}


class _Recipe:
    """Cues are asked for in order, so that a link names only what stands above it."""

    def __init__(self, document: Document, lost: Counter[str]) -> None:
        self.document, self.lost = document, lost
        # A word of another format, such as `U.S.`, may be several here.
        self.pieces = [split_words(unicodedata.normalize("NFC", word)) or ["_"] for word in document.words]
        self.starts = list(accumulate(map(len, self.pieces), initial=0))
        lost["word boundaries"] += sum(each != [word] for each, word in zip(self.pieces, document.words, strict=True))
        self.arguments: dict[int, dict[_Key, Mention]] = defaultdict(dict)
        for mention in document.mentions:
            if mention.kind != "step":
                self.arguments[document.sentence_index(mention.start)].setdefault(_key(mention), mention)
        self.links: dict[_Key, dict[_Key, Link]] = defaultdict(dict)
        for link in document.links:
            anaphor, antecedent = (_key(document.mentions[end]) for end in (link.anaphor, link.antecedent))
            if link.relation not in _CODES:
                lost[f"links labelled '{link.relation}'"] += 1
            elif self.links[anaphor].setdefault(antecedent, link).relation != link.relation:
                lost["second labels of a link"] += 1
        listed = [mention for step in sorted(self.arguments) for mention in self.arguments[step].values()]
        own = _own_ids([mention.meta.get("id") for mention in listed], r"E[0-9]{1,9}")
        self.ids = dict(zip(map(_key, listed), own or (f"E{n + 1}" for n in range(len(listed))), strict=True))
        own = _own_ids([sentence.meta.get("id") for sentence in document.sentences], r"[0-9]{1,9}(_[0-9]{1,9})*")
        self.step_ids = own or [str(n + 1) for n in range(len(document.sentences))]
        self.defined: dict[_Key, str] = {}
        self.written_links = 0

    def cue(self, step: int) -> Iterator[str]:
        sentence = self.document.sentences[step]
        words = [piece for word in self.pieces[sentence.start : sentence.end] for piece in word]
        times = time_line(sentence.time)
        self.lost["times that no clock shows"] += sentence.time is not None and times == NO_TIMES
        yield from (times, f"ANNOT: {' '.join(words)}", f"STEP_ID: {self.step_ids[step]}")
        if verb := " ".join(str(sentence.meta.get("verb", "")).split()):
            yield f"PRED: {verb}"
        self.defined[sentence.start, sentence.end, "step"] = f"S{self.step_ids[step]}"
        for role, group in groupby(self._arguments(step, words), key=lambda pair: pair[0]):
            yield f"[{role}]: {', '.join(argument for _, argument in group)}"

    def unwritten_links(self) -> int:
        return sum(map(len, self.links.values())) - self.written_links

    def _arguments(self, step: int, words: Sequence[str]) -> Iterator[tuple[str, str]]:
        """Each argument's role, and its text with its label."""
        offset = self.starts[self.document.sentences[step].start]
        spans: dict[_Key, Range] = {
            key: (self.starts[mention.start] - offset, self.starts[mention.end] - offset)
            for key, mention in self.arguments[step].items()
            if mention.kind == "phrase"
        }
        for key, mention in self.arguments[step].items():
            text, which = "NULL", ""
            if span := spans.get(key):
                text = " ".join(words[slice(*span)])
                places = occurrences(text, words)
                if span not in places or not _reads_back(text):
                    self.lost["mentions across steps, or with text that reads as a label"] += 1
                    continue
                if len(places) > 1 or overlaps(span, [each for other, each in spans.items() if other != key]):
                    which = f"@{places.index(span) + 1}"
            role = str(mention.meta.get("role", ""))
            yield role if re.fullmatch(r"[\w ,'/-]+", role) else "OBJECTS", f"{text} ({self._label(key, which)})"
            self.defined[key] = self.ids[key]

    def _label(self, key: _Key, which: str) -> str:
        links = {self.defined[end]: _code(link) for end, link in self.links[key].items() if end in self.defined}
        self.written_links += len(links)
        codes = list(links.values()) if len(set(links.values())) > 1 else list(links.values())[:1]
        return "||".join([self.ids[key] + which, *([",".join(links), ",".join(codes)] if links else [])])


def _key(mention: Mention) -> _Key:
    return mention.start, mention.end, mention.kind


def _own_ids(ids: Sequence[object], pattern: str) -> list[str]:
    """The ids that a recipe file gave, if all are sound and no two the same."""
    sound = [id for id in ids if isinstance(id, str) and re.fullmatch(pattern, id)]
    return sound if len(set(sound)) == len(ids) else []


def _code(link: Link) -> str:
    code = CODE.fullmatch(link.subtype or "")
    return code[0] if code and RELATIONS[code[2]] == link.relation else _CODES[link.relation]


def _reads_back(text: str) -> bool:
    arguments = parse_arguments(TextFile("", "", ""), 0, "", f"{text} (E1)")
    return [(each.text, each.is_null) for each in arguments] == [(text, False)]
