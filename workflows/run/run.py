"""Fine-tune, extract, train, predict and score. Each stage finds out for itself what is current, and skips that."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from features.finetuning.folder import read_record
from features.hardware import check_device
from storage.cache.identity import Modality
from storage.cache.reader import Cache
from storage.document import Document
from storage.errors import PipelineError, name_some, unknown, warn
from storage.progress import Progress, silent
from workflows.ablate.ablate import CELL_STAGES, run_cells
from workflows.ablate.cells import plan_cells, warn_of_languages
from workflows.ablate.corpora import Corpora
from workflows.ablate.held_out import split_tests
from workflows.ablate.report import AblationReport, claim_folder
from workflows.ablate.rows import Row, rows_of
from workflows.ablate.settings_file import blaming, read_settings
from workflows.executor.options import Scheduler, check_cluster
from workflows.extract.extract import extract
from workflows.extract.report import ExtractReport
from workflows.finetune.finetune import FinetuneReport, finetune_text
from workflows.run.feature_sets import earlier_set, with_sets
from workflows.run.places import Places, find_workflow, places_of, require_corpora
from workflows.run.workflow import Finetune, Workflow

STAGES = ("finetune", "extract", *CELL_STAGES)


@dataclass(frozen=True, kw_only=True)
class RunReport:
    """A part is None if its stages were not asked for. `ablation` covers train, predict and score."""

    finetune: FinetuneReport | None
    extract: ExtractReport | None
    ablation: AblationReport | None

    def to_json(self) -> dict[str, Any]:
        return {name: part and part.to_json() for name, part in vars(self).items()}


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
    progress: Progress = silent,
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
    places = places_of(
        file, path, data=data, out=out, cache=cache, videos=videos, text_model=text_model, vision_model=vision_model
    )
    tuning = file.finetune if "finetune" in stages else None
    require_corpora(_needed(tuning, rows, stages), places.data, file.sources)
    if "extract" in stages and places.videos and not places.videos.exists():
        raise PipelineError(f"{places.videos} does not exist. Give the folder that holds the videos.")
    if "extract" not in stages and videos is not None:
        raise PipelineError("Only the extract stage reads --videos, and it is not run. Leave one of the options out.")
    if text_model is not None and file.finetune and not tuning:
        warn("--text-model is the model to fine-tune, but that stage is not run. See --text-features.")
    claim_folder(places.out)

    corpora = Corpora(places.data)
    # A name is never rebound, so the workflow's own is kept for its own encoders.
    name = file.extract.name if text_model is None and vision_model is None else None
    encoder = str(places.encoder) if file.finetune else places.text_model
    if tuning and stages[-1] != "finetune":
        _warn_of_leak(tuning, rows, corpora)
    finetuned = _finetune(tuning, rows, places, corpora, progress) if tuning else None
    extracted = ablation = None
    if "extract" in stages:
        if file.finetune and not ((record := read_record(places.encoder)) and record.after):
            raise PipelineError(f"{places.encoder} holds no fine-tuned encoder. Run with --from finetune.")
        extracted = extract(
            corpora.documents(path for row in rows for path in row.choices.corpora),
            cache=places.cache,
            videos=places.videos,
            text_model=encoder,
            vision_model=places.vision_model,
            name=name,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
            **file.extract.model_dump(exclude={"name"}, exclude_none=True),
        )
    if set(stages) & set(CELL_STAGES):
        opened = Cache(places.cache)
        rows = _with_features(rows, corpora, opened, extracted, name, {"text": encoder, "visual": places.vision_model})
        cells = plan_cells(rows, file.seeds, corpora, opened, places.out)
        warned_of = extracted and extracted.text_set
        warn_of_languages([cell for cell in cells if cell.plan.origin.text != warned_of])
        ablation = run_cells(
            cells, opened, places.out, stages, workers=workers, scheduler=scheduler, device=device, progress=progress
        )
    return RunReport(finetune=finetuned, extract=extracted, ablation=ablation)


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
        if stages[-1] != "finetune":
            paths += [*choices.corpora, *choices.exclude]
        elif tuning and choices.test_fraction:
            paths += [path for test in choices.test.values() for path in test]
    return paths


def _warn_of_leak(tuning: Finetune, rows: Sequence[Row], corpora: Corpora) -> None:
    tests = [each for row in rows for part in split_tests(row.choices, corpora).scored.values() for each in part]
    untrained = [*_left_out(tuning, rows, corpora), *corpora.documents(tuning.dev)]
    seen, excluded, scored = (
        {document.group for document in part} for part in (corpora.documents(tuning.corpus), untrained, tests)
    )
    if leaked := sorted((seen - excluded) & scored):
        warn(f"Fine-tuning reads {len(leaked)} test videos or documents ({name_some(leaked)}). Set finetune.exclude.")
    dev = {document.group for row in rows for document in corpora.documents(row.choices.dev)}
    if tuning.objective == "task" and (leaked := sorted((seen - excluded) & dev)):
        warn(f"Fine-tuning reads {len(leaked)} dev videos or documents ({name_some(leaked)}). Set finetune.dev.")


def _left_out(tuning: Finetune, rows: Sequence[Row], corpora: Corpora) -> list[Document]:
    """One encoder serves every row, so it must see no row's held-out videos."""
    splits = (split_tests(row.choices, corpora) for row in rows if row.choices.test_fraction)
    held_out = {document.group for tests in splits for document in tests.held_out}
    offered = corpora.documents([*tuning.corpus, *tuning.dev])
    return [*corpora.documents(tuning.exclude), *(document for document in offered if document.group in held_out)]


def _finetune(
    tuning: Finetune, rows: Sequence[Row], places: Places, corpora: Corpora, progress: Progress
) -> FinetuneReport:
    return finetune_text(
        corpora.documents(tuning.corpus),
        out=places.encoder,
        model=places.text_model,
        dev=corpora.documents(tuning.dev),
        exclude=_left_out(tuning, rows, corpora),
        progress=progress,
        **tuning.model_dump(exclude={"corpus", "dev", "exclude"}, exclude_none=True),
    )


def _with_features(
    rows: Sequence[Row],
    corpora: Corpora,
    cache: Cache,
    extracted: ExtractReport | None,
    name: str | None,
    models: dict[Modality, str],
) -> list[Row]:
    """Rows that name no set get those of this run's extraction, or else those that an earlier one left."""
    documents = corpora.documents(path for row in rows for path in row.choices.train)
    text, visual = (extracted.text_set, extracted.visual_set) if extracted else (None, None)
    if text is None and not all(row.choices.text_features for row in rows):
        text = earlier_set(cache, "text", documents, name=name, model=models["text"])
    if visual is None and not all(row.choices.visual_features for row in rows):
        visual = earlier_set(cache, "visual", documents, name=name, model=models["visual"])
    return [with_sets(row, corpora.documents(row.choices.train), cache, text, visual) for row in rows]
