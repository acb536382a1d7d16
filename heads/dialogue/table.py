"""The facts about an excerpt's mentions from which candidates and pair features follow."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from heads.batches import Excerpt
from heads.dialogue.forms import surface_of
from heads.layers.span import rows_of
from heads.spans import Spans

CONTENT_WORDS = 6
NOBODY = 0


@dataclass(frozen=True)
class MentionTable:
    """A row for each span, in reading order. Texts and speakers are numbered from 1 as they first appear.

    `content` is [spans, CONTENT_WORDS], padded with 0.
    `directions` is the unit vector of the mention's head word as the encoder gave it, [spans, width].
    """

    spans: Spans
    forms: Tensor
    texts: Tensor
    cores: Tensor
    heads: Tensor
    content: Tensor
    sentences: Tensor
    turns: Tensor
    speakers: Tensor
    directions: Tensor

    @classmethod
    def of(cls, excerpt: Excerpt, spans: Spans, vectors: Tensor) -> "MentionTable":
        """`spans` and the rows of `vectors` count from the excerpt's first word."""
        words = excerpt.document.words[excerpt.start : excerpt.end]
        surfaces = [surface_of(words[start:end]) for start, end, _ in spans.as_keys()]
        padded = ((*surface.content, *[None] * CONTENT_WORDS)[:CONTENT_WORDS] for surface in surfaces)
        speakers = _numbered(sentence.speaker for sentence in excerpt.sentences)
        _, turns = torch.unique_consecutive(speakers, return_inverse=True)
        sentences = torch.bucketize(spans.starts, excerpt.lengths.cumsum(0), right=True)
        head_offsets = torch.tensor([surface.head_offset for surface in surfaces], dtype=torch.long)
        return cls(
            spans=spans,
            forms=torch.tensor([surface.form for surface in surfaces], dtype=torch.long),
            texts=_numbered(surface.text for surface in surfaces),
            cores=_numbered(surface.core for surface in surfaces),
            heads=_numbered(surface.head.removesuffix("s") for surface in surfaces),
            content=_numbered(word for row in padded for word in row).reshape(-1, CONTENT_WORDS),
            sentences=sentences,
            turns=turns[sentences],
            speakers=speakers[sentences],
            directions=functional.normalize(rows_of(vectors, spans.starts + head_offsets).float(), dim=1).cpu(),
        )


def _numbered(values: Iterable[Hashable]) -> Tensor:
    numbers: dict[Hashable, int] = {None: NOBODY}
    return torch.tensor([numbers.setdefault(value, len(numbers)) for value in values], dtype=torch.long)
