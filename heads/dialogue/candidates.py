"""Which earlier mentions each mention may point to: a bounded number, so that time grows linearly."""

import torch
from torch import Tensor

from heads.dialogue.forms import FORMS, PERSONAL_FORMS
from heads.dialogue.table import MentionTable
from heads.spans import ragged_range


def candidate_pairs(table: MentionTable, *, near: int, far: int) -> Tensor:
    """[2, pairs] of (anaphor, antecedent) rows, sorted.

    A mention gets the `near` mentions before it and, from any distance beyond those, the latest `far` that share
    its text, its head, or its first content word. I, we and you get those of the same form and speaker.
    """
    count = len(table.spans)
    rows = torch.arange(count)
    anaphors, back = ragged_range(rows.clamp(max=near))
    pairs = [anaphors * count + anaphors - back - 1]
    person = table.speakers * len(FORMS) + table.forms + 1
    first_content = torch.where(table.forms < PERSONAL_FORMS, -person, table.content[:, 0])
    for keys in (table.texts, table.heads, first_content):
        ordered, order = torch.sort(keys * count + rows)
        group_starts = torch.searchsorted(ordered, keys * count)
        beyond_near = torch.searchsorted(ordered, keys * count + (rows - near).clamp(min=0))
        anaphors, back = ragged_range((beyond_near - group_starts).clamp(max=far) * (keys != 0))
        pairs.append(anaphors * count + order[beyond_near[anaphors] - back - 1])
    distinct = torch.unique(torch.cat(pairs))
    return torch.stack([distinct // max(count, 1), distinct % max(count, 1)])
