"""Which steps have video, and what training does about those that have none."""

from collections.abc import Sequence
from typing import Literal, get_args

from storage.cache.identity import FeatureSet
from storage.cache.reader import Cache
from storage.document import Document
from storage.errors import PipelineError, name_some, unknown, warn

MissingVideo = Literal["refuse", "mask", "drop"]


def video_coverage(cache: Cache, documents: Sequence[Document], visual: FeatureSet) -> tuple[int, int]:
    """(steps with video, steps)."""
    covered = sum(int(cache.segment_mask(document, visual).sum()) for document in documents)
    return covered, sum(len(document.sentences) for document in documents)


def apply_missing_video(
    cache: Cache, documents: Sequence[Document], visual: FeatureSet, policy: MissingVideo
) -> list[Document]:
    """The documents to train on."""
    if policy not in get_args(MissingVideo):
        raise unknown("--missing-video choice", policy, get_args(MissingVideo))
    complete = [bool(cache.segment_mask(document, visual).all()) for document in documents]
    if all(complete):
        return list(documents)
    lacking = [document.id for document, whole in zip(documents, complete, strict=True) if not whole]
    problem = f"{len(lacking)} of {len(documents)} documents ({name_some(lacking)}) lack video in {cache.path}"
    if policy == "refuse":
        raise PipelineError(
            f"{problem}; a step needs a time and its video extracted with --videos, or an imported vector.\n"
            "Or choose --missing-video mask or drop, or --visual-features none."
        )
    if policy == "mask":
        if not video_coverage(cache, documents, visual)[0]:
            raise PipelineError(f"No step of the corpus has video in {cache.path}. Use --visual-features none.")
        warn(f"{problem}; their steps without video are masked.")
        return list(documents)
    if not any(complete):
        raise PipelineError(f"{problem}, so dropping them leaves nothing. Use --visual-features none.")
    warn(f"{problem}, and are left out.")
    return [document for document, whole in zip(documents, complete, strict=True) if whole]
