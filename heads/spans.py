"""Candidate spans as tensors."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from heads.scheme import SpanKey
from storage.document import KINDS

PHRASE, STEP, NULL = (KINDS.index(kind) for kind in ("phrase", "step", "null"))


@dataclass(frozen=True)
class Spans:
    """Half-open word ranges and their kinds (indexes into `KINDS`), each [spans]."""

    starts: Tensor
    ends: Tensor
    kinds: Tensor

    @classmethod
    def of(cls, keys: Iterable[SpanKey]) -> "Spans":
        rows = [(start, end, KINDS.index(kind)) for start, end, kind in keys]
        return cls(*torch.tensor(rows, dtype=torch.long).reshape(-1, 3).T.contiguous())

    @classmethod
    def join(cls, pieces: Sequence["Spans"]) -> "Spans":
        return cls(*map(torch.cat, zip(*((piece.starts, piece.ends, piece.kinds) for piece in pieces), strict=True)))

    def as_keys(self) -> list[SpanKey]:
        kinds = [KINDS[kind] for kind in self.kinds.tolist()]
        return list(zip(self.starts.tolist(), self.ends.tolist(), kinds, strict=True))

    def shifted(self, words: int) -> "Spans":
        return Spans(self.starts + words, self.ends + words, self.kinds)

    def reading_order(self) -> Tensor:
        """The indexes that sort the spans by start, then the longer first, then by kind."""
        limit = int(self.ends.max()) + 1 if len(self) else 0
        return torch.argsort((self.starts * limit + limit - self.ends) * len(KINDS) + self.kinds, stable=True)

    def __getitem__(self, index: Tensor) -> "Spans":
        return Spans(self.starts[index], self.ends[index], self.kinds[index])

    def __len__(self) -> int:
        return len(self.starts)


def ragged_range(counts: Tensor) -> tuple[Tensor, Tensor]:
    """For counts [2, 3]: the owners [0, 0, 1, 1, 1] and the positions [0, 1, 0, 1, 2]."""
    owners = torch.repeat_interleave(counts)
    return owners, torch.arange(len(owners)) - (counts.cumsum(0) - counts)[owners]


def whole_sentences(lengths: Tensor, kind: int) -> Spans:
    ends = lengths.cumsum(0)
    return Spans(ends - lengths, ends, torch.full_like(ends, kind))


def all_spans(lengths: Tensor, *, max_width: int, nulls: bool) -> Spans:
    """Every phrase of up to `max_width` words inside a sentence, and a null for each sentence if asked."""
    sentences, positions = ragged_range(lengths)
    starts, extra_words = ragged_range((lengths[sentences] - positions).clamp(max=max_width))
    phrases = Spans(starts, starts + extra_words + 1, torch.full_like(starts, PHRASE))
    return Spans.join([phrases, whole_sentences(lengths, NULL)]) if nulls else phrases
