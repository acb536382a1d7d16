"""The `[extract]` stage: each distinct encoder and choice of layers once, over the corpora of the rows that read it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from features.catalogue import find_encoder
from storage.cache.file_digests import FileDigests
from storage.cache.identity import FeatureSet
from storage.cache.layout import is_cache
from storage.cache.remote import cache_root
from storage.cache.sets import set_folder, stored_sets, write_notes
from workflows.experiments.grid.corpora import Corpora
from workflows.experiments.grid.jobs import Execution
from workflows.experiments.grid.keys import MODEL_KEYS
from workflows.experiments.grid.rows import Row
from workflows.experiments.workflow.changes import Facts
from workflows.experiments.workflow.encoders import EncoderChoice, EncodersByRow
from workflows.experiments.workflow.keys import Workflow
from workflows.experiments.workflow.places import Places
from workflows.experiments.workflow.tuning import Tuning
from workflows.extract.extract import extract
from workflows.extract.report import ExtractReport, summed


@dataclass(frozen=True, kw_only=True)
class Extraction:
    """`name` is for the sets of the encoders at the top of the file."""

    file: Workflow
    places: Places
    corpora: Corpora
    tuning: Tuning | None
    name: str | None
    execution: Execution

    def run(
        self, rows: Sequence[Row], encoders: EncodersByRow
    ) -> tuple[dict[EncoderChoice, FeatureSet], list[ExtractReport]]:
        """Returns the set that was filled for each encoder, and a report for each call of `extract`."""
        wanted = list(dict.fromkeys(encoder for row in rows for encoder in encoders[row.name]))
        if not self.places.videos:
            wanted = [encoder for encoder in wanted if encoder.modality == "text"]
        # A tuned encoder that is missing or out of date is refused here, before any work.
        tuned = {encoder.tuned: self.tuning.made(encoder) for encoder in wanted if self.tuning and encoder.tuned}
        stored_as = {encoder: self._stored_as(encoder) for encoder in wanted}

        main, others = _groups(list(dict.fromkeys(stored_as.values())))
        groups = [group for group in (main, *others) if group]

        filled = {}
        reports = []
        for group in groups:
            readers = [row for row in rows if any(stored_as.get(encoder) in group for encoder in encoders[row.name])]
            report = self._extract(group, readers, name=self.name if group is main else None)
            reports.append(report)
            for encoder in group:
                features = self._set_of(encoder, report)
                if features:
                    filled[encoder] = features
                    self._leave_notes(features, encoder, tuned[encoder.tuned] if encoder.tuned else {})
        sets = {encoder: filled[stored] for encoder, stored in stored_as.items() if stored in filled}
        return sets, reports

    def _stored_as(self, encoder: EncoderChoice) -> EncoderChoice:
        """With the layers of the set that will serve it, or without any if that is the set of `[extract]`."""
        if not encoder.layers:
            return encoder
        root = cache_root(self.places.cache)
        identity = find_encoder("text", encoder.extracted, FileDigests(root)).identity
        layers = encoder.stored_layers(self.file, identity.depth)
        existing = [stored.features for stored in stored_sets(root)] if is_cache(root) else []
        own = [features.layers for features in existing if features.encoder == identity]
        sufficient = [stored for stored in own if set(encoder.layers) <= set(stored)]
        if sufficient and layers not in sufficient:
            return replace(encoder, layers=min(sufficient, key=len))
        usual = replace(encoder, layers=())
        if layers == usual.stored_layers(self.file, identity.depth):
            return usual
        return replace(encoder, layers=layers)

    def _extract(self, group: Sequence[EncoderChoice], readers: Sequence[Row], name: str | None) -> ExtractReport:
        options = self.file.extract.model_dump(exclude_none=True)
        options.update(name=name, text_model=None)
        vision_models = [encoder.model for encoder in group if encoder.modality == "visual"]
        if vision_models:
            options |= {"videos": self.places.videos, "vision_model": vision_models}
        for encoder in group:
            if encoder.modality == "text":
                options["text_model"] = encoder.extracted
                if encoder.layers:
                    options["layers"] = encoder.layers
        return extract(
            self.corpora.documents(path for row in readers for path in row.choices.corpora),
            cache=self.places.cache,
            workers=self.execution.workers,
            scheduler=self.execution.scheduler,
            progress=self.execution.progress,
            **options,
        )

    def _set_of(self, encoder: EncoderChoice, report: ExtractReport) -> FeatureSet | None:
        if encoder.modality == "text":
            return report.text_set
        found = find_encoder("visual", encoder.model, FileDigests(cache_root(self.places.cache)))
        return next((features for features in report.visual_sets if found.computes(features.encoder)), None)

    def _leave_notes(self, features: FeatureSet, encoder: EncoderChoice, tuned: Mapping[str, Any]) -> None:
        """What a set's identity does not tell a later run that starts after this stage."""
        notes: Facts = {MODEL_KEYS[encoder.modality]: encoder.written, "given": encoder.given}
        if encoder.modality == "text":
            notes |= {"[finetune]": bool(tuned), **tuned}
        else:
            notes |= {"extract.frame_rate": self.file.extract.frame_rate, "videos": bool(self.file.videos)}
        write_notes(set_folder(cache_root(self.places.cache), features), notes)


def _groups(encoders: Sequence[EncoderChoice]) -> tuple[list[EncoderChoice], list[list[EncoderChoice]]]:
    """The encoders of the main extraction, which are those at the top of the file, and of each other extraction.

    All vision encoders go together, so that a video is decoded once. The main one leads them, as its set gets the name.
    """
    main = [encoder for encoder in encoders if encoder.is_main and not encoder.layers]
    rest = [encoder for encoder in encoders if encoder not in main]
    others = [[encoder] for encoder in rest if encoder.modality == "text"]
    visual = [encoder for encoder in rest if encoder.modality == "visual"]
    if any(encoder.modality == "visual" for encoder in main):
        return main + visual, others
    return main, [*others, visual]


def total(reports: Sequence[ExtractReport]) -> ExtractReport:
    """With the sets and rates of the first."""
    first = reports[0]
    return replace(
        first,
        text=summed([report.text for report in reports]),
        visual=summed([report.visual for report in reports]),
        visual_sets={features: counts for report in reports for features, counts in report.visual_sets.items()},
        failures=tuple(failure for report in reports for failure in report.failures),
        elapsed_s=sum(report.elapsed_s for report in reports),
        start_s=sum(report.start_s for report in reports),
        spent_s={stage: sum(report.spent_s.get(stage, 0) for report in reports) for stage in first.spent_s},
    )
