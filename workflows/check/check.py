"""Look a corpus over before any time is spent on it. Loads no torch."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from features.video.videos import Videos
from storage.document import Document
from storage.errors import PipelineError
from storage.formats.textfile import Fault, Skip
from storage.progress import Progress, silent
from storage.sameness import families, keys_of
from workflows.check.statistics import Statistics, count
from workflows.check.videos import VideoCheck, check_videos
from workflows.corpus.formats import Reading
from workflows.corpus.reading import Source, read_either_way, read_unchecked

Likeness = Literal["video", "id", "words", "family"]
"""What two documents have in common. With `family`, each is the same as a third, such as a translation's copy."""


@dataclass(frozen=True, kw_only=True)
class Shared:
    """`others` are ids in the other corpus, and `by` says what they have in common with the document `id`."""

    id: str
    others: tuple[str, ...]
    by: Likeness


@dataclass(frozen=True, kw_only=True)
class CheckReport:
    """What `check` found."""

    statistics: Statistics
    """The counts of documents, words, mentions, and links or clusters."""
    faults: tuple[Fault, ...]
    """Each annotation that could not be read, with its file and line."""
    repeated_ids: tuple[str, ...]
    """The ids that several documents have."""
    videos: VideoCheck | None
    """Which videos are found, missing, too short or unusable. It is None unless `videos` was given."""
    shared: tuple[Shared, ...] | None
    """The documents that the other corpus has too. It is None unless `against` was given."""
    left_out: dict[str, int] = field(default_factory=dict)
    """What the files hold and a document cannot. It is no fault."""
    skipped: tuple[Skip, ...] = ()
    """Each file and line that was not used, with the reason."""
    guessed_encodings: dict[str, str] = field(default_factory=dict)
    """The code page in which each file that is not Unicode was read."""

    @property
    def problems(self) -> int:
        """How many findings `--strict` would fail on."""
        problems = len(self.faults) + len(self.repeated_ids) + len(self.shared or ())
        if self.videos:
            problems += len(self.videos.missing) + len(self.videos.short) + len(self.videos.unusable)
        return problems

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
    """Count what a corpus holds, and list its faults. What is found is returned, and neither raised nor warned of.

    With `videos`, it also finds the steps whose video is missing or too short; `frame_rate` is for videos kept as
    folders of pictures. With `against`, it lists the documents that the other corpus has too, which are those that
    `exclude` would leave out of training.
    """
    if frame_rate is not None and videos is None:
        raise PipelineError("--frame-rate describes folders of pictures under --videos. Give that too.")
    documents = read_unchecked(corpus, Reading(format, encoding))
    others = None if against is None else read_either_way(against, format=format, encoding=encoding)
    coverage = None
    if videos is not None:
        coverage = check_videos(documents, Videos(videos, frame_rate), progress)
    id_counts = Counter(document.id for document in documents)
    skipped = documents.skipped + (others.skipped if others else ())
    return CheckReport(
        statistics=count(documents),
        faults=documents.faults,
        repeated_ids=tuple(name for name, times in id_counts.items() if times > 1),
        left_out=dict(documents.left_out),
        skipped=tuple(dict.fromkeys(skipped)),
        guessed_encodings=dict(documents.guessed_encodings),
        videos=coverage,
        shared=None if others is None else _shared_documents(documents, others),
    )


def _shared_documents(documents: Sequence[Document], others: Sequence[Document]) -> tuple[Shared, ...]:
    names = families([*documents, *others])
    others_by_family = defaultdict(list)
    for other, family in zip(others, names[len(documents) :], strict=True):
        others_by_family[family].append(other)
    shared = []
    for document, family in zip(documents, names[: len(documents)], strict=True):
        relatives = others_by_family.get(family)
        if relatives:
            ids = tuple(dict.fromkeys(other.id for other in relatives))
            shared.append(Shared(id=document.id, others=ids, by=_likeness(document, relatives)))
    return tuple(shared)


def _likeness(document: Document, relatives: Sequence[Document]) -> Likeness:
    if any(document.group == other.group for other in relatives):
        return "video" if document.video else "id"
    keys = set(keys_of(document))
    if any(keys.intersection(keys_of(other)) for other in relatives):
        return "words"
    return "family"
