"""Spans of words as tensors: listing the candidates, and choosing those that fit together."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from heads.batches import offsets_of
from heads.scheme import SpanKey
from storage.document import KINDS, Range

PHRASE = KINDS.index("phrase")
STEP = KINDS.index("step")
NULL = KINDS.index("null")


@dataclass(frozen=True)
class Spans:
    """Half-open word ranges and their kinds (indexes into `KINDS`), each [spans]."""

    starts: Tensor
    ends: Tensor
    kinds: Tensor
    total_width: int = field(init=False)
    """The words of all the spans, counted while they are on the CPU, since a GPU would have to be waited for."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "total_width", int((self.ends - self.starts).sum()))

    @classmethod
    def of(cls, keys: Iterable[SpanKey]) -> "Spans":
        rows = [(start, end, KINDS.index(kind)) for start, end, kind in keys]
        starts, ends, kinds = torch.tensor(rows, dtype=torch.long).reshape(-1, 3).T.contiguous()
        return cls(starts, ends, kinds)

    @classmethod
    def join(cls, pieces: Sequence["Spans"]) -> "Spans":
        """Spans of the same text."""
        return cls(
            torch.cat([piece.starts for piece in pieces]),
            torch.cat([piece.ends for piece in pieces]),
            torch.cat([piece.kinds for piece in pieces]),
        )

    @classmethod
    def join_texts(cls, pieces: Sequence["Spans"], word_counts: Iterable[int]) -> "Spans":
        """Spans of several texts, counted through the texts one after another."""
        joined = cls.join(pieces)
        span_counts = torch.tensor([len(piece) for piece in pieces])
        return joined.shifted(torch.tensor(offsets_of(word_counts)).repeat_interleave(span_counts))

    def as_keys(self) -> list[SpanKey]:
        kinds = [KINDS[kind] for kind in self.kinds.tolist()]
        return list(zip(self.starts.tolist(), self.ends.tolist(), kinds, strict=True))

    def shifted(self, words: int | Tensor) -> "Spans":
        return Spans(self.starts + words, self.ends + words, self.kinds)

    def reading_order(self) -> Tensor:
        """The indexes that sort the spans by start, then the longer first, then by kind."""
        return sort_order(self.starts, -self.ends, self.kinds)

    def __getitem__(self, index: Tensor) -> "Spans":
        return Spans(self.starts[index], self.ends[index], self.kinds[index])

    def __len__(self) -> int:
        return len(self.starts)


def sort_order(*columns: Tensor) -> Tensor:
    """The indexes that sort rows by the first column, then by the second, and so on."""
    order = torch.arange(len(columns[0]))
    for column in reversed(columns):
        order = order[column[order].argsort(stable=True)]
    return order


def run_starts(counts: Tensor) -> Tensor:
    """For counts [2, 3, 1]: where each run begins, [0, 2, 5]."""
    return counts.cumsum(0) - counts


def ragged_range(counts: Tensor, total: int | None = None) -> tuple[Tensor, Tensor]:
    """For counts [2, 3]: the owners [0, 0, 1, 1, 1] and the positions [0, 1, 0, 1, 2].

    Given their `total`, a GPU need not be waited for.
    """
    owners = torch.repeat_interleave(counts, output_size=total)
    return owners, torch.arange(len(owners), device=counts.device) - run_starts(counts)[owners]


def whole_sentences(lengths: Tensor, kind: int) -> Spans:
    return Spans(run_starts(lengths), lengths.cumsum(0), torch.full_like(lengths, kind))


def all_spans(lengths: Tensor, *, max_width: int, nulls: bool) -> Spans:
    """Every phrase of up to `max_width` words inside a sentence, and a null for each sentence if asked."""
    sentences, positions = ragged_range(lengths)  # [words]
    words_left = lengths[sentences] - positions
    starts, extra_words = ragged_range(words_left.clamp(max=max_width))  # [phrases]
    phrases = Spans(starts, starts + extra_words + 1, torch.full_like(starts, PHRASE))
    return Spans.join([phrases, whole_sentences(lengths, NULL)]) if nulls else phrases


def select(spans: Spans, scores: Tensor, *, nested: bool, limit: int | None = None) -> Tensor:
    """Indexes of the best spans in reading order, skipping any phrase that clashes with a better one.

    Phrases clash when they cross, and unless `nested`, when they overlap at all.
    """
    keys = spans.as_keys()
    clashes = _crosses if nested else _overlaps
    phrases_at: dict[int, list[Range]] = defaultdict(list)
    kept: list[int] = []
    for index in torch.argsort(scores, descending=True, stable=True).tolist():
        if len(kept) == limit:
            break
        start, end, kind = keys[index]
        if kind == "phrase":
            if clashes(start, end, phrases_at):
                continue
            for word in range(start, end):
                phrases_at[word].append((start, end))
        kept.append(index)
    chosen = torch.tensor(kept, dtype=torch.long)
    return chosen[spans[chosen].reading_order()]


def _overlaps(start: int, end: int, phrases_at: Mapping[int, list[Range]]) -> bool:
    return any(phrases_at[word] for word in range(start, end))


def _crosses(start: int, end: int, phrases_at: Mapping[int, list[Range]]) -> bool:
    for other_start, other_end in phrases_at[start] + phrases_at[end - 1]:
        if other_start < start < other_end < end or start < other_start < end < other_end:
            return True
    return False
