"""One HTML page of predictions, which needs no network."""

import html
import warnings
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from features.video.sampling import Mode, Sampling
from features.video.videos import Videos
from heads.metrics.counts import pair_documents
from heads.tasks import LINKS, task_of
from pipeline.render.html.rendering import render_page
from pipeline.render.html.sheet import Sheet, unjudged
from storage.cache.failures import Failure
from storage.cache.reader import Cache
from storage.errors import PipelineError, PipelineWarning, warn
from storage.outputs import Output, claim_file
from storage.progress import Progress, silent
from workflows.corpus.corpus import Corpus
from workflows.corpus.reading import Source, read
from workflows.corpus.writing import paths_in
from workflows.extract.report import describe_failures
from workflows.score import ScoreReport, score
from workflows.thumbnails import Thumbnails, read_thumbnails, sampling_of


@dataclass(frozen=True)
class Report:
    """`segments` counts those whose frames are shown, and `failures` names the others."""

    path: Path | None
    documents: int
    segments: int
    failures: tuple[Failure, ...]
    scores: ScoreReport | None = field(repr=False)
    html: str = field(repr=False)

    def to_json(self) -> dict[str, Any]:
        return {
            "path": self.path and str(self.path),
            "documents": self.documents,
            "segments": self.segments,
            "failures": [asdict(failure) for failure in self.failures],
            "scores": self.scores and self.scores.to_json(),
        }

    def _repr_html_(self) -> str | None:
        """A page that was not written shows in the notebook, in a frame that keeps its script and styles apart."""
        if self.path:
            return None
        frame = 'title="Report" sandbox="allow-scripts" style="width:100%;height:720px;border:0"'
        return f'<iframe {frame} srcdoc="{html.escape(self.html)}"></iframe>'


def report(
    predicted: Source,
    out: str | Path | None = None,
    *,
    gold: Source | None = None,
    videos: str | Path | None = None,
    cache: str | Path | Cache | None = None,
    visual_features: str | None = None,
    sampling: Mode = "exact",
    sampling_seed: int = 0,
    frame_rate: float | None = None,
    format: str | None = None,
    encoding: str | None = None,
    strict: bool = False,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Report:
    """Show documents on one page, and write it to `out` if that is given.

    With `gold`, each link gets a verdict and the page has the scores. With `videos`, each step has its five frames:
    those that the visual set of `cache` holds, or else those of `sampling` and `sampling_seed`. `format` and
    `encoding` describe `gold`, or without it `predicted`.
    """
    path = None if out is None else Path(out).expanduser()
    output = _claim(path, paths_in(predicted) + paths_in(gold or ()), overwrite=overwrite) if path else None
    if cache is not None and videos is None:
        raise PipelineError("A cache holds no pictures, only the times of its frames. Give --videos too.")
    sampled = sampling_of(cache, visual_features, Sampling(sampling, sampling_seed))
    footage = None if videos is None else Videos(videos, frame_rate, sampled)
    described = partial(read, strict=strict, format=format, encoding=encoding)
    answers = described(predicted) if gold is None else read(predicted, strict=strict)
    if not answers:
        raise PipelineError("There are no documents to report on. Give the output of `predict`, or any corpus.")
    doubts: list[str] = []
    if gold is None:
        usual = task_of(answers)
        sheets, scores = [unjudged(answer, usual=usual) for answer in answers], None
    else:
        truth = described(gold)
        scores, doubts = _score(truth, answers)
        sheets = _judged(truth, answers, scores)

    thumbnails: Thumbnails = {}
    if footage:
        filmed = [sheet.text for sheet in sheets if sheet.task.uses_video]
        thumbnails = read_thumbnails(filmed, footage, progress)
        if not thumbnails:
            warn("No document with links has both a video id and times, so the report shows no frames.")
    failures = tuple(each for each in thumbnails.values() if isinstance(each, Failure))
    title = Path(predicted).name if isinstance(predicted, str | Path) else ""
    page = render_page(
        title or "Predictions",
        sheets,
        scores=scores,
        thumbnails=thumbnails,
        warnings=doubts,
        failures=describe_failures(failures),
    )
    if output:
        output.write_text(page)
    return Report(path, len(sheets), len(thumbnails) - len(failures), failures, scores, page)


def _claim(path: Path, sources: list[Path], *, overwrite: bool) -> Output:
    if path.is_dir():
        raise PipelineError(f"{path} is a folder. Give the name of a file, such as {path / 'report.html'}.")
    if path.suffix.lower() not in (".html", ".htm"):
        raise PipelineError(f"{path} does not end in .html, so a browser would not open it. Give another --out.")
    files = [source for source in sources if source.expanduser().is_file()]  # A report may lie in a corpus's folder.
    return claim_file(path, "a report", overwrite=overwrite, inputs=files)


def _score(gold: Corpus, predicted: Corpus) -> tuple[ScoreReport, list[str]]:
    """The scorer's warnings, as of a leak, go on the page too: it is passed around without the terminal's output."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        scores = score(gold, predicted, breakdown=True)
    doubts = [str(each.message) for each in caught if issubclass(each.category, PipelineWarning)]
    for doubt in doubts:
        warn(doubt)
    return scores, doubts


def _judged(gold: Corpus, predicted: Corpus, scores: ScoreReport) -> list[Sheet]:
    task, known = task_of(gold) or LINKS, {truth.id for truth in gold}
    paired = [
        Sheet(answer, truth, task, "no prediction" if truth.id in scores.missing else "")
        for truth, answer in pair_documents(gold, predicted)
    ]
    return paired + [unjudged(answer, "not in the gold corpus", task) for answer in predicted if answer.id not in known]
