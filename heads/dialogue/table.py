"""What the words and speakers say of each mention, and which earlier mentions it may therefore point to.

The word lists are English. In another language every mention is a bare phrase whose head is its last word, which still
gives string matches.
"""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import torch
from torch import Tensor
from torch.nn import functional

from heads.batches import Excerpt
from heads.layers.span import rows_of
from heads.spans import Spans, ragged_range
from storage.lexicon import AFTER_HEAD, DETERMINER_CLASSES, DIALOGUE_FUNCTION_WORDS, PRONOUN_CLASSES

FORMS = (*PRONOUN_CLASSES, *DETERMINER_CLASSES, "name", "bare")
PRONOUN_FORMS = len(PRONOUN_CLASSES)
"""The first so many forms are pronouns."""
PERSONAL_FORMS = 3
"""The first so many are I, we and you, whose referent depends on who speaks."""
NUMBERS = ("singular", "plural", "coordination", "conjunct", "pronoun")
"""A conjunct is a singular beside an `and`, such as either name in the coordination `Ann and Bo`."""
UNKNOWN = 0
"""The number of no speaker and of no word."""
_CONTENT_WORDS = 6

_FORM_OF_PRONOUN = {word: FORMS.index(form) for form, words in PRONOUN_CLASSES.items() for word in words}
_FORM_OF_ARTICLE = {word: FORMS.index(form) for form, words in DETERMINER_CLASSES.items() for word in words}


@dataclass(frozen=True, slots=True)
class Surface:
    """`form` indexes `FORMS`. The texts are in lower case; `core` is the content words up to the head."""

    form: int
    text: str
    core: str
    head: str
    content: tuple[str, ...]
    head_offset: int


@lru_cache(maxsize=1 << 16)
def surface_of(words: tuple[str, ...]) -> Surface:
    lower = [word.lower() for word in words]
    head_offset = _head_offset(lower)
    if len(lower) == 1 and lower[0] in _FORM_OF_PRONOUN:
        form = _FORM_OF_PRONOUN[lower[0]]
    elif lower[0] in _FORM_OF_ARTICLE:
        form = _FORM_OF_ARTICLE[lower[0]]
    elif words[head_offset][:1].isupper():
        form = FORMS.index("name")
    else:
        form = FORMS.index("bare")
    head = lower[head_offset]
    core = " ".join(_content_words(lower[: head_offset + 1])) or head
    return Surface(form, " ".join(lower), core, head, _content_words(lower), head_offset)


def _head_offset(lower: Sequence[str]) -> int:
    """The head is the word before the first preposition or relative pronoun, or else the last."""
    for offset, following in enumerate(lower[1:]):
        if following in AFTER_HEAD:
            return offset
    return len(lower) - 1


def _content_words(lower: Sequence[str]) -> tuple[str, ...]:
    """Each once, and in the singular."""
    singulars = [word.removesuffix("s") or word for word in lower if word not in DIALOGUE_FUNCTION_WORDS]
    return tuple(dict.fromkeys(singulars))


@dataclass(frozen=True)
class MentionTable:
    """A row for each span, in reading order. Texts, words and speakers are numbered from 1 as they first appear."""

    spans: Spans
    forms: Tensor
    texts: Tensor
    cores: Tensor
    heads: Tensor
    sentences: Tensor
    turns: Tensor
    speakers: Tensor
    previous_speakers: Tensor
    """Who had the turn before its own."""
    next_speakers: Tensor
    """Who has the turn after its own."""
    numbers: Tensor
    """Indexes into `NUMBERS`."""
    content: Tensor
    """[spans, 6]: its first content words, padded with `UNKNOWN`."""
    directions: Tensor
    """[spans, width]: the unit vector of its head word, as the encoder gave it."""

    @classmethod
    def of(cls, excerpt: Excerpt, spans: Spans, vectors: Tensor) -> "MentionTable":
        """`spans` and the rows of `vectors` count from the excerpt's first word. Both are on the CPU."""
        words = excerpt.words
        surfaces = [surface_of(words[start:end]) for start, end, _ in spans.as_keys()]
        head_offsets = torch.tensor([surface.head_offset for surface in surfaces], dtype=torch.long)
        head_words = spans.starts + head_offsets

        sentences = torch.bucketize(spans.starts, excerpt.lengths.cumsum(0), right=True)
        speaker_of_sentence = _numbered(sentence.speaker for sentence in excerpt.sentences)
        speaker_of_turn, turn_of_sentence = torch.unique_consecutive(speaker_of_sentence, return_inverse=True)
        turns = turn_of_sentence[sentences]
        padded_speakers = functional.pad(speaker_of_turn, (1, 1), value=UNKNOWN)  # [turns + 2]
        numbers = [_number(words, start, end) for start, end, _ in spans.as_keys()]
        return cls(
            spans=spans,
            forms=torch.tensor([surface.form for surface in surfaces], dtype=torch.long),
            texts=_numbered(surface.text for surface in surfaces),
            cores=_numbered(surface.core for surface in surfaces),
            heads=_numbered(surface.head.removesuffix("s") for surface in surfaces),
            sentences=sentences,
            turns=turns,
            speakers=speaker_of_sentence[sentences],
            previous_speakers=padded_speakers[turns],
            next_speakers=padded_speakers[turns + 2],
            numbers=torch.tensor([NUMBERS.index(number) for number in numbers], dtype=torch.long),
            content=_content_table(surfaces),
            directions=functional.normalize(rows_of(vectors, head_words).float(), dim=1),
        )


def _number(words: tuple[str, ...], start: int, end: int) -> str:
    """Which of `NUMBERS` a span has, going by an `and` in it or beside it, and by its head's ending."""
    surface = surface_of(words[start:end])
    if "and" in words[start : start + surface.head_offset]:
        return "coordination"
    if surface.form < PRONOUN_FORMS:
        return "pronoun"
    if surface.head.endswith("s") and not surface.head.endswith("ss"):
        return "plural"
    neighbours = words[max(start - 1, 0) : end + 1]
    return "conjunct" if "and" in (neighbours[0], neighbours[-1]) else "singular"


def _content_table(surfaces: Sequence[Surface]) -> Tensor:
    """[spans, 6]: the numbers of each one's first content words, padded with `UNKNOWN`."""
    cells: list[str | None] = []
    for surface in surfaces:
        first_words = surface.content[:_CONTENT_WORDS]
        padding = [None] * (_CONTENT_WORDS - len(first_words))
        cells += [*first_words, *padding]
    return _numbered(cells).reshape(-1, _CONTENT_WORDS)


def _numbered(values: Iterable[Hashable]) -> Tensor:
    """Equal values get the same number, from 1 as they first appear. None gets `UNKNOWN`."""
    numbers: dict[Hashable, int] = {None: UNKNOWN}
    return torch.tensor([numbers.setdefault(value, len(numbers)) for value in values], dtype=torch.long)


def candidate_pairs(table: MentionTable, *, near: int, far: int) -> Tensor:
    """[2, pairs] of (anaphor, antecedent) rows, sorted. Their number is bounded, so that time grows linearly.

    A mention gets the `near` mentions before it and, from any distance beyond those, the latest `far` that share
    its text, its head, or its first content word. I, we and you get those of the same form and speaker.
    """
    count = len(table.spans)
    anaphors, rows_between = ragged_range(torch.arange(count).clamp(max=near))
    pairs = [torch.stack([anaphors, anaphors - rows_between - 1])]

    person = -1 - (table.speakers * len(FORMS) + table.forms)  # Negative, so that it is no word's number.
    first_word_or_person = torch.where(table.forms < PERSONAL_FORMS, person, table.content[:, 0])
    for keys in (table.texts, table.heads, first_word_or_person):
        pairs.append(_far_pairs(keys, near=near, far=far))

    anaphors, antecedents = torch.cat(pairs, dim=1)
    distinct = torch.unique(anaphors * count + antecedents)  # As one number, pairs sort far faster.
    return torch.stack([distinct // max(count, 1), distinct % max(count, 1)])


def _far_pairs(keys: Tensor, *, near: int, far: int) -> Tensor:
    """[2, pairs]: each row with the latest `far` rows of the same key that are over `near` rows before it."""
    count = len(keys)
    rows = torch.arange(count)
    # Sorted by key and then by row, the rows of one key lie together in their order.
    sorted_numbers, sorted_rows = torch.sort(keys * count + rows)
    first_of_key = torch.searchsorted(sorted_numbers, keys * count)
    first_near = torch.searchsorted(sorted_numbers, keys * count + (rows - near).clamp(min=0))
    far_counts = (first_near - first_of_key).clamp(max=far).masked_fill(keys == UNKNOWN, 0)
    anaphors, places_back = ragged_range(far_counts)
    return torch.stack([anaphors, sorted_rows[first_near[anaphors] - places_back - 1]])
