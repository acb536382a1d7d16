"""Fine-tune, extract, train, predict and score. Each stage finds out for itself what is current, and skips that."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from storage.atomic import require_writable
from storage.cache.identity import FeatureSet
from storage.cache.reader import Cache
from storage.errors import PipelineError, name_some, unknown, warn
from workflows.experiments.grid.cells import CELLS, plan_cells, warn_of_languages
from workflows.experiments.grid.corpora import Corpora
from workflows.experiments.grid.jobs import Execution
from workflows.experiments.grid.report import AblationReport, Draw, ResultsFolder
from workflows.experiments.grid.rows import Row, rows_of, with_present_tests
from workflows.experiments.grid.running import CELL_STAGES, run_cells
from workflows.experiments.grid.settings_file import blaming, read_settings
from workflows.experiments.workflow.encoders import EncoderChoice, encoders_of
from workflows.experiments.workflow.extraction import Extraction, total
from workflows.experiments.workflow.feature_sets import SetFinder
from workflows.experiments.workflow.keys import Workflow
from workflows.experiments.workflow.places import GivenPath, Places, find_workflow, places_of, require_corpora
from workflows.experiments.workflow.tuning import Tuning
from workflows.experiments.workflow.videos import check_videos
from workflows.extract.report import ExtractReport, describe_failures
from workflows.finetune.finetune import FinetuneReport

STAGES = ("finetune", "extract", *CELL_STAGES)


@dataclass(frozen=True, kw_only=True)
class Overrides:
    """The arguments that stand in for the file's keys of the same names. None leaves a key as it is."""

    data: GivenPath
    out: GivenPath
    cache: GivenPath
    videos: GivenPath
    text_model: str | None
    vision_model: str | None
    text_features: str | None
    visual_features: str | None
    preset: str | None


@dataclass(frozen=True, kw_only=True)
class RunReport:
    """What `run` did. A part is None or empty if its stages were not asked for."""

    finetunes: Sequence[FinetuneReport]
    """A report for each encoder that was fine-tuned."""
    extractions: Sequence[ExtractReport]
    """A report for each extraction."""
    ablation: AblationReport | None
    """The report of the stages train, predict and score."""

    @property
    def finetune(self) -> FinetuneReport | None:
        """The first of `finetunes`."""
        return self.finetunes[0] if self.finetunes else None

    @property
    def extract(self) -> ExtractReport | None:
        """The total of `extractions`."""
        return total(self.extractions) if self.extractions else None

    def to_json(self) -> dict[str, Any]:
        """The object that `pipeline run --json` prints."""
        return {
            "finetune": self.finetune.to_json() if self.finetune else None,
            "extract": self.extract.to_json() if self.extract else None,
            "ablation": self.ablation.to_json() if self.ablation else None,
            "finetunes": [report.to_json() for report in self.finetunes],
            "extractions": [report.to_json() for report in self.extractions],
        }


def stages_between(first: str, last: str) -> Sequence[str]:
    for stage in (first, last):
        if stage not in STAGES:
            raise unknown("stage", stage, STAGES)
    stages = STAGES[STAGES.index(first) : STAGES.index(last) + 1]
    if not stages:
        raise PipelineError(f"--from {first} comes after --until {last}. The order is {', '.join(STAGES)}.")
    return stages


def run_workflow(
    workflow: str | Path,
    stages: Sequence[str],
    given: Overrides,
    *,
    format: str | None,
    encoding: str | None,
    overwrite: bool,
    execution: Execution,
    draw: Draw,
) -> RunReport:
    """The work of `pipeline.run`, which explains the arguments."""
    path = find_workflow(workflow)
    file = _read_workflow(path, given)
    with blaming(path):
        rows = rows_of(file, path.parent, given.preset)
    places = places_of(file, path, data=given.data, out=given.out, cache=given.cache, videos=given.videos)
    corpora = Corpora(places.data, format, encoding)
    rows = with_present_tests(rows, corpora)
    encoders = encoders_of(file, rows, places, {"text": given.text_model, "visual": given.vision_model})
    require_corpora(_needed_corpora(file, rows, stages), corpora, file.sources)
    _check_options(file, stages, given, places)
    require_writable(places.out / CELLS)
    folder = ResultsFolder(places.out, path, overwrite=overwrite, draw=draw)
    if "score" in stages:
        folder.claim()

    tuning = Tuning(file.finetune, rows, corpora) if file.finetune else None
    finetunes = []
    if tuning and "finetune" in stages:
        by_folder = {encoder.tuned: encoder for row in rows for encoder in encoders[row.name] if encoder.tuned}
        finetunes = [tuning.run(encoder, execution.progress, execution.on_event) for encoder in by_folder.values()]

    # A set's name is never rebound, so the workflow's own is kept for its own encoders.
    name = file.extract.name if given.text_model is None and given.vision_model is None else None
    extracted: dict[EncoderChoice, FeatureSet] = {}
    extractions: list[ExtractReport] = []
    if "extract" in stages:
        stage = Extraction(file=file, places=places, corpora=corpora, tuning=tuning, name=name, execution=execution)
        extracted, extractions = stage.run(rows, encoders)
    if set(stages).isdisjoint(CELL_STAGES):
        return RunReport(finetunes=finetunes, extractions=extractions, ablation=None)

    _require_all_words(extractions)
    cache = Cache(places.cache)
    finder = SetFinder(
        file=file,
        rows=rows,
        encoders=encoders,
        cache=cache,
        corpora=corpora,
        tuning=tuning,
        name=name,
        extracted=extracted,
    )
    cells = plan_cells(finder.rows_with_sets(), file.seeds, corpora, cache, folder)
    # Extraction has already warned for the sets that it filled.
    warn_of_languages([cell for cell in cells if cell.plan.origin.text not in extracted.values()])
    check_videos(cells, cache, file, places.videos, extracted="extract" in stages)
    ablation = run_cells(cells, cache, folder, stages, execution)
    return RunReport(finetunes=finetunes, extractions=extractions, ablation=ablation)


def _read_workflow(path: Path, given: Overrides) -> Workflow:
    sets = {"text_features": given.text_features, "visual_features": given.visual_features}
    named = {key: name for key, name in sets.items() if name is not None}
    return read_settings(path, Workflow).model_copy(update=named)


def _needed_corpora(file: Workflow, rows: Sequence[Row], stages: Sequence[str]) -> list[str]:
    tuning = file.finetune if "finetune" in stages else None
    paths = [*tuning.corpus, *tuning.dev, *tuning.exclude] if tuning else []
    for row in rows:
        choices = row.choices
        if stages[-1] != "finetune" or (tuning and choices.folds):
            paths += [*choices.corpora, *choices.exclude]
        elif tuning:  # It must know what to leave out.
            paths += [*choices.dev, *choices.test_corpora]
    return paths


def _check_options(file: Workflow, stages: Sequence[str], given: Overrides, places: Places) -> None:
    if "extract" in stages and places.videos and not places.videos.exists():
        raise PipelineError(f"{places.videos} does not exist. Give the folder that holds the videos.")
    if "extract" not in stages and given.videos is not None:
        raise PipelineError("Only the extract stage reads --videos, and it is not run. Leave one of the options out.")
    if given.text_model is not None and file.finetune and "finetune" not in stages:
        warn("--text-model is the model to fine-tune, but that stage is not run. See --text-features.")


def _require_all_words(extractions: Sequence[ExtractReport]) -> None:
    failures = [failure for report in extractions for failure in report.failures]
    of_text = describe_failures(failure for failure in failures if failure.is_of_document)
    if of_text:
        raise PipelineError(f"Heads need every document's words, but extraction failed for {name_some(of_text)}.")
