"""Choose mentions that fit together from scored spans."""

from collections import defaultdict

import torch
from torch import Tensor

from heads.spans import Spans


def select(spans: Spans, scores: Tensor, *, nested: bool, limit: int | None = None) -> Tensor:
    """Indexes of the best spans in reading order, skipping any phrase that clashes with a better one.

    Phrases clash when they cross, and unless `nested`, when they overlap at all.
    """
    keys = spans.as_keys()
    covering: dict[int, list[tuple[int, int]]] = defaultdict(list)
    kept: list[int] = []
    for index in torch.argsort(scores, descending=True, stable=True).tolist():
        if len(kept) == limit:
            break
        start, end, kind = keys[index]
        if kind == "phrase":
            if nested:
                others = covering[start] + covering[end - 1]
                if any(first < start < last < end or start < first < end < last for first, last in others):
                    continue
            elif any(covering[word] for word in range(start, end)):
                continue
            for word in range(start, end):
                covering[word].append((start, end))
        kept.append(index)
    chosen = torch.tensor(kept, dtype=torch.long)
    return chosen[spans[chosen].reading_order()]
