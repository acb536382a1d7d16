"""Fine-tune, extract, train, predict and score. Each stage finds out for itself what is current, and skips that."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from features.hardware import check_device
from storage.cache.identity import FeatureSet, Modality
from storage.cache.reader import Cache
from storage.errors import PipelineError, name_some, unknown, warn
from storage.progress import OnEvent, Progress, silent
from workflows.ablate.ablate import CELL_STAGES, run_cells
from workflows.ablate.cells import plan_cells, warn_of_languages
from workflows.ablate.corpora import Corpora
from workflows.ablate.report import AblationReport, claim_folder
from workflows.ablate.rows import Row, rows_of, with_present_tests
from workflows.ablate.settings_file import blaming, read_settings
from workflows.executor.options import Scheduler, check_cluster
from workflows.extract.report import ExtractReport, describe_failures
from workflows.finetune.finetune import FinetuneReport
from workflows.run.encoders import Choice, choices_of
from workflows.run.extraction import extract_all, total
from workflows.run.feature_sets import SetFinder
from workflows.run.places import find_workflow, places_of, require_corpora
from workflows.run.tuning import Tuning
from workflows.run.videos import warn_of_videos
from workflows.run.workflow import Finetune, Workflow

STAGES = ("finetune", "extract", *CELL_STAGES)


@dataclass(frozen=True, kw_only=True)
class RunReport:
    """A part is None if its stages were not asked for. `ablation` covers train, predict and score.

    `finetunes` and `extractions` have a report for each encoder; `finetune` is the first, and `extract` their total.
    """

    finetune: FinetuneReport | None
    extract: ExtractReport | None
    ablation: AblationReport | None
    finetunes: Sequence[FinetuneReport] = ()
    extractions: Sequence[ExtractReport] = ()

    def to_json(self) -> dict[str, Any]:
        parts: dict[str, Any] = {"finetune": self.finetune, "extract": self.extract, "ablation": self.ablation}
        each: dict[str, Any] = {"finetunes": self.finetunes, "extractions": self.extractions}
        return {name: part and part.to_json() for name, part in parts.items()} | {
            name: [report.to_json() for report in reports] for name, reports in each.items()
        }


def run(
    workflow: str | Path,
    *,
    from_stage: str = "finetune",
    until_stage: str = "score",
    data: str | Path | None = None,
    out: str | Path | None = None,
    cache: str | Path | None = None,
    videos: str | Path | None = None,
    text_model: str | Path | None = None,
    vision_model: str | Path | None = None,
    text_features: str | None = None,
    visual_features: str | None = None,
    preset: str | None = None,
    device: str = "cpu",
    workers: int | None = None,
    scheduler: Scheduler = None,
    format: str | None = None,
    encoding: str | None = None,
    progress: Progress = silent,
    on_event: OnEvent | None = None,
) -> RunReport:
    """Run a workflow file, or a bundled workflow by name. Arguments stand in for the file's keys of the same names.

    Missing videos and failed cells do not stop the run; the report lists them. `device` is that of the heads.
    """
    stages = _stages(from_stage, until_stage)
    check_cluster(workers, scheduler)
    check_device(device)
    path = find_workflow(workflow)
    file = read_settings(path, Workflow)
    sets = {"text_features": text_features, "visual_features": visual_features}
    file = file.model_copy(update={key: name for key, name in sets.items() if name is not None})
    with blaming(path):
        rows = rows_of(file, path.parent, preset)
    places = places_of(file, path, data=data, out=out, cache=cache, videos=videos)
    rows = with_present_tests(rows, places.data)
    models: dict[Modality, str | Path | None] = {"text": text_model, "visual": vision_model}
    choices = choices_of(file, rows, places, {key: None if x is None else str(x) for key, x in models.items()})
    tunes = bool(file.finetune) and "finetune" in stages
    require_corpora(_needed(file.finetune if tunes else None, rows, stages), places.data, file.sources)
    if "extract" in stages and places.videos and not places.videos.exists():
        raise PipelineError(f"{places.videos} does not exist. Give the folder that holds the videos.")
    if "extract" not in stages and videos is not None:
        raise PipelineError("Only the extract stage reads --videos, and it is not run. Leave one of the options out.")
    if text_model is not None and file.finetune and not tunes:
        warn("--text-model is the model to fine-tune, but that stage is not run. See --text-features.")
    claim_folder(places.out)

    corpora = Corpora(places.data, format, encoding)
    # A name is never rebound, so the workflow's own is kept for its own encoders.
    name = file.extract.name if text_model is None and vision_model is None else None
    tuning = Tuning(file.finetune, rows, corpora) if file.finetune else None
    finetunes = []
    if tuning and tunes:
        if stages[-1] != "finetune":
            tuning.warn_of_leak()
        tuned = {choice.tuned: choice for row in rows for choice in choices[row.name] if choice.tuned}
        finetunes = [tuning.run(choice, progress, on_event) for choice in tuned.values()]
    how: dict[str, Any] = {"workers": workers, "scheduler": scheduler, "progress": progress}
    extracted: dict[Choice, FeatureSet] = {}
    extractions: list[ExtractReport] = []
    if "extract" in stages:
        extracted, extractions = extract_all(file, rows, choices, places, corpora, tuning=tuning, name=name, **how)
    ablation = None
    if set(stages) & set(CELL_STAGES):
        if lines := describe_failures(x for each in extractions for x in each.failures if x.start_s is None):
            raise PipelineError(f"Heads need every document's words, but extraction failed for {name_some(lines)}.")
        opened = Cache(places.cache)
        finder = SetFinder(file=file, cache=opened, corpora=corpora, tuning=tuning, name=name, extracted=extracted)
        cells = plan_cells(finder.with_sets(rows, choices), file.seeds, corpora, opened, places.out)
        warn_of_languages([cell for cell in cells if cell.plan.origin.text not in extracted.values()])
        warn_of_videos(cells, opened, file, places.videos, extracted="extract" in stages)
        ablation = run_cells(cells, opened, places.out, stages, device=device, on_event=on_event, **how)
    return RunReport(
        finetune=finetunes[0] if finetunes else None,
        extract=total(extractions) if extractions else None,
        ablation=ablation,
        finetunes=finetunes,
        extractions=extractions,
    )


def _stages(first: str, last: str) -> Sequence[str]:
    for stage in (first, last):
        if stage not in STAGES:
            raise unknown("stage", stage, STAGES)
    if not (stages := STAGES[STAGES.index(first) : STAGES.index(last) + 1]):
        raise PipelineError(f"--from {first} comes after --until {last}. The order is {', '.join(STAGES)}.")
    return stages


def _needed(tuning: Finetune | None, rows: Sequence[Row], stages: Sequence[str]) -> list[str]:
    paths = [*tuning.corpus, *tuning.dev, *tuning.exclude] if tuning else []
    for choices in (row.choices for row in rows):
        if stages[-1] != "finetune" or (tuning and choices.folds):
            paths += [*choices.corpora, *choices.exclude]
        elif tuning and choices.test_fraction:
            paths += [path for test in choices.test.values() for path in test]
    return paths
