"""Settle everything about a training run before it starts, so that errors come early and reruns can be skipped."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, get_args

from features.tuning_record import labelled_ids
from heads.presets import Preset, find_preset
from heads.scheme import learn_scheme
from heads.settings import Settings
from heads.tasks import LINKS, Task
from storage.cache.identity import FeatureSet
from storage.cache.reader import Cache
from storage.cache.selection import count_held, find_set, select_set
from storage.cache.sets import name_of
from storage.cache.video_ids import video_contents
from storage.digests import digest_json
from storage.document import Document
from storage.errors import PipelineError, name_some, unknown, warn
from storage.invocation import Invocation, this_invocation
from storage.model_folder import Control, Origin, Scheme
from storage.sameness import VideoContents, record_of, same_as, seen_among
from workflows.corpus.reading import Source, read
from workflows.splits import first_share
from workflows.train.data import (
    TrainingData,
    labels_digest,
    learnable,
    require_links_beside_flows,
    split_off_dev,
    task_to_learn,
    without_flows_alone,
)
from workflows.train.start import Start, find_start

TRAINING_VERSION = 4
"""Raise it when the same settings would train another model, so that ablations retrain their cells."""

MissingVideo = Literal["refuse", "mask", "drop"]


@dataclass(frozen=True, kw_only=True)
class TrainingPlan(TrainingData):
    """The data, and how it is learnt. `origin.digest` is the same for two plans exactly when they train one model.

    `text_data` is as `origin.data`, but for a network that reads no frames. `seen_before` records the documents
    that the encoder saw when it was fine-tuned, or that the model of `start` saw. `leaked_dev` counts those of dev.
    """

    origin: Origin
    preset: Preset
    start: Start | None
    text_data: str
    seen_before: tuple[str, ...]
    leaked_dev: int
    invocation: Invocation

    @property
    def settings(self) -> Settings:
        return self.preset.defaults.model_validate(self.origin.settings)


def plan_training(
    corpus: Source,
    *,
    cache: Cache,
    preset: str | type | Preset | None = None,
    settings: Mapping[str, Any] | None = None,
    init: str | Path | None = None,
    dev: Source | None = None,
    pretrain: Source | None = None,
    exclude: Source | None = None,
    text_features: str | FeatureSet | None = None,
    visual_features: str | FeatureSet | None = None,
    missing_video: MissingVideo = "refuse",
    seed: int = 0,
    train_fraction: float = 1.0,
    control: Control = "none",
) -> TrainingPlan:
    """The arguments are those of `train`, and then two keys of grids."""
    contents = video_contents(cache.path)
    documents, dev_documents, extra = _read_corpora(corpus, dev, pretrain, exclude, contents)
    start = None if init is None else find_start(init, preset)
    task, chosen_preset = _task_and_preset(documents, preset, start)
    changes = settings or {}
    chosen = start.settings(changes, [*documents, *extra]) if start else chosen_preset.settings(changes)
    if not chosen.learns_flow():
        documents = without_flows_alone(documents, "training")
        dev_documents = without_flows_alone(dev_documents, "dev")
        extra = without_flows_alone(extra, "pretraining")
    if dev_documents:
        task_to_learn(dev_documents, chosen_preset)
    if extra and not any(map(task.annotates, extra)):
        raise PipelineError(f"The pretraining corpus has no {task.name}, as the training corpus has.")
    data = split_off_dev(
        documents, dev_documents, extra, fraction=chosen.dev_fraction, fold=chosen.dev_fold, contents=contents
    )
    if train_fraction < 1:
        data = replace(data, train=first_share(data.train, train_fraction, contents))
    require_links_beside_flows(data.train, "training")
    require_links_beside_flows(data.dev, "dev")

    if start:
        text = start.text_set(cache, text_features, data.documents)
    else:
        layers = () if isinstance(chosen.layers, str) else chosen.layers
        text = select_set(cache, "text", text_features, layers=layers, documents=data.documents)
    cache.require_words(data.documents, text)
    visual = _visual_set(cache, visual_features, task, documents)
    if start:
        start.require_vectors(_layers(chosen, text), visual)
    if visual is None:
        control = "none"
    else:
        data = _apply_missing_video(cache, data, visual, missing_video)

    used = data.documents
    chosen = chosen.fitted_to(used)
    items = [cache.items_digest(used, features) for features in (text, visual) if features is not None]
    if control != "none":
        items.append(control)
    sources = [labels_digest(part) for part in (data.train, data.dev, data.pretrain) if part]
    seen_by_start: tuple[str, ...] = ()
    if start:
        sources.append(start.checksum)
        seen_by_start = start.origin.seen
    seen_before = (*text.encoder.seen, *seen_by_start)
    origin = Origin(
        task=task.name,
        preset=chosen_preset.name,
        settings=chosen.model_dump(mode="json"),
        seed=int(seed),
        training_version=TRAINING_VERSION,
        text=text,
        layers=_layers(chosen, text),
        visual=visual,
        visual_name=name_of(cache.path, visual) if visual else None,
        control=control,
        data=digest_json([*sources, items]),
        seen=tuple(sorted({*record_of(used, contents), *seen_by_start})),
        video_coverage=None if visual is None else _video_coverage(cache, used, visual),
        scheme=_scheme(data, task, chosen, start),
        code=chosen_preset.code,
        init=start.origin.digest if start else None,
    )
    _warn_of_learnt_labels(data.dev, text, contents)
    return TrainingPlan(
        train=data.train,
        dev=data.dev,
        pretrain=data.pretrain,
        left_out=data.left_out,
        origin=origin,
        preset=chosen_preset,
        start=start,
        text_data=digest_json([*sources, items[0]]),
        seen_before=seen_before,
        leaked_dev=len(seen_among(data.dev, seen_before, contents)),
        invocation=this_invocation(),
    )


def _read_corpora(
    corpus: Source, dev: Source | None, pretrain: Source | None, exclude: Source | None, contents: VideoContents
) -> tuple[list[Document], list[Document], list[Document]]:
    """The training, dev and pretraining documents that can be learnt from, without those of `exclude`."""
    offered = read(corpus)
    offered_dev = () if dev is None else read(dev)
    offered_extra = () if pretrain is None else read(pretrain)
    unwanted = () if exclude is None else read(exclude)
    excluded = same_as(unwanted, among=[*offered, *offered_dev, *offered_extra], contents=contents)
    return (
        learnable(offered, excluded, "training"),
        [] if dev is None else learnable(offered_dev, excluded, "dev"),
        [] if pretrain is None else learnable(offered_extra, excluded, "pretraining"),
    )


def _task_and_preset(
    documents: Sequence[Document], preset: str | type | Preset | None, start: Start | None
) -> tuple[Task, Preset]:
    if start:
        start.require_task(documents)
        preset = start.preset
    named = find_preset(preset) if preset else None
    task = task_to_learn(documents, named)
    return task, named or find_preset(task.default_preset)


def _scheme(data: TrainingData, task: Task, settings: Settings, start: Start | None) -> Scheme:
    """A model that knows the flow or talk keeps that, though the new corpus has none."""
    own = [task.as_links(document) for document in (*data.train, *data.dev)]
    scheme = learn_scheme(own, pretraining=[task.as_links(document) for document in data.pretrain])
    is_taught = any(document.flow for document in (*data.train, *data.pretrain))
    was_taught = start is not None and start.origin.scheme.flow
    has_talk = task is LINKS and any(document.has_talk for document in (*data.train, *data.pretrain))
    knew_talk = start is not None and start.origin.scheme.talk
    return replace(scheme, flow=settings.learns_flow() and (is_taught or was_taught), talk=has_talk or knew_talk)


def _warn_of_learnt_labels(dev: Sequence[Document], text: FeatureSet, contents: VideoContents) -> None:
    """Whatever the encoder saw is marked beside the scores. Learnt labels also spoil the model, so they get more."""
    learnt: list[str] = []
    for part in text.stored:
        if part.encoder.seen:
            # Where a set does not say whose labels were seen, its encoder's folder may.
            learnt += part.encoder.labels_seen or labelled_ids(Path(part.encoder.model))
    leaked = [document.id for document in seen_among(dev, learnt, contents)]
    if leaked:
        warn(
            f"The encoder was fine-tuned on the labels of {len(leaked)} dev videos or documents ({name_some(leaked)}), "
            "which inflates dev scores and misleads the choice of epochs. Hold the same data out of both."
        )


def _layers(settings: Settings, text: FeatureSet) -> tuple[int, ...]:
    if isinstance(settings.layers, tuple):
        return settings.layers
    return text.layers if settings.layers == "stored" else text.layers[-1:]


def _visual_set(
    cache: Cache, name: str | FeatureSet | None, task: Task, documents: Sequence[Document]
) -> FeatureSet | None:
    """None for a model that reads text alone."""
    if name == "none":
        return None
    if not task.uses_video:
        if name is not None:
            raise PipelineError(f"The presets for {task.name} read no video. Leave out --visual-features.")
        return None
    found = find_set(cache, "visual", name, documents=documents)
    if found is None:
        return None
    is_meant = name is not None or any(document.video for document in documents)
    return found if is_meant or count_held(cache, documents, found) else None


def _apply_missing_video(cache: Cache, data: TrainingData, visual: FeatureSet, policy: MissingVideo) -> TrainingData:
    """The data to train on, given that some steps may have no video."""
    if policy not in get_args(MissingVideo):
        raise unknown("--missing-video choice", policy, get_args(MissingVideo))

    def is_complete(document: Document) -> bool:
        return bool(cache.segment_mask(document, visual).all())

    documents = data.documents
    lacking = [document.id for document in documents if not is_complete(document)]
    if not lacking:
        return data
    were_imported = all(count_held(cache, part, visual) for part in (data.train, data.dev))
    if visual.may_have_gaps and were_imported and policy != "drop":
        return data
    problem = f"{len(lacking)} of {len(documents)} documents ({name_some(lacking)}) lack video in {cache.path}"
    if policy == "refuse":
        raise PipelineError(
            f"{problem}; a step needs a time and its video extracted with --videos, or an imported vector.\n"
            "Or choose --missing-video mask or drop, or --visual-features none."
        )
    if policy == "mask":
        with_video, _ = _video_coverage(cache, documents, visual)
        if not with_video:
            raise PipelineError(f"No step of the corpus has video in {cache.path}. Use --visual-features none.")
        warn(f"{problem}; their steps without video are masked.")
        return data

    if len(lacking) == len(documents):
        raise PipelineError(f"{problem}, so dropping them leaves nothing. Use --visual-features none.")
    warn(f"{problem}, and are left out.")
    complete = replace(
        data,
        train=list(filter(is_complete, data.train)),
        dev=list(filter(is_complete, data.dev)),
        pretrain=list(filter(is_complete, data.pretrain)),
    )
    if not complete.train or not complete.dev:
        raise PipelineError("No training or no dev document has video throughout. Use --missing-video mask.")
    return complete


def _video_coverage(cache: Cache, documents: Sequence[Document], visual: FeatureSet) -> tuple[int, int]:
    """(steps with video, steps)."""
    with_video = sum(int(cache.segment_mask(document, visual).sum()) for document in documents)
    return with_video, sum(len(document.sentences) for document in documents)
