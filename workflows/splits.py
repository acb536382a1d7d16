"""Hold out dev data by video, so that translations of a recipe stay on one side."""

from collections.abc import Sequence

from storage.digests import digest_json
from storage.document import Document
from storage.errors import PipelineError


def hold_out(documents: Sequence[Document], *, fraction: float, fold: int) -> tuple[list[Document], list[Document]]:
    """(train, dev). The split depends on the ids alone, so that every seed and setting meets the same dev set."""
    groups = sorted({document.group for document in documents}, key=digest_json)
    if len(groups) < 2:
        raise PipelineError(
            "One video or document cannot be split into training and dev data. Add more, or give --dev."
        )
    size = max(1, round(fraction * len(groups)))
    held = {groups[(fold * size + index) % len(groups)] for index in range(size)}
    return [d for d in documents if d.group not in held], [d for d in documents if d.group in held]
