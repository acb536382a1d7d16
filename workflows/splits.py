"""Split documents by video, so that translations of a recipe stay on one side."""

from collections.abc import Iterable, Sequence

from storage.digests import digest_json
from storage.document import Document
from storage.errors import PipelineError, warn


def hold_out(
    documents: Sequence[Document], *, fraction: float, fold: int, key: str = "dev_fold"
) -> tuple[list[Document], list[Document]]:
    """(train, dev). The split depends on the ids alone, so that every seed and setting meets the same dev set."""
    groups = _shuffled(documents)
    if len(groups) < 2:
        raise PipelineError(
            "One video or document cannot be split into training and dev data. Add more, or give --dev."
        )
    size = max(1, round(fraction * len(groups)))
    whole, rest = divmod(len(groups), size)
    advice = "To score each video exactly once, write `folds = K` in a grid."
    if fold >= whole:
        warn(f"{key} {fold} overlaps earlier folds: {len(groups)} videos or documents make {whole} of {size}. {advice}")
    elif fold and fold == whole - 1 and rest:
        warn(f"{key} 0 to {fold} leave {rest} of {len(groups)} videos or documents in no fold. {advice}")
    held = {groups[(fold * size + index) % len(groups)] for index in range(size)}
    return [d for d in documents if d.group not in held], [d for d in documents if d.group in held]


def partition(documents: Iterable[Document], folds: int) -> dict[str, int]:
    """The fold of each video. The folds' sizes differ by at most one."""
    return {group: rank % folds for rank, group in enumerate(_shuffled(documents))}


def _shuffled(documents: Iterable[Document]) -> list[str]:
    return sorted({document.group for document in documents}, key=digest_json)
