"""The categorical features φ(i, j) of a pair of mentions."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from heads.dialogue.forms import FORMS, PRONOUN_FORMS
from heads.dialogue.table import NOBODY, MentionTable
from heads.settings import PairFeature

_DISTANCE_BINS = torch.tensor([0, 1, 2, 3, 4, 7, 15, 31, 63])
_DISTANCES = len(_DISTANCE_BINS) + 1
_COSINE_BINS = torch.tensor([0.0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.75])
_SPEAKER_RELATIONS = 3
_PERSONS = PRONOUN_FORMS + 1

Column = Callable[[MentionTable, Tensor, Tensor], Tensor]


def _mention_distance(table: MentionTable, i: Tensor, j: Tensor) -> Tensor:
    return torch.bucketize(i - j - 1, _DISTANCE_BINS)


def _sentence_distance(table: MentionTable, i: Tensor, j: Tensor) -> Tensor:
    return torch.bucketize(table.sentences[i] - table.sentences[j], _DISTANCE_BINS)


def _turn_distance(table: MentionTable, i: Tensor, j: Tensor) -> Tensor:
    return torch.bucketize(table.turns[i] - table.turns[j], _DISTANCE_BINS)


def _speaker_relation(table: MentionTable, i: Tensor, j: Tensor) -> Tensor:
    """0: the same speaker, 1: another, 2: unknown. Chats of two would never train a bin for a third party."""
    mine, theirs = table.speakers[i], table.speakers[j]
    return torch.where((mine == NOBODY) | (theirs == NOBODY), 2, mine != theirs)


def _persons_by_speaker(table: MentionTable, i: Tensor, j: Tensor) -> Tensor:
    persons = table.forms.clamp(max=PRONOUN_FORMS)
    return (persons[i] * _PERSONS + persons[j]) * _SPEAKER_RELATIONS + _speaker_relation(table, i, j)


def _string_match(table: MentionTable, i: Tensor, j: Tensor) -> Tensor:
    """0: nothing, 1: the head, 2: the core, 3: the whole text; apart for each form of the anaphor."""
    match = torch.zeros_like(i)
    for level, texts in enumerate((table.heads, table.cores, table.texts), start=1):
        match = torch.where(texts[i] == texts[j], level, match)
    return table.forms[i] * 4 + match


def _shared_content(table: MentionTable, i: Tensor, j: Tensor) -> Tensor:
    """Content words in common (0, 1, more), and whether those are all of the anaphor's, or of the antecedent's."""
    mine, theirs = table.content[i], table.content[j]
    shared = ((mine[:, :, None] == theirs[:, None, :]).any(2) & (mine != 0)).sum(1)
    return shared.clamp(max=2) * 4 + (shared == (mine != 0).sum(1)) * 2 + (shared == (theirs != 0).sum(1))


def _nesting(table: MentionTable, i: Tensor, j: Tensor) -> Tensor:
    """Words between the two (none, 1, 2, more), or the anaphor lies inside the antecedent."""
    return (table.spans.starts[i] - table.spans.ends[j]).clamp(-1, 3) + 1


def _similarity(table: MentionTable, i: Tensor, j: Tensor) -> Tensor:
    """The cosine of the head words, which holds for words that training never met; apart for pronouns."""
    (rows, row), (columns, column) = i.unique(return_inverse=True), j.unique(return_inverse=True)
    cosines = (table.directions[rows] @ table.directions[columns].T)[row, column]
    pronouns = (table.forms[i] < PRONOUN_FORMS) * 2 + (table.forms[j] < PRONOUN_FORMS)
    return torch.bucketize(cosines, _COSINE_BINS) * 4 + pronouns


_COLUMNS: dict[PairFeature, list[tuple[int, Column]]] = {
    "distance": [(_DISTANCES, _mention_distance), (_DISTANCES, _sentence_distance)],
    "speaker": [(_SPEAKER_RELATIONS, _speaker_relation), (_DISTANCES, _turn_distance)],
    "pronouns": [(_PERSONS * _PERSONS * _SPEAKER_RELATIONS, _persons_by_speaker)],
    "strings": [(len(FORMS) * 4, _string_match), (12, _shared_content)],
    "nesting": [(5, _nesting)],
    "similarity": [((len(_COSINE_BINS) + 1) * 4, _similarity)],
}


def feature_sizes(names: Sequence[PairFeature]) -> list[int]:
    return [size for name in names for size, _ in _COLUMNS[name]]


def pair_features(names: Sequence[PairFeature], table: MentionTable, pairs: Tensor) -> Tensor:
    """[pairs, features] for [2, pairs] of (anaphor, antecedent) rows."""
    columns = [column(table, *pairs) for name in names for _, column in _COLUMNS[name]]
    return torch.stack(columns, dim=1) if columns else pairs.new_zeros(pairs.shape[1], 0)
