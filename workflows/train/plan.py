"""Settle everything about a training run before it starts, so that errors come early and reruns can be skipped."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from features.finetuning.folder import labelled_ids
from heads.presets import Preset, default_preset, find_preset
from heads.scheme import learn_scheme, learn_width
from heads.settings import Settings
from heads.tasks import Task
from storage.cache.identity import FeatureSet
from storage.cache.reader import Cache
from storage.cache.selection import count_held, find_set, select_set
from storage.digests import digest_json
from storage.document import Document
from storage.errors import PipelineError, name_some, warn
from storage.model_folder import Origin
from workflows.corpus.reading import Source, read
from workflows.splits import hold_out
from workflows.train.corpus import read_annotated, task_to_learn
from workflows.train.coverage import MissingVideo, apply_missing_video, video_coverage

TRAINING_VERSION = 2
"""Raise it when the same settings would train another model, so that ablations retrain their cells."""


@dataclass(frozen=True, kw_only=True)
class TrainingPlan:
    """`origin.digest` is the same for two plans exactly when they train the same model.

    `text_data` is as `origin.data`, but for a network that reads no frames.
    """

    origin: Origin
    preset: Preset
    train: Sequence[Document]
    dev: Sequence[Document]
    text_data: str
    pretrain: Sequence[Document] = ()

    @property
    def documents(self) -> list[Document]:
        return [*self.pretrain, *self.train, *self.dev]

    @property
    def settings(self) -> Settings:
        return self.preset.defaults.model_validate(self.origin.settings)


def plan_training(
    corpus: Source,
    *,
    cache: Cache,
    preset: str | type | Preset | None = None,
    settings: Mapping[str, Any] | None = None,
    dev: Source | None = None,
    pretrain: Source | None = None,
    exclude: Source | None = None,
    text_features: str | FeatureSet | None = None,
    visual_features: str | FeatureSet | None = None,
    missing_video: MissingVideo = "refuse",
    seed: int = 0,
) -> TrainingPlan:
    excluded = set() if exclude is None else {document.group for document in read(exclude)}
    documents = read_annotated(corpus, excluded, "training")
    named = find_preset(preset) if preset else None
    task = task_to_learn(documents, named)
    found = named or default_preset(task, settings or {})
    chosen = found.settings(settings or {})
    if dev is None:
        train, held = hold_out(documents, fraction=chosen.dev_fraction, fold=chosen.dev_fold)
    else:
        train, held = documents, read_annotated(dev, excluded, "dev")
        task_to_learn(held, found)
        if shared := sorted({document.group for document in train} & {document.group for document in held}):
            warn(f"{len(shared)} dev videos or documents ({name_some(shared)}) are in the training data too.")
    extra = [] if pretrain is None else _pretraining(pretrain, excluded, held, task)

    layers = () if isinstance(chosen.layers, str) else chosen.layers
    text = select_set(cache, "text", text_features, layers=layers, documents=[*extra, *train, *held])
    cache.require_words([*extra, *train, *held], text)
    _warn_of_tuning_on(held, text)
    visual = _visual_set(cache, visual_features, task, documents)
    if visual is not None:
        usable = set(map(id, apply_missing_video(cache, [*extra, *train, *held], visual, missing_video)))
        extra, train, held = ([each for each in part if id(each) in usable] for part in (extra, train, held))
        if not train or not held:
            raise PipelineError("No training or no dev document has video throughout. Use --missing-video mask.")

    used = [*extra, *train, *held]
    chosen = chosen.model_copy(update={"max_width": chosen.max_width or learn_width(used)})
    items = [cache.items_digest(used, features) for features in (text, visual) if features is not None]
    labels = [labels_digest(part) for part in (train, held, extra) if part]
    origin = Origin(
        task=task.name,
        preset=found.name,
        settings=chosen.model_dump(mode="json"),
        seed=int(seed),
        training_version=TRAINING_VERSION,
        text=text,
        layers=_layers(chosen, text),
        visual=visual,
        data=digest_json([*labels, items]),
        seen=tuple(sorted({document.group for document in used})),
        video_coverage=None if visual is None else video_coverage(cache, used, visual),
        scheme=learn_scheme(list(map(task.as_links, used))),
        code=found.code,
    )
    text_data = digest_json([*labels, items[0]])
    return TrainingPlan(origin=origin, preset=found, train=train, dev=held, text_data=text_data, pretrain=extra)


def _pretraining(source: Source, excluded: set[str], dev: Sequence[Document], task: Task) -> list[Document]:
    documents, held = read_annotated(source, excluded, "pretraining"), {document.group for document in dev}
    if not any(map(task.annotates, documents)):
        raise PipelineError(f"The pretraining corpus has no {task.annotation}, as the training corpus has.")
    if shared := sorted(held.intersection(document.group for document in documents)):
        warn(f"{len(shared)} dev videos or documents ({name_some(shared)}) are left out of the pretraining data.")
    return [document for document in documents if document.group not in held]


def labels_digest(documents: Sequence[Document]) -> str:
    """Covers all of the documents that a head or a score reads, and nothing that only a writer needs."""
    return digest_json([digest_json(_labels(document)) for document in documents])


def _labels(document: Document) -> list[object]:
    return [
        document.words,
        [(sentence.end, sentence.speaker) for sentence in document.sentences],
        [(m.start, m.end, m.kind, m.parts, m.referring) for m in document.mentions],
        [(link.anaphor, link.antecedent, link.relation) for link in document.links],
        document.clusters,
        document.split_antecedents,
    ]


def _warn_of_tuning_on(dev: Sequence[Document], text: FeatureSet) -> None:
    """A set that the first release extracted does not record whose labels were seen, but its encoder's folder does."""
    encoders = [part.encoder for part in text.stored if part.encoder.seen]
    learnt = {id for each in encoders for id in each.labels_seen or labelled_ids(Path(each.model))}
    if leaked := sorted(learnt.intersection(document.group for document in dev)):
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
    if name == "none":
        return None
    if not task.uses_video:
        if name is not None:
            raise PipelineError(f"The {task.name} presets read no video. Leave out --visual-features.")
        return None
    found = find_set(cache, "visual", name, documents=documents)
    is_meant = name is not None or any(document.video for document in documents)
    return found if found and (is_meant or count_held(cache, documents, found)) else None
