"""Cut the passages of a raw text into words and sentences, in the manner of the corpora that the models learn from.

A recipe gets one action a step, as in Chop and Change, and a cook's narration a clause a step. A dialogue gets its
words as CODI-CRAC has them.
"""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from features.language.actions import action_ranges
from features.language.clauses import clause_ranges
from features.language.english import ENGLISH
from features.language.narration import is_narrated, narrated_words, plain, running_passages
from storage.action_graph import with_actions
from storage.document import Document, Mention, Range, Sentence
from storage.formats.passage import Passage, RawText, Time
from storage.formats.tokenizer import split_sentences, word_offsets

_WRITTEN_STOP = re.compile(r"\.+|[!?…。！？]")
_SPOKEN_STOPS = frozenset(".!?。！？")
_CLOSERS = frozenset(")]\"'”’")
_TITLES = frozenset(("mr", "mrs", "ms", "dr", "prof", "st", "vs"))
_MOST_CLOSERS = 20
_HYPHENS_OR_REST = re.compile(r"-+|[^-]+")

# CODI-CRAC writes `do nt`, `I m`, `gon na` and `non - profit`.
_CONTRACTIONS = [
    re.compile(pattern, re.I)
    for pattern in (
        r"(?P<stem>.+)(?P<ending>n['’]t)",
        r"(?P<stem>.+)['’](?P<ending>s|m|d|re|ve|ll)",
        r"(?P<stem>can)(?P<ending>not)",
        r"(?P<stem>gon)(?P<ending>na)",
        r"(?P<stem>got)(?P<ending>ta)",
        r"(?P<stem>do|does|did|is|are|was|were|has|have|had|ca|wo|could|would|should)(?P<ending>nt)",
    )
]
_MOST_ENDINGS = 2


class _Cut(NamedTuple):
    """A sentence or a step: its words, and their characters in the text of its passage."""

    passage: Passage
    words: Sequence[str]
    spans: Sequence[Range]


def cut_document(raw: RawText, *, is_recipe: bool) -> Document:
    """The document, which may have no words."""
    words: list[str] = []
    offsets: list[Range] = []
    sentences = []
    for cut in _cuts(raw, is_recipe=is_recipe):
        sentences.append(Sentence(len(words), len(words) + len(cut.words), _time_of(cut), cut.passage.speaker))
        words += cut.words
        offsets += map(cut.passage.place, cut.spans)
    steps = [Mention(step.start, step.end, "step") for step in sentences] if is_recipe else []
    document = Document(
        raw.id,
        tuple(words),
        tuple(sentences),
        tuple(steps),
        video=raw.video,
        language=raw.language,
        text=raw.text,
        offsets=tuple(offsets),
        meta=raw.meta,
    )
    return with_actions(document, raw.actions) if raw.actions and words else document


def _cuts(raw: RawText, *, is_recipe: bool) -> Iterator[_Cut]:
    if not is_recipe:
        for passage in raw.passages:
            yield from _spoken_sentences(passage)
    elif is_narrated(raw):
        for passage in running_passages(raw.passages):
            yield from _clauses(passage)
    else:
        for passage in raw.passages:
            yield from _steps(passage, raw.language)


def _time_of(cut: _Cut) -> Time | None:
    """From the start of the cue of its first word to the end of that of its last."""
    first = cut.passage.time_at(cut.spans[0][0])
    last = cut.passage.time_at(cut.spans[-1][0])
    if first and last:
        return first[0], last[1]
    return first or last


def _steps(passage: Passage, language: str | None) -> Iterator[_Cut]:
    text = passage.text
    # The dot of an abbreviation is no word, as the recipe corpora have none.
    spans = [span for span in word_offsets(text) if not _is_abbreviation_dot(text, span)]
    for sentence in split_sentences(text, spans, _starts_written_sentence):
        if not any(map(str.isalpha, text[sentence[0][0] : sentence[-1][1]])):
            continue
        words = [unicodedata.normalize("NFC", text[start:end]) for start, end in sentence]
        for first, end in action_ranges(words, language):
            yield _Cut(passage, words[first:end], sentence[first:end])


def _clauses(passage: Passage) -> Iterator[_Cut]:
    text = passage.text
    spans = [span for span in narrated_words(text) if not _is_abbreviation_dot(text, span)]
    cue_starts = _first_words_of_cues(passage, spans)
    for sentence in split_sentences(text, spans, _starts_written_sentence):
        if not any(map(str.isalpha, text[sentence[0][0] : sentence[-1][1]])):
            continue
        later_cues = [index for index, span in enumerate(sentence) if index > 0 and span in cue_starts]
        words = [unicodedata.normalize("NFC", "".join(text[start:end].split())) for start, end in sentence]
        for first, end in clause_ranges([plain(word) for word in words], later_cues):
            yield _Cut(passage, words[first:end], sentence[first:end])


def _first_words_of_cues(passage: Passage, spans: Sequence[Range]) -> set[Range]:
    indexes = [bisect_left(spans, (position, position)) for position in passage.cue_starts]
    return {spans[index] for index in indexes if index < len(spans)}


def _is_abbreviation_dot(text: str, word: Range) -> bool:
    start, end = word
    if text[start:end] != ".":
        return False
    before = text[max(0, start - 12) : start]
    after = text[end : end + 120]
    following = after.lstrip()
    if not following or not ENGLISH.ends_in_abbreviation(before):
        return False
    if following == after or before.lower().endswith(("e.g", "i.e")):
        return True
    if following[0].isupper():
        return not ENGLISH.may_open_sentence(following)
    # `5 min. stir` ends a sentence, but `2 tbsp. roast garlic` does not.
    may_end_step = before.lower().endswith(("min", "mins", "hr", "hrs", "sec", "secs", "f"))
    return not (may_end_step and following[0].islower() and ENGLISH.is_instruction(following))


def _starts_written_sentence(text: str, sentence: Sequence[Range], word: Range) -> bool:
    """After a stop that ends a sentence, and after any more stops, quotes and brackets that close it."""
    if _is_closing(text, sentence[-1], word):
        return False
    for index in reversed(range(len(sentence))):
        if _is_final_stop(text, sentence, index):
            return True
        if index == 0 or not _is_closing(text, sentence[index - 1], sentence[index]):
            break
    return False


def _is_closing(text: str, previous: Range, word: Range) -> bool:
    start, end = word
    return bool(_WRITTEN_STOP.fullmatch(text, start, end)) or (start == previous[1] and text[start:end] in _CLOSERS)


def _is_final_stop(text: str, sentence: Sequence[Range], index: int) -> bool:
    start, end = sentence[index]
    stop = text[start:end]
    if not _WRITTEN_STOP.fullmatch(stop):
        return False
    after = text[end : end + 120]
    if len(stop) > 1 or stop == "…":
        is_final = ENGLISH.may_open_sentence(after.lstrip(". "))
    elif stop == "." and after[:1].isalnum():  # The space after it may be lost.
        is_final = after[0].isupper() and ENGLISH.may_open_sentence(after)
    else:
        is_final = True
    return is_final and not (")" in after and _is_within_aside(text, sentence[:index]))


def _is_within_aside(text: str, words: Sequence[Range]) -> bool:
    """Whether a bracket is open after these words, other than one around the whole sentence."""
    depth = 0
    for start, end in words:
        if text[start:end] == "(":
            depth += 1
        elif text[start:end] == ")":
            depth = max(0, depth - 1)
    return depth > 0 and text[words[0][0]] != "("


def _spoken_sentences(passage: Passage) -> Iterator[_Cut]:
    text = passage.text
    spans = [piece for word in word_offsets(text) for piece in _spoken_pieces(text, word)]
    for sentence in split_sentences(text, spans, _starts_spoken_sentence):
        words = [re.sub(r"(?i)^(n)['’](t)$", r"\1\2", text[start:end]) for start, end in sentence]
        yield _Cut(passage, words, sentence)


def _spoken_pieces(text: str, word: Range) -> Iterator[Range]:
    """A word, cut at its hyphens and before up to two endings, as in `should n't ve`."""
    for part in _HYPHENS_OR_REST.finditer(text, *word):
        start, end = part.span()
        endings: list[Range] = []
        while len(endings) < _MOST_ENDINGS:
            contraction = _contraction(text, start, end)
            if not contraction:
                break
            endings.insert(0, contraction.span("ending"))
            end = contraction.end("stem")
        yield start, end
        yield from endings


def _contraction(text: str, start: int, end: int) -> re.Match[str] | None:
    for pattern in _CONTRACTIONS:
        contraction = pattern.fullmatch(text, start, end)
        if contraction:
            return contraction
    return None


def _starts_spoken_sentence(text: str, sentence: Sequence[Range], word: Range) -> bool:
    """After a stop and any closing quotes, where a space follows. Chinese and Japanese stops need no space."""
    start, end = word
    is_set_off = start > sentence[-1][1] or text[start - 1] in "。！？"
    if not is_set_off or text[start:end] in _SPOKEN_STOPS:
        return False
    for index in reversed(range(max(0, len(sentence) - _MOST_CLOSERS), len(sentence))):
        mark = text[sentence[index][0] : sentence[index][1]]
        if mark in _SPOKEN_STOPS:
            return mark != "." or index == 0 or not _is_title_or_initial(text, sentence[index - 1], sentence[index])
        if mark not in _CLOSERS:
            break
    return False


def _is_title_or_initial(text: str, word: Range, dot: Range) -> bool:
    """As `Dr.`, `J.` and the end of `p.m.`"""
    written = text[word[0] : word[1]]
    if len(written) > 1:
        return written.lower() in _TITLES
    return text[dot[0] - 2 : dot[0] - 1] == "." or (written.isupper() and written != "I")
