"""One HTML page of predictions, which needs no network."""

import html
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from features.video.sampling import Mode, Sampling
from heads.metrics.lenient import LinkMatch
from pipeline.render.html.rendering import render_page
from storage.cache.failures import Failure
from storage.cache.reader import Cache
from storage.errors import PipelineError
from storage.outputs import Output, claim_file
from storage.progress import Progress, silent
from workflows.corpus.reading import Source
from workflows.corpus.writing import paths_in
from workflows.extract.report import describe_failures
from workflows.report.content import gather_content
from workflows.report.thumbnails import footage_to_show
from workflows.score import ScoreReport


@dataclass(frozen=True)
class Report:
    """A page that `report` made. One that was not written to a file shows itself in a notebook."""

    path: Path | None
    """Where it was written."""
    documents: int
    """How many it shows."""
    segments: int
    """How many video segments it shows the frames of."""
    failures: tuple[Failure, ...]
    """The segments whose frames could not be read."""
    scores: ScoreReport | None = field(repr=False)
    """With their breakdown, if gold was given."""
    html: str = field(repr=False)
    """The page itself."""

    def to_json(self) -> dict[str, Any]:
        """The object that `pipeline report --json` prints."""
        return {
            "path": str(self.path) if self.path else None,
            "documents": self.documents,
            "segments": self.segments,
            "failures": [asdict(failure) for failure in self.failures],
            "scores": self.scores.to_json() if self.scores else None,
        }

    def _repr_html_(self) -> str | None:
        """A frame keeps the page's script and styles apart from the notebook's."""
        if self.path:
            return None
        frame = 'title="Report" sandbox="allow-scripts" style="width:100%;height:720px;border:0"'
        return f'<iframe {frame} srcdoc="{html.escape(self.html)}"></iframe>'


def report(
    predicted: Source,
    out: str | Path | None = None,
    *,
    gold: Source | None = None,
    against: Source | None = None,
    match: LinkMatch = "exact",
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
    those that the visual set of `cache` holds, or else those of `sampling` and `sampling_seed`. Other videos than
    those that `cache` was made from are refused. `format` and `encoding` describe `gold`, or without it `predicted`.

    `against` is another system's predictions. Each document then lists the links on which the two differ, and with
    `gold` the scores have their paired bootstrap. `match` is as for `score`.

    A page holds up to 3,000 documents, 500,000 words and the frames of 5,000 segments. An earlier report that nobody
    has changed is replaced, and any other file needs `overwrite`.
    """
    path = None if out is None else Path(out).expanduser()
    inputs = paths_in(predicted) + paths_in(gold or ()) + paths_in(against or ())
    output = _claim(path, inputs, overwrite=overwrite) if path else None
    footage = footage_to_show(
        videos,
        frame_rate=frame_rate,
        sampling=Sampling(sampling, sampling_seed),
        cache=cache,
        visual_features=visual_features,
    )
    content = gather_content(
        predicted,
        gold,
        footage,
        against=against,
        match=match,
        format=format,
        encoding=encoding,
        strict=strict,
        progress=progress,
    )

    title = _name_of(predicted) or "Predictions"
    if against is not None:
        title += f" against {_name_of(against) or 'another system'}"
    page = render_page(title, content, failures=describe_failures(content.failures))
    if output:
        output.write_text(page)
    return Report(
        path=path,
        documents=len(content.sheets),
        segments=len(content.thumbnails) - len(content.failures),
        failures=content.failures,
        scores=content.scores,
        html=page,
    )


def _name_of(source: Source) -> str:
    return Path(source).name if isinstance(source, str | Path) else ""


def _claim(path: Path, sources: list[Path], *, overwrite: bool) -> Output:
    if path.is_dir():
        raise PipelineError(f"{path} is a folder. Give the name of a file, such as {path / 'report.html'}.")
    if path.suffix.lower() not in (".html", ".htm"):
        raise PipelineError(f"{path} does not end in .html, so a browser would not open it. Give another --out.")
    files = [source for source in sources if source.expanduser().is_file()]  # A report may lie in a corpus's folder.
    return claim_file(path, "a report", overwrite=overwrite, inputs=files)
