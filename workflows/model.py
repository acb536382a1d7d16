"""The public `Model`: load one, save it, and resolve corpora and text with it."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from math import isfinite, nan
from numbers import Real
from pathlib import Path
from typing import Any, overload

from features.catalogue import EncoderPool
from features.hardware import check_device, choose_device
from heads.presets import Preset
from heads.tasks import TASKS
from storage.cache.identity import FeatureSet
from storage.cache.reader import Cache
from storage.document import Document
from storage.errors import PipelineError, name_some, warn
from storage.formats.textfile import EITHER, Expected
from storage.model_folder import RECORD, ModelRecord, read_model, write_model
from storage.progress import Progress, silent
from storage.urls import hide_secrets
from workflows.bundled import MODELS
from workflows.choosing import resolve_by_choice, warn_of_how_tos
from workflows.corpus.corpus import Corpus
from workflows.corpus.given import read_given, read_texts
from workflows.corpus.reading import Source
from workflows.executor.options import Scheduler, check_cluster
from workflows.saved_models import model_folder, preset_of
from workflows.speech.hearing import Hearing
from workflows.trained_heads import TrainedHeads, rebuild_heads

_SHOWN_CHARACTERS = 200

_FEWEST_WORDS_FOR_A_GPU = 1000


class Model:
    """A trained model, as `train` and `load` return it.

    It keeps an encoder in memory from the first call that needs it, so later calls are quick. Threads may share one
    model, and their calls then take turns. A forked child may use its parent's model on the CPU, and a model can be
    pickled for any other process.
    """

    def __init__(self, heads: TrainedHeads, device: str = "auto") -> None:
        self._heads = heads
        self._device = device
        self._encoders = EncoderPool()

    def __repr__(self) -> str:
        return f"<Model {self.record.origin.preset} {self.record.origin.digest}>"

    def __reduce__(self) -> tuple[type["Model"], tuple[TrainedHeads, str]]:
        return type(self), (self._heads, self._device)

    @property
    def record(self) -> ModelRecord:
        """The model's settings, thresholds, labels, encoders and dev scores, as its `model.json` holds them."""
        return self._heads.record

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the model to a folder that `load` opens.

        An unedited model there is replaced, and a folder with anything else needs `overwrite`.
        """
        write_model(Path(path).expanduser(), self.record, self._heads.weights(), overwrite=overwrite)

    @overload
    def resolve(self, text: str, *, format: str | None = None, **options: Any) -> Document: ...
    @overload
    def resolve(
        self, text: list[str] | tuple[str, ...], *, format: str | None = None, **options: Any
    ) -> list[Document]: ...
    def resolve(
        self, text: str | Iterable[str], *, format: str | None = None, **options: Any
    ) -> Document | list[Document]:
        """Resolve a string, which gives one document, or a list of strings, which gives a list.

        A string is always the text itself, such as a recipe, a transcript or captions, and never the name of a file.
        The document's `text` is that string, and its `offsets` index it. `format` says what the text is, in place of
        recognition. The other options are those of `predict`, such as `threshold`.
        """
        if not isinstance(text, Iterable):
            raise PipelineError(f"`resolve` takes text, not a {type(text).__name__}. Give a corpus to `predict`.")
        predicted = self.predict(read_texts(text, expected_text(self), format), **options)
        return predicted[0] if isinstance(text, str) else predicted

    def predict(
        self,
        corpus: Source,
        *,
        cache: str | Path | Cache | None = None,
        videos: str | Path | None = None,
        gold_mentions: bool = False,
        threshold: float | None = None,
        text_features: str | FeatureSet | None = None,
        visual_features: str | FeatureSet | None = None,
        text_model: str | None = None,
        vision_model: str | None = None,
        speech_model: str | None = None,
        frame_rate: float | None = None,
        workers: int | None = None,
        scheduler: Scheduler = None,
        format: str | None = None,
        encoding: str | None = None,
        progress: Progress = silent,
    ) -> list[Document]:
        """Resolve a corpus: a path, a document, or a list of either. For text in a string, use `resolve`.

        Vectors are read from `cache`, to which those that it lacks are added first. Without a cache, the documents
        are encoded as they are resolved, and nothing is written. `text_features` and `visual_features` name the sets
        to read, and `visual_features="none"` resolves from text alone. `videos` is the folder of the videos, and
        `frame_rate` that of any which are folders of pictures. `text_model` and `vision_model` say where the
        encoders are now, if they have moved.

        A path may be a video, or a folder of them. Its words are those of the captions beside it or inside it. Without
        any, the Whisper model `speech_model` transcribes its sound, and `cache` keeps the transcript.

        The documents' own annotation is ignored, except that `gold_mentions` grants the ranges and kinds of their
        phrases and nulls. `threshold` is the least probability of a link, in place of the one that was chosen on dev
        data. With `workers` or `scheduler` the work is done on Dask. `format` and `encoding` say what the files are.
        """
        predicted = self.stream(
            corpus,
            cache=cache,
            videos=videos,
            gold_mentions=gold_mentions,
            threshold=threshold,
            text_features=text_features,
            visual_features=visual_features,
            text_model=text_model,
            vision_model=vision_model,
            speech_model=speech_model,
            frame_rate=frame_rate,
            workers=workers,
            scheduler=scheduler,
            format=format,
            encoding=encoding,
            progress=progress,
        )
        return list(predicted)

    def stream(
        self,
        corpus: Source,
        *,
        gold_mentions: bool = False,
        threshold: float | None = None,
        workers: int | None = None,
        scheduler: Scheduler = None,
        format: str | None = None,
        encoding: str | None = None,
        speech_model: str | None = None,
        progress: Progress = silent,
        **options: Any,
    ) -> Iterator[Document]:
        """As `predict`, with the same arguments, but yields the documents in their order and keeps none."""
        # Imported here, so that training makes a model without loading the code that encodes text and video.
        from workflows.resolving.batches import Workplace, resolve_in_batches
        from workflows.resolving.features import FeatureOptions

        check_cluster(workers, scheduler)
        if threshold is not None and not (isinstance(threshold, Real) and 0 < threshold <= 1):
            raise PipelineError(f"The threshold must be a probability above 0 and at most 1, not {threshold!r}.")
        feature_options = FeatureOptions(**options)

        hearing = Hearing.for_model(
            self.record,
            self._device,
            speech_model=speech_model,
            cache=feature_options.cache,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
        )
        documents = _read_corpus(corpus, expected_text(self), format, encoding, hearing)
        task = TASKS[self.record.origin.task]
        if gold_mentions and not any(task.granted(document) for document in documents):
            ids = name_some([document.id for document in documents])
            raise PipelineError(f"There are no mentions for --gold-mentions to use in {ids}. Leave the option out.")

        is_local = workers is None and scheduler is None
        return resolve_in_batches(
            self._heads,
            documents,
            gold_mentions=gold_mentions,
            threshold=threshold,
            options=feature_options,
            encoders=self._encoders,
            place=Workplace(self._local_device_for(documents) if is_local else self._device, workers, scheduler),
            progress=progress,
        )

    def _local_device_for(self, documents: Sequence[Document]) -> str:
        """A GPU takes seconds to start and is waited for at each mention, so `auto` leaves a short text to the CPU."""
        is_short = sum(len(document.words) for document in documents) < _FEWEST_WORDS_FOR_A_GPU
        if self._device == "auto" and is_short and self.record.origin.visual is None:
            return "cpu"
        return self._local_device

    @cached_property
    def _local_device(self) -> str:
        """Settled once, since looking for a GPU takes longer than resolving a recipe. A worker settles its own."""
        return choose_device(self._device)


class _ChoosingModel(Model):
    """The recipe model, which hands each document that another bundled model suits better to that one."""

    def __init__(self, heads: TrainedHeads, device: str = "auto") -> None:
        super().__init__(heads, device)
        self._models = {"recipe": self._sharing_encoders(heads)}

    def stream(
        self,
        corpus: Source,
        *,
        gold_mentions: bool = False,
        format: str | None = None,
        encoding: str | None = None,
        speech_model: str | None = None,
        progress: Progress = silent,
        **options: Any,
    ) -> Iterator[Document]:
        hearing = Hearing.for_model(self.record, self._device, speech_model=speech_model, progress=progress, **options)
        documents = _read_corpus(corpus, EITHER, format, encoding, hearing)
        warn_of_how_tos(documents)

        def stream_of(name: str, group: Corpus, group_progress: Progress) -> Iterator[Document]:
            return self._named(name).stream(group, gold_mentions=gold_mentions, progress=group_progress, **options)

        return resolve_by_choice(documents, stream_of, progress)

    def _named(self, name: str) -> Model:
        if name not in self._models:
            self._models[name] = self._sharing_encoders(load(MODELS / name, device=self._device)._heads)
        return self._models[name]

    def _sharing_encoders(self, heads: TrainedHeads) -> Model:
        """All the bundled models read the same BERT, which is then loaded once."""
        model = Model(heads, self._device)
        model._encoders = self._encoders
        return model


def expected_text(model: Model) -> Expected:
    """What a model takes text in no corpus format for, such as a recipe or a dialogue."""
    if isinstance(model, _ChoosingModel):
        return EITHER
    origin = model.record.origin
    return TASKS[origin.task].plain_text(origin.scheme)


def _read_corpus(
    corpus: Source, expected: Expected, format: str | None, encoding: str | None, hearing: Hearing
) -> Corpus:
    """A string that names no file is a mistyped path or text, so the error speaks of both."""
    if isinstance(corpus, Corpus):
        return corpus
    sources = list(corpus) if isinstance(corpus, Iterable) and not isinstance(corpus, str) else [corpus]
    for source in sources:
        # The methods of `Path` raise for a long text, and for a `~` that names no user.
        if isinstance(source, str) and not os.path.lexists(os.path.expanduser(source)):  # noqa: PTH111
            shown = hide_secrets(source)[:_SHOWN_CHARACTERS]
            raise PipelineError(
                f"{shown!r} does not exist. Check the path, or if this is the text itself, give it to `Model.resolve`."
            )
    return read_given(sources, expected, format, encoding, hearing)


def load(model: str | Path | None = None, *, preset: str | type | Preset | None = None, device: str = "auto") -> Model:
    """Open a folder that `train` saved, or a bundled model for English: `recipe`, `spoken-recipe` or `dialogue`.

    With no name, each document gets the bundled model that suits it; `record` and `save` are then those of `recipe`.
    A string `ORG/NAME` or `ORG/NAME@REVISION` is such a folder on the Hugging Face hub. A local folder with any of
    these names wins. A model of your own head needs that `preset` again, unless an installed package registers it.
    `device` is where the heads and the encoders will run. With `auto`, a call on under 1,000 words stays on the CPU.
    """
    folder = model_folder(model)
    record, weights = read_model(folder)
    found = preset_of(record.origin, preset, folder)
    check_device(device)  # It is settled where the work is done, which may be on other machines.

    is_other_code = found.code != record.origin.code
    try:
        heads = rebuild_heads(record, found, weights)
    except (KeyError, ValueError, RuntimeError):
        if is_other_code:
            raise PipelineError(
                f"{folder} does not fit {found.name}. Give {record.origin.preset} as it was in training, or retrain."
            ) from None
        raise PipelineError(
            f"{folder}: the settings do not fit the weights. Restore the model, or retrain it."
        ) from None
    if is_other_code:
        warn(f"The code of {found.name} is not the same as when {folder} was trained, so it may predict otherwise.")

    lacking = [name for name in heads.resolver.threshold_names if not isfinite(record.thresholds.get(name, nan))]
    if lacking:
        raise PipelineError(
            f"{folder / RECORD} is damaged: it has no threshold for {name_some(lacking)}. "
            "Copy the model again, or retrain it."
        )
    return _ChoosingModel(heads, device) if model is None else Model(heads, device)
