"""Read the narrations of labels/narrations. labels/README.md explains their marks.

No mark names a word's or a step's number, so the labels hold however the package cuts speech into steps.
"""

import re
from bisect import bisect_left
from dataclasses import replace
from pathlib import Path

from features.language.cutting import cut_document
from pipeline import Document, Link, Mention, PipelineError
from storage.document import Kind
from storage.formats.passage import Passage, RawText
from tools.marks import NULL, MentionMark, phrase, read_marked, slug, take_marks

_KEY_STEP = "* "
_STEP = "@"
_OBJECT = ">"
_LINE = re.compile(r".+")


def read_narrations(folder: Path) -> list[Document]:
    """The narrations of all files in the folder."""
    return read_marked(folder, labelled_narration)


def labelled_narration(marked: str) -> Document:
    """Its `text` has a spoken sentence on each line. The clauses of a key step's line are instructions."""
    _title, *lines = filter(str.strip, marked.splitlines())
    text, _, marks = take_marks("\n".join(line.removeprefix(_KEY_STEP) for line in lines))
    passages = [Passage(line[0], line.start()) for line in _LINE.finditer(text)]
    narration = cut_document(
        RawText(id=f"narration-{slug(marked)}", text=text, passages=passages, kind="speech"), is_recipe=True
    )

    steps = []
    for step in narration.sentences:
        first_character, _ = narration.offsets[step.start]
        line = lines[text.count("\n", 0, first_character)]
        steps.append(replace(step, instruction=line.startswith(_KEY_STEP)))
    narration = replace(narration, sentences=tuple(steps), source={"labels": "model-labelled"})
    return _without_remarks(_with_links(narration, marks))


def _without_remarks(narration: Document) -> Document:
    """A key step may end in a remark, as `and that's it`. Such a clause has no mention, and is talk."""
    acting = {narration.sentence_index(mention.start) for mention in narration.mentions if mention.kind != "step"}
    clauses = [
        clause if index in acting else replace(clause, instruction=False)
        for index, clause in enumerate(narration.sentences)
    ]
    return replace(narration, sentences=tuple(clauses))


def _with_links(narration: Document, marks: list[MentionMark]) -> Document:
    indexes = {mention: index for index, mention in enumerate(narration.mentions)}
    marked_so_far: list[Mention] = []
    marked_words = _words_of_marked_lines(narration, marks)
    links = []
    for mark in marks:
        mention = (
            _step_at(narration, _last_word_before(narration, mark), "null") if mark.is_null else phrase(narration, mark)
        )
        # Two verbs that are not cut apart share one unspoken argument, and the first one's links stand.
        if mention not in indexes:
            indexes[mention] = len(indexes)
            if mark.relation:
                for antecedent in _antecedents(narration, mark, marked_so_far, marked_words):
                    links.append(Link(indexes[mention], indexes[antecedent], mark.relation))
        marked_so_far.append(mention)
    return replace(narration, mentions=tuple(indexes), links=tuple(links))


def _antecedents(
    narration: Document, mark: MentionMark, marked_so_far: list[Mention], marked_words: list[int]
) -> list[Mention]:
    """Each once. The anaphor's own step is left out, which happens where two actions are not cut apart."""
    own_word = _last_word_before(narration, mark) if mark.is_null else phrase(narration, mark).start
    own_step = _step_at(narration, own_word, "step")
    earlier_words = {narration.words[index].lower(): index for index in marked_words if index < own_word}
    antecedents = []
    for name in mark.antecedents:
        place = earlier_words.get(name.lstrip(_STEP + _OBJECT))
        if not name.startswith((_STEP, _OBJECT)):
            antecedent = _latest_mention(narration, name, marked_so_far)
        elif place is None:
            antecedent = None
        elif name.startswith(_STEP):
            antecedent = _step_at(narration, place, "step")
        else:
            antecedent = next((mention for mention in marked_so_far if mention.start > place), None)
        if antecedent is None:
            line = (narration.text or "")[mark.start :].splitlines()[0]
            raise PipelineError(f"Nothing before '{line}' fits its antecedent {name}.")
        if antecedent != own_step and antecedent not in antecedents:
            antecedents.append(antecedent)
    return antecedents


def _words_of_marked_lines(narration: Document, marks: list[MentionMark]) -> list[int]:
    """Only these can name a step, so that a remark which repeats its verb is not taken for it."""
    text = narration.text or ""
    lines = {text.count("\n", 0, mark.start) for mark in marks}
    return [word for word, (start, _) in enumerate(narration.offsets) if text.count("\n", 0, start) in lines]


def _latest_mention(narration: Document, word: str, mentions: list[Mention]) -> Mention | None:
    for mention in reversed(mentions):
        names = [NULL] if mention.kind == "null" else narration.words[mention.start : mention.end]
        if word in map(str.lower, names):
            return mention
    return None


def _last_word_before(narration: Document, mark: MentionMark) -> int:
    return bisect_left(narration.offsets, (mark.start, mark.start)) - 1


def _step_at(narration: Document, word: int, kind: Kind) -> Mention:
    """The step that holds a word, or its unspoken argument."""
    step = narration.sentences[narration.sentence_index(word)]
    return Mention(step.start, step.end, kind)
