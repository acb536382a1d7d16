"""A trained model: save it, load it, and resolve documents with it."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from math import isfinite, nan
from pathlib import Path
from tempfile import TemporaryDirectory

import safetensors.torch
import torch

from heads.batches import FeatureSource, InMemory, batches, whole
from heads.presets import find_preset
from heads.resolver import Inputs, Resolver
from heads.tasks import TASKS
from storage.cache.identity import FeatureSet
from storage.cache.reader import Cache
from storage.cache.selection import how_to_fill
from storage.document import Document
from storage.errors import PipelineError, name_some, warn
from storage.model_folder import RECORD, ModelRecord, Origin, read_model, write_model
from storage.progress import Progress, silent
from storage.unlabelled import without_labels
from workflows.bundled import MODELS
from workflows.corpus.given import read_given
from workflows.corpus.reading import Source
from workflows.predict.features import features_for

BUNDLED_MODEL = MODELS / "recipe"
_BATCH_WORDS = 4000


class Model:
    """Made by `train` or `load`. `record` holds its settings, thresholds, encoders and dev scores."""

    def __init__(self, record: ModelRecord, resolver: Resolver) -> None:
        self.record = record
        self._resolver = resolver
        # One list each for all predicted documents, since there may be thousands of both.
        self._seen, self._encoder_seen = list(record.origin.seen), list(record.origin.text.encoder.seen)

    def __repr__(self) -> str:
        return f"<Model {self.record.origin.preset} {self.record.origin.digest}>"

    def save(self, path: str | Path) -> None:
        write_model(Path(path).expanduser(), self.record, safetensors.torch.save(self._resolver.state_dict()))

    def predict(
        self,
        corpus: Source,
        *,
        cache: str | Path | Cache | None = None,
        videos: str | Path | None = None,
        gold_mentions: bool = False,
        text_features: str | FeatureSet | None = None,
        visual_features: str | FeatureSet | None = None,
        text_model: str | None = None,
        vision_model: str | None = None,
        frame_rate: float | None = None,
        progress: Progress = silent,
    ) -> list[Document]:
        """Resolve documents, first encoding what `cache` lacks (everything, into a temporary one, if it is None).

        A string that names no file and reads as text is the recipe or the transcript itself.
        The documents' own annotation is ignored, except that `gold_mentions` grants the ranges and kinds of their
        phrases and nulls. `text_model` and `vision_model` say where the encoders are now, if they have moved.
        """
        if cache is None and (text_features is not None or visual_features not in (None, "none")):
            raise PipelineError("A feature set is named, but no cache. Give --cache, or leave the name out.")
        task = self._resolver.inputs.task
        documents = read_given(corpus, task.plain_text)
        if gold_mentions and not any(map(task.granted, documents)):
            raise PipelineError("The corpus has no mentions for --gold-mentions to use. Leave the option out.")
        with ExitStack() as stack:
            vectors = features_for(
                self.record.origin,
                documents,
                cache=cache if cache is not None else stack.enter_context(TemporaryDirectory(prefix="pipeline-")),
                videos=videos,
                text_features=text_features,
                visual_features=visual_features,
                text_model=text_model,
                vision_model=vision_model,
                frame_rate=frame_rate,
                progress=progress,
            )
            predicted = []
            for batch in batches([len(document.words) for document in documents], _BATCH_WORDS):
                predicted += self._resolve([documents[index] for index in batch], vectors, gold_mentions)
                progress("resolving", len(predicted), len(documents))
        if visual_features != "none" and (lacking := lacking_video(predicted)):
            advice = "A step needs a time, and its video in the cache or under --videos."
            if (visual := self.record.origin.visual) and visual.encoder.imported:
                advice = how_to_fill("DIR", visual.encoder)
            warn(
                f"{len(lacking)} of {len(predicted)} documents ({name_some(lacking)}) have steps without video, which "
                f"were resolved from text alone. {advice} To use no video, give --visual-features none."
            )
        return predicted

    def _resolve(self, documents: Sequence[Document], source: FeatureSource, gold_mentions: bool) -> list[Document]:
        origin, task = self.record.origin, self._resolver.inputs.task
        bare = [without_labels(document) for document in documents]
        worded = [document for document in bare if document.words]
        given = [task.granted(document) for document in documents if document.words] if gold_mentions else None
        features = InMemory(self._resolver.standardised(source), worded)
        with torch.no_grad():
            resolved = iter(self._resolver.resolve(worded, features, given))
        provenance: dict[str, object] = {"model": origin.digest, "preset": origin.preset, "seen": self._seen}
        if self._encoder_seen:
            provenance["encoder_seen"] = self._encoder_seen

        def coverage(document: Document) -> dict[str, object]:
            if not (document.words and task.uses_video):
                return {}
            has_video = features([whole(document)]).has_video
            covered = 0 if has_video is None else int(has_video.sum())
            return {"reads_video": origin.visual is not None, "video_coverage": [covered, len(document.sentences)]}

        return [replace(next(resolved) if each.words else each, source=provenance | coverage(each)) for each in bare]


def lacking_video(predicted: Sequence[Document]) -> list[str]:
    """The ids of the documents in which a model that reads video had to do without it."""
    wanting = (document for document in predicted if document.source.get("reads_video"))
    return [document.id for document in wanting if document.source["video_coverage"][0] < len(document.sentences)]


def load(model: str | Path | None = None) -> Model:
    """Open a folder that `train` saved, or with none, the bundled model for English recipes."""
    folder = BUNDLED_MODEL if model is None else Path(model).expanduser()
    record, weights = read_model(folder)
    try:
        with torch.random.fork_rng(devices=[]):
            resolver = find_preset(record.origin.preset).build(record.origin.settings, inputs_of(record.origin))
        resolver.load_state_dict(safetensors.torch.load(weights))
    except (KeyError, ValueError, RuntimeError):
        raise PipelineError(
            f"{folder}: the settings do not fit the weights. Restore the model, or retrain it."
        ) from None
    if lacking := [name for name in resolver.threshold_names if not isfinite(record.thresholds.get(name, nan))]:
        raise PipelineError(
            f"{folder / RECORD} is damaged: it has no threshold for {name_some(lacking)}. "
            "Copy the model again, or retrain it."
        )
    resolver.thresholds = dict(record.thresholds)
    return Model(record, resolver.eval())


def inputs_of(origin: Origin) -> Inputs:
    return Inputs(
        task=TASKS[origin.task],
        layer_width=origin.text.encoder.width,
        layer_count=len(origin.layers),
        frame_rows=origin.visual.rows_per_step if origin.visual else 0,
        frame_width=origin.visual.encoder.width if origin.visual else 0,
    )
