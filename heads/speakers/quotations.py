"""Where a speaker says someone else's words, and which verb reports them. The word lists are English."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from storage.document import Document, Range, Sentence
from storage.lexicon import word_set

_CLOSING_MARKS = {
    '"': word_set('" ”'),
    "“": word_set('” "'),
    "„": word_set("“ ”"),
    "«": word_set("»"),
    "``": word_set("'' \""),
    "‘": word_set("’ '"),
    "'": word_set("' ’"),
}
"""For each mark that opens a quotation, those that close it."""
_LONGEST_QUOTATION = 200
"""In words. A mark that is not closed by then was no quotation mark."""
_PAUSES = word_set(", :")

_SAYING = word_set(
    "says said asks asked replies replied answered shouts shouted yells yelled whispered wrote texted goes"
)
"""With a pause after it, such a verb introduces a quotation even without marks."""
_REPORTING = _SAYING | word_set(
    """say saying ask asking answers shout whispers writes tell tells told telling adds added explains explained admits
    admitted insists insisted recalls recalled states stated announced declared continued complained cried exclaimed
    muttered promised warned responded commented noted emailed messaged posted tweeted thinks thought went"""
)
_BE = word_set("am is are was were been m s re 'm 's 're ’m ’s ’re")
_PEOPLE = word_set("i he she they")
_FARTHEST_VERB = 10
"""In words from its quotation."""

_NOT_QUOTING = word_set(
    "as like what whatever that which how if when whenever since because before after until unless once it we you"
)
"""Before a verb of saying, as in `if anyone asks, I left`, these show that the speaker goes on in their own words."""
_WORDS_BEFORE_VERB = 3
_HEDGES = word_set("think mean guess believe suppose")
"""In `she said, I think, Tuesday`, the "I" is the speaker's."""


@dataclass(frozen=True)
class Quotation:
    """The quoted words of a document, from `start` up to `end`."""

    start: int
    end: int
    verb: int | None
    """The word that reports it, such as `said`, if its subject is the person quoted."""
    is_inverted: bool = False
    """Whether that subject follows the verb, as in `"Yes," said Ann`."""
    has_marks: bool = True


def find_quotations(document: Document) -> list[Quotation]:
    """In reading order. They do not overlap, and none goes beyond its turn."""
    words = [word.lower() for word in document.words]
    marked: list[Range] = []
    for _, turn in groupby(document.sentences, key=lambda sentence: sentence.speaker):
        marked += _between_marks(words, list(turn))
    quoted_words = {word for start, end in marked for word in range(start, end)}

    quotations = []
    for start, end in marked:
        verb = _reporting_verb(document, words, quoted_words, (start, end))
        is_inverted = verb is not None and _follows_quotation(words, quoted_words, verb)
        quotations.append(Quotation(start, end, verb, is_inverted))
    for sentence in document.sentences:
        if quoted_words.isdisjoint(range(sentence.start, sentence.end)):
            quotations += _without_marks(words, sentence)
    return sorted(quotations, key=lambda quotation: quotation.start)


def _between_marks(words: Sequence[str], turn: Sequence[Sentence]) -> Iterator[Range]:
    """The outermost quotations of a turn, with their marks."""
    first_words = {sentence.start for sentence in turn}
    turn_end = turn[-1].end
    position = turn[0].start
    while position < turn_end:
        closing = None
        if _may_open(words, position, first_words):
            closing = _closing_mark(words, position, first_words, min(position + _LONGEST_QUOTATION, turn_end))
        if closing is None:
            position += 1
        else:
            yield position, closing + 1
            position = closing + 1


def _may_open(words: Sequence[str], position: int, first_words: set[int]) -> bool:
    """A straight mark may also be an apostrophe, as in `the boys' room`, or stand for inches."""
    mark = words[position]
    if mark not in _CLOSING_MARKS or position + 1 in first_words:
        return False
    if position in first_words:
        return True
    before = words[position - 1]
    if mark == "'":
        return before in _PAUSES or before in _REPORTING or before == "like"
    return mark != '"' or not before.isdigit()


def _closing_mark(words: Sequence[str], opening: int, first_words: set[int], limit: int) -> int | None:
    """A mark that begins a sentence closes nothing: a long quotation repeats its opening mark in each paragraph."""
    for position in range(opening + 1, limit):
        begins_sentence = position in first_words and position + 1 not in first_words
        if words[position] in _CLOSING_MARKS[words[opening]] and not begins_sentence:
            return position
    return None


def _reporting_verb(document: Document, words: Sequence[str], quoted_words: set[int], quotation: Range) -> int | None:
    """The nearest before the quotation in its first sentence, or else the nearest after it in its last."""
    start, end = quotation
    first_sentence = document.sentences[document.sentence_index(start)]
    last_sentence = document.sentences[document.sentence_index(end - 1)]
    goes_on = end < len(words) and document.words[end].islower()  # `"Why?" she asked` is cut into two sentences.
    limit = document.sentences[document.sentence_index(end)].end if goes_on else last_sentence.end

    before = range(max(first_sentence.start, start - _FARTHEST_VERB), start)
    after = range(end, min(limit, end + _FARTHEST_VERB))
    for position in [*reversed(before), *after]:
        if position in quoted_words:
            continue
        if _is_be_like(words, position):
            return position
        if words[position] in _REPORTING:
            is_passive = position > 0 and words[position - 1] in _BE and words[position].endswith(("ed", "told"))
            return None if is_passive else position
    return None


def _is_be_like(words: Sequence[str], position: int) -> bool:
    """Whether this is the `was` of `was like`."""
    return words[position] in _BE and position + 1 < len(words) and words[position + 1] == "like"


def _follows_quotation(words: Sequence[str], quoted_words: set[int], verb: int) -> bool:
    return verb - 1 in quoted_words or (verb - 2 in quoted_words and words[verb - 1] in _PAUSES)


def _without_marks(words: Sequence[str], sentence: Sentence) -> list[Quotation]:
    """What follows `he said,` or `she was like`, up to the next of those or the end of the sentence.

    With no pause, `he said I was late` is more often the speaker's own "I", so it is no quotation.
    """
    quotations = []
    end = sentence.end
    for verb in reversed(range(sentence.start + 1, sentence.end - 2)):
        before = words[max(sentence.start, verb - _WORDS_BEFORE_VERB) : verb]
        says = words[verb] in _SAYING and words[verb + 1] in _PAUSES and _NOT_QUOTING.isdisjoint(before)
        is_like = _is_be_like(words, verb) and before[-1] in _PEOPLE
        start = verb + 2
        is_hedge = not _HEDGES.isdisjoint(words[start : start + 2])
        if (says or is_like) and start < end and not is_hedge:
            quotations.append(Quotation(start, end, verb, has_marks=False))
            end = verb - 1  # The subject of this verb is not part of the quotation before it.
    return quotations
