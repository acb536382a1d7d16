"""Gather what a report shows: each document beside its gold one, the scores, and the frames."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from features.video.finding import Video
from features.video.sampling import Sampling
from features.video.videos import segments_by_video
from heads.metrics.counts import pair_documents
from heads.metrics.lenient import LinkMatch, Matched
from heads.tasks import LINKS, task_of
from storage.cache.failures import Failure
from storage.cache.items import Segment
from storage.document import Document
from storage.errors import PipelineError, PipelineWarning, name_some, warn
from storage.progress import Progress
from storage.sameness import SEEN_BY
from workflows.corpus.corpus import Corpus
from workflows.corpus.reading import Source, read
from workflows.report.differences import Difference, differences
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
    differences: Mapping[int, Sequence[Difference]] | None = None
    """If there is another system: where it differs, by the index of the sheet."""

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
    against: Source | None,
    match: LinkMatch,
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

    if truth is None and match != "exact":
        raise PipelineError("--match says how predictions are matched with gold. Give --gold too.")
    others = None if against is None else read(against, strict=strict)

    sheets = _sheets(answers, truth)
    _require_one_page(sheets)
    scores, scoring_warnings = (None, []) if truth is None else _score(truth, answers, others, match)
    sheets = [_matched(sheet, match) for sheet in sheets]  # The scorer has seen to it that their words agree.
    found = None if others is None else _differences(sheets, others, truth, match)
    thumbnails = {} if footage is None else _thumbnails(sheets, footage, progress)
    return ReportContent(sheets, scores, scoring_warnings, thumbnails, found)


def content_with_videos(documents: Sequence[Document], files: Mapping[str, Path], progress: Progress) -> ReportContent:
    """Predictions alone, with the frames of those whose video is among `files`, by its id."""
    sheets = _sheets(Corpus(tuple(documents)), None)
    _require_one_page(sheets)
    segments = _segments_to_show([sheet for sheet in sheets if sheet.text.video in files])
    located = {video_id: Video(file) for video_id, file in files.items()}
    return ReportContent(sheets, None, [], read_thumbnails(segments, located, Sampling("keyframes"), progress))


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


def _matched(sheet: Sheet, match: LinkMatch) -> Sheet:
    """The sheet with what the match counts as the same made equal, so that its verdicts add up to the scores."""
    if sheet.gold is None:
        return sheet
    matched = Matched.of(sheet.gold, sheet.predicted, match)
    return replace(sheet, gold=matched.gold, predicted=matched.predicted)


def _differences(
    sheets: Sequence[Sheet], others: Corpus, gold: Corpus | None, match: LinkMatch
) -> dict[int, list[Difference]]:
    """With gold, the documents that are scored are compared. Without, those that both systems have."""
    if gold is not None:
        other_sheets = [_matched(sheet, match) for sheet in _sheets(others, gold) if sheet.gold]
        return {index: differences(sheets[index], other) for index, other in enumerate(other_sheets)}

    by_id = {document.id: document for document in others}
    shared = {index: sheet for index, sheet in enumerate(sheets) if sheet.text.id in by_id}
    if not shared:
        raise PipelineError("The two systems have no id in common. Check that both predicted the same corpus.")
    reworded = [sheet.text.id for sheet in shared.values() if sheet.text.words != by_id[sheet.text.id].words]
    if reworded:
        raise PipelineError(f"The two systems have other words in {name_some(reworded)}. Predict from the same files.")
    if len(shared) < max(len(sheets), len(others)):
        warn(f"Only the {len(shared)} documents that both systems have are compared.")
    return {
        index: differences(sheet, replace(sheet, predicted=by_id[sheet.text.id])) for index, sheet in shared.items()
    }


def _require_one_page(sheets: Sequence[Sheet]) -> None:
    words = sum(len(sheet.text.words) for sheet in sheets)
    if len(sheets) > MOST_DOCUMENTS or words > MOST_WORDS:
        raise PipelineError(
            f"A page of {len(sheets):,} documents and {words:,} words would be too large for a browser. "
            f"The limits are {MOST_DOCUMENTS:,} documents and {MOST_WORDS:,} words, gold ones included. {_SHOW_A_PART}"
        )


def _score(gold: Corpus, predicted: Corpus, others: Corpus | None, match: LinkMatch) -> tuple[ScoreReport, list[str]]:
    can_be_resampled = len({document.group for document in gold}) > 1
    with warnings.catch_warnings(record=True, action="always") as caught:
        scores = score(gold, predicted, against=others if can_be_resampled else None, match=match, breakdown=True)
        if others is not None and not can_be_resampled:
            score(gold, others, match=match)  # This refuses predictions that do not fit the gold document.
    messages = [str(warning.message) for warning in caught if issubclass(warning.category, PipelineWarning)]
    for message in messages:
        warn(message)
    return scores, messages


def _thumbnails(sheets: Sequence[Sheet], footage: Footage, progress: Progress) -> Thumbnails:
    segments = _segments_to_show(sheets)
    if not segments:
        warn("No document with links has both a video id and times, so the report shows no frames.")
    return read_thumbnails(segments, footage.locate(segments), footage.videos.sampling, progress)


def _without_hidden_times(sheet: Sheet) -> Document:
    """Talk is not shown, so it needs no frames."""
    sentences = [
        sentence if index in sheet.numbers else replace(sentence, time=None)
        for index, sentence in enumerate(sheet.text.sentences)
    ]
    return replace(sheet.text, sentences=tuple(sentences))


def _segments_to_show(sheets: Sequence[Sheet]) -> dict[str, list[Segment]]:
    segments = segments_by_video([_without_hidden_times(sheet) for sheet in sheets if sheet.task.uses_video])
    count = sum(map(len, segments.values()))
    if count > MOST_SEGMENTS:
        raise PipelineError(
            f"A page with the frames of {count:,} segments would be too large for a browser. "
            f"The limit is {MOST_SEGMENTS:,}; without --videos there is none. {_SHOW_A_PART}"
        )
    return segments
