"""The `[extract]` stage: each distinct encoder and choice of layers once, over the corpora of the rows that read it."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, replace
from typing import Any

from features.backbones import find_backbone
from storage.cache.file_digests import FileDigests
from storage.cache.identity import FeatureSet
from storage.cache.layout import is_cache
from storage.cache.remote import cache_root
from storage.cache.sets import set_folder, stored_sets, write_notes
from workflows.ablate.corpora import Corpora
from workflows.ablate.grid import MODEL_KEYS
from workflows.ablate.rows import Row
from workflows.extract.extract import extract
from workflows.extract.report import Counts, ExtractReport
from workflows.run.changes import Facts
from workflows.run.encoders import ByRow, Choice
from workflows.run.places import Places
from workflows.run.tuning import Tuning
from workflows.run.workflow import Workflow


def extract_all(
    file: Workflow,
    rows: Sequence[Row],
    choices: ByRow,
    places: Places,
    corpora: Corpora,
    *,
    tuning: Tuning | None,
    name: str | None,
    **how: Any,
) -> tuple[dict[Choice, FeatureSet], list[ExtractReport]]:
    """The encoders at the top of the file share the first extraction, and `name`."""
    root = cache_root(places.cache)
    wanted = dict.fromkeys(x for row in rows for x in choices[row.name] if x.modality == "text" or places.videos)
    tuned = {choice.tuned: tuning.made(choice) for choice in wanted if tuning and choice.tuned}
    stored = {choice: _stored(choice, file, places) for choice in wanted}
    distinct = dict.fromkeys(stored.values())
    main = [choice for choice in distinct if choice.is_main and not choice.layers]
    sets, reports = {}, []
    for together in filter(None, (main, *([choice] for choice in distinct if choice not in main))):
        of = {choice.modality: choice for choice in together}
        options = file.extract.model_dump(exclude_none=True)
        options["name"] = name if together is main else None
        if (text := of.get("text")) and text.layers:
            options["layers"] = text.layers
        if visual := of.get("visual"):
            options |= {"videos": places.videos, "vision_model": visual.model}
        readers = [row for row in rows if any(stored.get(choice) in together for choice in choices[row.name])]
        documents = corpora.documents(path for row in readers for path in row.choices.corpora)
        report = extract(documents, cache=places.cache, text_model=text.extracted if text else None, **options, **how)
        reports.append(report)
        for choice, features in ((text, report.text_set), (visual, report.visual_set)):
            if choice and features:
                sets[choice] = features
                write_notes(
                    set_folder(root, features), _notes(choice, file, tuned[choice.tuned] if choice.tuned else {})
                )
    return {choice: sets[each] for choice, each in stored.items() if each in sets}, reports


def total(reports: Sequence[ExtractReport]) -> ExtractReport:
    """With the sets and rates of the first."""

    def summed(counts: Sequence[Counts]) -> Counts:
        computed, cached, failed = map(sum, zip(*map(astuple, counts), strict=True))
        return Counts(computed=computed, cached=cached, failed=failed)

    return replace(
        reports[0],
        text=summed([each.text for each in reports]),
        visual=summed([each.visual for each in reports]),
        failures=tuple(failure for each in reports for failure in each.failures),
        elapsed_s=sum(each.elapsed_s for each in reports),
        start_s=sum(each.start_s for each in reports),
        spent_s={stage: sum(each.spent_s.get(stage, 0) for each in reports) for stage in reports[0].spent_s},
    )


def _stored(choice: Choice, file: Workflow, places: Places) -> Choice:
    """With the layers of a set that has its own already, or else without any if `[extract]` stores them anyway."""
    if not choice.layers:
        return choice
    root = cache_root(places.cache)
    encoder = find_backbone("text", choice.extracted, FileDigests(root)).encoder
    layers, usual = choice.stored_layers(file, encoder.depth), replace(choice, layers=())
    sets = (each.features for each in (stored_sets(root) if is_cache(root) else ()))
    held = [each.layers for each in sets if each.encoder == encoder and set(choice.layers) <= set(each.layers)]
    if held and layers not in held:
        return replace(choice, layers=min(held, key=len))
    return usual if layers == usual.stored_layers(file, encoder.depth) else replace(choice, layers=layers)


def _notes(choice: Choice, file: Workflow, tuned: Mapping[str, Any]) -> Facts:
    """What a set's identity does not tell a later run that starts after this stage."""
    notes = {MODEL_KEYS[choice.modality][0]: choice.written, "given": choice.given}
    if choice.modality == "text":
        return {**notes, "[finetune]": bool(tuned), **tuned}
    return {**notes, "extract.frame_rate": file.extract.frame_rate, "videos": bool(file.videos)}
