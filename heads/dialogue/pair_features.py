"""The categorical features φ(i, j) of a pair of mentions.

Each function takes the rows `i` of the anaphors and `j` of the antecedents, and gives each pair's bin. Saved weights
follow the numbering of the bins.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from heads.dialogue.settings import PairFeature
from heads.dialogue.table import FORMS, NUMBERS, PERSONAL_FORMS, PRONOUN_FORMS, UNKNOWN, MentionTable

_DISTANCE_BOUNDS = torch.tensor([0, 1, 2, 3, 4, 7, 15, 31, 63])
_DISTANCES = len(_DISTANCE_BOUNDS) + 1
_COSINE_BOUNDS = torch.tensor([0.0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.75])
_COSINES = len(_COSINE_BOUNDS) + 1
_SAME_SPEAKER, _OTHER_SPEAKER, _UNKNOWN_SPEAKER = range(3)
_SPEAKER_RELATIONS = 3
_PERSONS = PRONOUN_FORMS + 1
"""Each class of pronoun, and one for all other mentions."""
_STRING_MATCHES = 4
"""Nothing, the head, the core, the whole text."""
_SHARED_COUNTS = 3
"""No word, one, more."""
_GAPS = 5
"""Inside, and then no word between, one, two, more."""
_FLAG_PAIRS = 4
"""The combinations of two truth values."""
_ROLES = PERSONAL_FORMS + 1
"""I, we, you, and any other mention."""
_WORD_BOUNDS = torch.tensor([-1, 2, 5, 10, 20, 40, 80, 160])
_WORD_DISTANCES = len(_WORD_BOUNDS) + 1
_RECENT_MENTIONS = 120
"""A topic is counted over this many, so that a long document counts as the excerpts of training do."""
_FREQUENCY_BOUNDS = torch.tensor([1, 2, 4])
_FREQUENCIES = len(_FREQUENCY_BOUNDS) + 1
_REPEATS = 3
"""Never, once, more often."""
_KINDS_OF_PAIR = _FLAG_PAIRS + 2
"""Which of two mentions with different heads are pronouns, and then whether two with the same head are."""


def _mention_distance(table: MentionTable, i: Tensor, j: Tensor) -> Tensor:
    return torch.bucketize(i - j - 1, _DISTANCE_BOUNDS)


def _sentence_distance(table: MentionTable, i: Tensor, j: Tensor) -> Tensor:
    return torch.bucketize(table.sentences[i] - table.sentences[j], _DISTANCE_BOUNDS)


def _turn_distance(table: MentionTable, i: Tensor, j: Tensor) -> Tensor:
    return torch.bucketize(table.turns[i] - table.turns[j], _DISTANCE_BOUNDS)


def _speaker_relation(table: MentionTable, i: Tensor, j: Tensor) -> Tensor:
    """All other speakers share a bin, since chats of two would never train one for a third party."""
    first, second = table.speakers[i], table.speakers[j]
    relation = torch.where(first == second, _SAME_SPEAKER, _OTHER_SPEAKER)
    return relation.masked_fill((first == UNKNOWN) | (second == UNKNOWN), _UNKNOWN_SPEAKER)


def _persons_by_speaker(table: MentionTable, i: Tensor, j: Tensor) -> Tensor:
    """Such as "I" after "you" of another speaker."""
    persons = table.forms.clamp(max=PRONOUN_FORMS)
    both_persons = _crossed(persons[i], persons[j], _PERSONS)
    return _crossed(both_persons, _speaker_relation(table, i, j), _SPEAKER_RELATIONS)


def _string_match(table: MentionTable, i: Tensor, j: Tensor) -> Tensor:
    """Nothing, the head, the core or the whole text; apart for each form of the anaphor."""
    match = torch.zeros_like(i)
    for level, texts in enumerate((table.heads, table.cores, table.texts), start=1):
        match = torch.where(texts[i] == texts[j], level, match)
    return _crossed(table.forms[i], match, _STRING_MATCHES)


def _shared_content(table: MentionTable, i: Tensor, j: Tensor) -> Tensor:
    """Content words in common (0, 1, more), and whether those are all of the anaphor's, or of the antecedent's."""
    first, second = table.content[i], table.content[j]  # [pairs, words]
    is_in_second = (first[:, :, None] == second[:, None, :]).any(2)
    shared = (is_in_second & (first != UNKNOWN)).sum(1)
    is_all_of_first = shared == (first != UNKNOWN).sum(1)
    is_all_of_second = shared == (second != UNKNOWN).sum(1)
    shared_bin = shared.clamp(max=_SHARED_COUNTS - 1)
    return _crossed(shared_bin, _flag_pair(is_all_of_first, is_all_of_second), _FLAG_PAIRS)


def _nesting(table: MentionTable, i: Tensor, j: Tensor) -> Tensor:
    """The anaphor lies inside the antecedent, or the words between the two (none, 1, 2, more)."""
    words_between = table.spans.starts[i] - table.spans.ends[j]
    return (words_between + 1).clamp(0, _GAPS - 1)  # Inside, the number of words between is negative.


def _similarity(table: MentionTable, i: Tensor, j: Tensor) -> Tensor:
    """The cosine of the head words, which holds for words that training never met; apart for pronouns."""
    anaphors, rows = i.unique(return_inverse=True)
    antecedents, columns = j.unique(return_inverse=True)
    all_cosines = table.directions[anaphors] @ table.directions[antecedents].T  # [anaphors, antecedents]
    cosine_bin = torch.bucketize(all_cosines[rows, columns], _COSINE_BOUNDS)
    is_pronoun = table.forms < PRONOUN_FORMS
    return _crossed(cosine_bin, _flag_pair(is_pronoun[i], is_pronoun[j]), _FLAG_PAIRS)


def _number_of_antecedent(table: MentionTable, i: Tensor, j: Tensor) -> Tensor:
    """Apart for each class of pronoun, such as "they" after a coordination."""
    return _crossed(table.forms[i].clamp(max=PRONOUN_FORMS), table.numbers[j], len(NUMBERS))


def _both_numbers(table: MentionTable, i: Tensor, j: Tensor) -> Tensor:
    return _crossed(table.numbers[i], table.numbers[j], len(NUMBERS))


def _addressee(table: MentionTable, i: Tensor, j: Tensor) -> Tensor:
    """Whether the antecedent's speaker has the turn before the anaphor's, or the one after, as "you" tends to."""
    spoke_before = table.previous_speakers[i] == table.speakers[j]
    speaks_next = table.next_speakers[i] == table.speakers[j]
    neighbour = _flag_pair(spoke_before, speaks_next).masked_fill(table.speakers[j] == UNKNOWN, 0)
    roles = table.forms.clamp(max=PERSONAL_FORMS)
    return _crossed(_crossed(roles[i], roles[j], _ROLES), neighbour, _FLAG_PAIRS)


def _topic(table: MentionTable, i: Tensor, j: Tensor) -> Tensor:
    """How often the antecedent's head was said of late, and how often since the antecedent."""
    count = len(table.heads)
    by_head_and_row, _ = torch.sort(table.heads * count + torch.arange(count))

    def place_of(rows: Tensor) -> Tensor:
        """Two of these differ by the number of mentions between their rows that have the antecedent's head."""
        return torch.searchsorted(by_head_and_row, table.heads[j] * count + rows)

    recent = place_of(i) - place_of((i - _RECENT_MENTIONS).clamp(min=0))
    since = place_of(i) - place_of(j + 1)
    counts = _crossed(torch.bucketize(recent, _FREQUENCY_BOUNDS), since.clamp(max=_REPEATS - 1), _REPEATS)

    is_pronoun = table.forms < PRONOUN_FORMS
    has_same_head = table.heads[i] == table.heads[j]
    kind = torch.where(has_same_head, _FLAG_PAIRS + is_pronoun[i], _flag_pair(is_pronoun[i], is_pronoun[j]))
    return _crossed(counts, kind, _KINDS_OF_PAIR)


def _word_distance(table: MentionTable, i: Tensor, j: Tensor) -> Tensor:
    """Apart for each class of pronoun, since "that" reaches less far than "she"."""
    distance = torch.bucketize(table.spans.starts[i] - table.spans.ends[j], _WORD_BOUNDS)
    return _crossed(table.forms[i].clamp(max=PRONOUN_FORMS), distance, _WORD_DISTANCES)


def _crossed(first: Tensor, second: Tensor, second_bins: int) -> Tensor:
    """A bin for each combination of two features."""
    return first.long() * second_bins + second.long()


def _flag_pair(first: Tensor, second: Tensor) -> Tensor:
    """One of `_FLAG_PAIRS` bins for two truth values."""
    return _crossed(first, second, second_bins=2)


class _Column(NamedTuple):
    bins: int
    compute: Callable[[MentionTable, Tensor, Tensor], Tensor]


_COLUMNS: dict[PairFeature, list[_Column]] = {
    "distance": [_Column(_DISTANCES, _mention_distance), _Column(_DISTANCES, _sentence_distance)],
    "speaker": [_Column(_SPEAKER_RELATIONS, _speaker_relation), _Column(_DISTANCES, _turn_distance)],
    "pronouns": [_Column(_PERSONS * _PERSONS * _SPEAKER_RELATIONS, _persons_by_speaker)],
    "strings": [
        _Column(len(FORMS) * _STRING_MATCHES, _string_match),
        _Column(_SHARED_COUNTS * _FLAG_PAIRS, _shared_content),
    ],
    "nesting": [_Column(_GAPS, _nesting)],
    "similarity": [_Column(_COSINES * _FLAG_PAIRS, _similarity)],
    "number": [_Column(_PERSONS * len(NUMBERS), _number_of_antecedent), _Column(len(NUMBERS) ** 2, _both_numbers)],
    "addressee": [_Column(_ROLES * _ROLES * _FLAG_PAIRS, _addressee)],
    "salience": [
        _Column(_FREQUENCIES * _REPEATS * _KINDS_OF_PAIR, _topic),
        _Column(_PERSONS * _WORD_DISTANCES, _word_distance),
    ],
}


def feature_sizes(names: Sequence[PairFeature]) -> list[int]:
    """The number of bins in each column of `pair_features`."""
    return [column.bins for name in names for column in _COLUMNS[name]]


def pair_features(names: Sequence[PairFeature], table: MentionTable, pairs: Tensor) -> Tensor:
    """[pairs, columns] for [2, pairs] of (anaphor, antecedent) rows."""
    anaphors, antecedents = pairs
    columns = [column.compute(table, anaphors, antecedents) for name in names for column in _COLUMNS[name]]
    if not columns:
        return pairs.new_zeros(len(anaphors), 0)
    return torch.stack(columns, dim=1)
