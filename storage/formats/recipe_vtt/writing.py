"""Write a document as a recipe file, which a person can correct and which is then read back."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

from storage.document import Document, Kind, Link, Mention, Range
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


class _Key(NamedTuple):
    """Mentions that share their range and kind are one argument."""

    start: int
    end: int
    kind: Kind


class RecipeVttWriter(FolderWriter):
    name = "vtt"
    extensions = (".vtt",)
    holds = ("links", "link subtypes", "step and null mentions", "segment times", "provenance", "verb")

    def render(self, document: Document, stem: str, lost: Counter[str]) -> dict[str, str]:
        header = ["WEBVTT", *header_lines(Name(document.id, document.video, document.language), stem)]
        blocks = [header, *_Recipe(document, lost).cues()]
        if any(len(line) > limits.STEP_CHARACTERS for block in blocks for line in block):
            raise PipelineError(
                f"'{document.id}' needs a line of over {limits.STEP_CHARACTERS:,} characters, which a recipe file "
                "cannot hold. Split its longest step, or write .jsonl."
            )
        if document.source:
            blocks.insert(1, provenance.comment_lines({"source": dict(document.source)}, mark="NOTE"))
        return {".vtt": "\n\n".join("\n".join(block) for block in blocks) + "\n"}


class _Recipe:
    """Cues are written in order, so that a link names only what stands above it."""

    def __init__(self, document: Document, lost: Counter[str]) -> None:
        self._document = document
        self._lost = lost
        # A word of another format, such as `U.S.`, may be several here.
        self._pieces = [split_words(unicodedata.normalize("NFC", word)) or ["_"] for word in document.words]
        self._first_pieces = list(accumulate(map(len, self._pieces), initial=0))
        lost["word boundaries"] += sum(
            pieces != [word] for pieces, word in zip(self._pieces, document.words, strict=True)
        )
        self._arguments = _arguments_by_step(document)
        self._links = _links_by_anaphor(document, lost)

        listed = [mention for arguments in self._arguments for mention in arguments.values()]
        ids = _ids([mention.meta.get("id") for mention in listed], "E", r"[0-9]{1,9}")
        self._ids = dict(zip(map(_key, listed), ids, strict=True))
        own_step_ids = [sentence.meta.get("id") for sentence in document.sentences]
        self._step_ids = _ids(own_step_ids, "", r"[0-9]{1,9}(_[0-9]{1,9})*")

        self._written: dict[_Key, str] = {}  # The id of each step and argument so far.
        self._written_links = 0

    def cues(self) -> list[list[str]]:
        cues = [list(self._cue(step)) for step in range(len(self._document.sentences))]
        links = sum(map(len, self._links.values()))
        self._lost["links that point forward, start at a step or lost a mention"] += links - self._written_links
        return cues

    def _cue(self, step: int) -> Iterator[str]:
        sentence = self._document.sentences[step]
        words = [piece for pieces in self._pieces[sentence.start : sentence.end] for piece in pieces]
        times = time_line(sentence.time)
        if sentence.time is not None and times == NO_TIMES:
            self._lost["times that no clock shows"] += 1
        yield times
        yield f"ANNOT: {' '.join(words)}"
        yield f"STEP_ID: {self._step_ids[step]}"
        if verb := " ".join(str(sentence.meta.get("verb", "")).split()):
            yield f"PRED: {verb}"
        self._written[_Key(sentence.start, sentence.end, "step")] = f"S{self._step_ids[step]}"
        for role, group in groupby(self._roles_and_arguments(step, words), key=lambda pair: pair[0]):
            yield f"[{role}]: {', '.join(argument for _, argument in group)}"

    def _roles_and_arguments(self, step: int, words: Sequence[str]) -> Iterator[tuple[str, str]]:
        step_start = self._first_pieces[self._document.sentences[step].start]
        spans = {
            key: (self._first_pieces[key.start] - step_start, self._first_pieces[key.end] - step_start)
            for key in self._arguments[step]
            if key.kind == "phrase"
        }
        for key, mention in self._arguments[step].items():
            spelt = _spelling(key, spans, words) if key in spans else ("NULL", "")
            if not spelt:
                self._lost["mentions across steps, or with text that reads as a label"] += 1
                continue
            text, occurrence = spelt
            role = str(mention.meta.get("role", ""))
            if not re.fullmatch(r"[\w ,'/-]+", role):
                role = "OBJECTS"
            yield role, f"{text} ({self._ids[key]}{occurrence}{self._antecedents_and_codes(key)})"
            self._written[key] = self._ids[key]

    def _antecedents_and_codes(self, anaphor: _Key) -> str:
        """As `||E1,S2||NI`, with a code for each antecedent only if they differ."""
        links = self._links.get(anaphor, {})
        codes = {self._written[end]: _code(link) for end, link in links.items() if end in self._written}
        if not codes:
            return ""
        self._written_links += len(codes)
        distinct = set(codes.values())
        return f"||{','.join(codes)}||{','.join(codes.values() if len(distinct) > 1 else distinct)}"


def _key(mention: Mention) -> _Key:
    return _Key(mention.start, mention.end, mention.kind)


def _arguments_by_step(document: Document) -> list[dict[_Key, Mention]]:
    arguments: list[dict[_Key, Mention]] = [{} for _ in document.sentences]
    for mention in document.mentions:
        if mention.kind != "step":
            arguments[document.sentence_index(mention.start)].setdefault(_key(mention), mention)
    return arguments


def _links_by_anaphor(document: Document, lost: Counter[str]) -> Mapping[_Key, Mapping[_Key, Link]]:
    """Each anaphor's links, by their antecedent."""
    links: dict[_Key, dict[_Key, Link]] = defaultdict(dict)
    for link in document.links:
        anaphor = _key(document.mentions[link.anaphor])
        antecedent = _key(document.mentions[link.antecedent])
        if link.relation not in _CODES:
            lost[f"links labelled '{link.relation}'"] += 1
        elif antecedent not in links[anaphor]:
            links[anaphor][antecedent] = link
        elif links[anaphor][antecedent].relation != link.relation:
            lost["second labels of a link"] += 1
    return links


def _ids(own_ids: Sequence[object], prefix: str, number_pattern: str) -> list[str]:
    """The ids that a recipe file gave, if all are sound and no two the same, or else new ones."""
    sound = [id for id in own_ids if isinstance(id, str) and re.fullmatch(prefix + number_pattern, id)]
    if len(set(sound)) == len(own_ids):
        return sound
    return [f"{prefix}{number}" for number in range(1, len(own_ids) + 1)]


def _spelling(key: _Key, spans: Mapping[_Key, Range], words: Sequence[str]) -> tuple[str, str] | None:
    """A phrase's text, and `@2` where the reader needs that to place it. None if it would not be read back."""
    start, end = spans[key]
    text = " ".join(words[start:end])
    places = occurrences(text, words)
    read_back = parse_arguments(TextFile("", "", ""), 0, "", f"{text} (E1)")
    if (start, end) not in places or [(argument.text, argument.is_null) for argument in read_back] != [(text, False)]:
        return None
    others = [span for other, span in spans.items() if other != key]
    is_ambiguous = len(places) > 1 or overlaps((start, end), others)
    return text, f"@{places.index((start, end)) + 1}" if is_ambiguous else ""


def _code(link: Link) -> str:
    """The corpus's own code, such as `BR1`, unless the relation has changed since."""
    own = CODE.fullmatch(link.subtype or "")
    return own[0] if own and RELATIONS[own["relation"]] == link.relation else _CODES[link.relation]
