"""Look a corpus over before any time is spent on it. Loads no torch."""

from collections import Counter
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from features.video.videos import Videos
from storage.errors import PipelineError
from storage.formats.textfile import Fault, Skip
from storage.progress import Progress, silent
from workflows.check.overlap import Shared, shared_documents
from workflows.check.statistics import Statistics, count
from workflows.check.videos import VideoCheck, check_videos
from workflows.corpus.formats import Reading
from workflows.corpus.reading import Source, read_unchecked


@dataclass(frozen=True, kw_only=True)
class CheckReport:
    """`videos` and `shared` are None unless they were asked for."""

    statistics: Statistics
    faults: tuple[Fault, ...]
    repeated_ids: tuple[str, ...]
    videos: VideoCheck | None
    shared: tuple[Shared, ...] | None
    left_out: dict[str, int] = field(default_factory=dict)
    """What the files hold and a document cannot. It is no fault."""
    skipped: tuple[Skip, ...] = ()
    guessed_encodings: dict[str, str] = field(default_factory=dict)

    @property
    def problems(self) -> int:
        videos = (*self.videos.missing, *self.videos.short, *self.videos.unusable) if self.videos else ()
        return len(self.faults) + len(self.repeated_ids) + len(videos) + len(self.shared or ())

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"problems": self.problems}


def check(
    corpus: Source,
    *,
    videos: str | Path | None = None,
    against: Source | None = None,
    frame_rate: float | None = None,
    format: str | None = None,
    encoding: str | None = None,
    progress: Progress = silent,
) -> CheckReport:
    """Statistics and annotation faults; with `videos`, their coverage; with `against`, the documents that it has too.

    What is found is returned, and neither raised nor warned of. `frame_rate` is for videos kept as folders of pictures.
    """
    if frame_rate is not None and videos is None:
        raise PipelineError("--frame-rate describes folders of pictures under --videos. Give that too.")
    documents = read_unchecked(corpus, Reading(format, encoding))
    others = None if against is None else read_unchecked(against, Reading())
    coverage = None
    if videos is not None:
        coverage = check_videos(documents, Videos(videos, frame_rate), progress)
    return CheckReport(
        statistics=count(documents),
        faults=documents.faults,
        repeated_ids=tuple(name for name, times in Counter(each.id for each in documents).items() if times > 1),
        left_out=dict(documents.left_out),
        skipped=tuple(dict.fromkeys((*documents.skipped, *(others.skipped if others else ())))),
        guessed_encodings=dict(documents.guessed_encodings),
        videos=coverage,
        shared=None if others is None else shared_documents(documents, others),
    )
