"""Gather what a report shows: each document beside its gold one, the scores, and the frames."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

from features.video.videos import segments_by_video
from heads.metrics.counts import pair_documents
from heads.tasks import LINKS, task_of
from storage.cache.failures import Failure
from storage.errors import PipelineError, PipelineWarning, warn
from storage.progress import Progress
from storage.sameness import SEEN_BY
from workflows.corpus.corpus import Corpus
from workflows.corpus.reading import Source, read
from workflows.report.sheets import Sheet, unjudged
from workflows.report.thumbnails import Footage, Thumbnails, read_thumbnails
from workflows.score import ScoreReport, score

MOST_DOCUMENTS = 3_000
MOST_WORDS = 500_000
MOST_SEGMENTS = 5_000
"""A recipe takes about 25 kB of the page, and a segment's frames 20 kB. Each limit is near 100 MB."""

_SHOW_A_PART = (
    "Report on a part of the documents, such as the first lines of a .jsonl file or `corpus[:1000]` in Python. "
    "`pipeline score --breakdown` scores any number."
)


@dataclass(frozen=True)
class ReportContent:
    """`warnings` are the scorer's. They go on the page too, since it is passed around without the terminal's output."""

    sheets: Sequence[Sheet]
    scores: ScoreReport | None
    warnings: Sequence[str]
    thumbnails: Thumbnails

    @property
    def seen(self) -> set[str]:
        """The ids of the documents that the model or its encoder saw in training."""
        marked = {sheet.predicted.id for sheet in self.sheets if sheet.predicted.source.get(SEEN_BY)}
        return marked.union(self.scores.leaked) if self.scores else marked

    @property
    def failures(self) -> tuple[Failure, ...]:
        """The segments whose frames could not be read."""
        return tuple(frames for frames in self.thumbnails.values() if isinstance(frames, Failure))


def gather_content(
    predicted: Source,
    gold: Source | None,
    footage: Footage | None,
    *,
    format: str | None,
    encoding: str | None,
    strict: bool,
    progress: Progress,
) -> ReportContent:
    """`format` and `encoding` describe `gold`, or without it `predicted`."""
    if gold is None:
        answers, truth = read(predicted, strict=strict, format=format, encoding=encoding), None
    else:
        answers, truth = read(predicted, strict=strict), read(gold, strict=strict, format=format, encoding=encoding)
    if not answers:
        raise PipelineError("There are no documents to report on. Give the output of `predict`, or any corpus.")

    sheets = _sheets(answers, truth)
    _require_one_page(sheets)
    scores, scoring_warnings = (None, []) if truth is None else _score(truth, answers)
    thumbnails = {} if footage is None else _thumbnails(sheets, footage, progress)
    return ReportContent(sheets, scores, scoring_warnings, thumbnails)


def _sheets(predicted: Corpus, gold: Corpus | None) -> list[Sheet]:
    """One for each gold document, and then one for each other prediction."""
    if gold is None:
        usual = task_of(predicted)
        return [unjudged(answer, usual=usual) for answer in predicted]

    task = task_of(gold) or LINKS
    predicted_ids = {answer.id for answer in predicted}
    gold_ids = {truth.id for truth in gold}
    sheets = []
    for truth, answer in pair_documents(gold, predicted):
        sheets.append(Sheet(answer, truth, task, note="" if truth.id in predicted_ids else "no prediction"))
    for answer in predicted:
        if answer.id not in gold_ids:
            sheets.append(unjudged(answer, "not in the gold corpus", task))
    return sheets


def _require_one_page(sheets: Sequence[Sheet]) -> None:
    words = sum(len(sheet.text.words) for sheet in sheets)
    if len(sheets) > MOST_DOCUMENTS or words > MOST_WORDS:
        raise PipelineError(
            f"A page of {len(sheets):,} documents and {words:,} words would be too large for a browser. "
            f"The limits are {MOST_DOCUMENTS:,} documents and {MOST_WORDS:,} words, gold ones included. {_SHOW_A_PART}"
        )


def _score(gold: Corpus, predicted: Corpus) -> tuple[ScoreReport, list[str]]:
    with warnings.catch_warnings(record=True, action="always") as caught:
        scores = score(gold, predicted, breakdown=True)
    messages = [str(warning.message) for warning in caught if issubclass(warning.category, PipelineWarning)]
    for message in messages:
        warn(message)
    return scores, messages


def _thumbnails(sheets: Sequence[Sheet], footage: Footage, progress: Progress) -> Thumbnails:
    segments = segments_by_video([sheet.text for sheet in sheets if sheet.task.uses_video])
    count = sum(map(len, segments.values()))
    if count > MOST_SEGMENTS:
        raise PipelineError(
            f"A page with the frames of {count:,} segments would be too large for a browser. "
            f"The limit is {MOST_SEGMENTS:,}; without --videos there is none. {_SHOW_A_PART}"
        )
    if count == 0:
        warn("No document with links has both a video id and times, so the report shows no frames.")
    return read_thumbnails(segments, footage, progress)
