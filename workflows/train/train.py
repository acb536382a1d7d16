"""Train heads from the cache alone."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from features.hardware import check_device, choose_device
from heads.trainer import Stage, StageRecord
from heads.weights import restore, weights_of
from storage.cache.identity import FeatureSet
from storage.cache.reader import Cache
from storage.cache.remote import Location
from storage.errors import warn
from storage.model_folder import claim_model_folder
from storage.progress import OnEvent, Progress, epoch_events, silent
from workflows.corpus.reading import Source
from workflows.executor.executor import Executor, Worker, Workload
from workflows.executor.options import Scheduler, check_cluster, on_dask
from workflows.language import warn_of_other_languages
from workflows.model import Model
from workflows.train.plan import MissingVideo, TrainingPlan, plan_training
from workflows.train.training import Training


def train(
    corpus: Source,
    *,
    cache: str | Path | Cache,
    out: str | Path | None = None,
    preset: str | type | None = None,
    settings: Mapping[str, Any] | None = None,
    init: str | Path | None = None,
    dev: Source | None = None,
    pretrain: Source | None = None,
    exclude: Source | None = None,
    text_features: str | FeatureSet | None = None,
    visual_features: str | FeatureSet | None = None,
    missing_video: MissingVideo = "refuse",
    seed: int = 0,
    device: str = "cpu",
    workers: int | None = None,
    scheduler: Scheduler = None,
    overwrite: bool = False,
    progress: Progress = silent,
    on_event: OnEvent | None = None,
) -> Model:
    """Train a model on the vectors in `cache`, and save it to the folder `out` if one is given.

    `preset` names the model, and `settings` change it. Without a preset, the corpus's kind of annotation picks one.
    An unedited model in `out` is replaced, and anything else needs `overwrite`.

    `init` is a saved or bundled model to start from, named as for `load`. Its preset and settings are then the
    defaults, and the cache must hold the vectors of its encoder. The labels are those of `corpus`.

    Epochs and thresholds are chosen on `dev`, or else on a share that is held out of `corpus`. `pretrain`, such as
    model-labelled data, is learnt with `corpus` before a last phase on `corpus` alone. Labels that it alone has are
    not predicted. Documents that have the video or the words of one in `exclude` are not used at all, and those of one
    in `dev` are not learnt from.

    `text_features` and `visual_features` choose among the cache's feature sets, and `visual_features="none"` trains on
    text alone. `missing_video` says what becomes of steps without video: "refuse", "mask" or "drop" their documents.

    The same `seed` gives the same model on the same kind of CPU. The networks train side by side in threads, or with
    `workers` or `scheduler` on Dask. `on_event` is given each epoch's loss, dev score and time.
    """
    check_cluster(workers, scheduler)
    check_device(device)
    if out is not None:
        claim_model_folder(Path(out).expanduser(), overwrite=overwrite)
    cache = cache if isinstance(cache, Cache) else Cache(cache)
    plan = plan_training(
        corpus,
        cache=cache,
        preset=preset,
        settings=settings,
        init=init,
        dev=dev,
        pretrain=pretrain,
        exclude=exclude,
        text_features=text_features,
        visual_features=visual_features,
        missing_video=missing_video,
        seed=seed,
    )
    warn_of_other_languages(plan.documents, plan.origin.text.encoder)
    if workers is None and scheduler is None:
        training = Training(plan, cache, choose_device(device))
        model = training.run(partial(training.train, progress=progress, on_event=on_event))
    else:
        with on_dask(Workload(reads=[cache.path]), workers=workers, scheduler=scheduler, device=device) as executor:
            model = _train_on_workers(executor, plan, cache, progress, on_event)
    beyond = model.record.describe_beyond()
    if beyond:
        warn(beyond)
    if out is not None:
        model.save(out, overwrite=overwrite)
    return model


def _train_on_workers(
    executor: Executor, plan: TrainingPlan, cache: Cache, progress: Progress, on_event: OnEvent | None
) -> Model:
    """The stages of a group train side by side, on workers that each read the cache themselves."""
    training = Training(plan, cache, "cpu")
    executor.prepare(partial(_prepare_worker, plan, cache.path, weights_of(training.resolver)))

    def train_group(group: Sequence[Stage]) -> list[StageRecord]:
        for stage in group:
            progress(stage.name, 0, stage.epochs)
        job = partial(_train_stage, weights_of(training.resolver), training.groups_begun)
        records = {}
        for result in executor.run((index, partial(job, index)) for index in range(len(group))):
            weights, record = result.get()
            records[result.key] = record
            restore(group[result.key].network, weights)
            progress(record.name, len(record.dev_f1), len(record.dev_f1))
            if on_event:
                for event in epoch_events(asdict(record)):
                    on_event(event)
        return [records[index] for index in range(len(group))]

    return training.run(train_group)


def _prepare_worker(plan: TrainingPlan, cache: Location, weights: bytes, worker: Worker) -> Training:
    return Training(plan, Cache(cache), worker.device, weights)


def _train_stage(weights: bytes, group: int, index: int, worker: Worker) -> tuple[bytes, StageRecord]:
    """`weights` are the whole model's as the group begins, since earlier groups may have been trained elsewhere."""
    training: Training = worker.state
    restore(training.resolver, weights)
    while training.groups_begun < group:
        training.next_group()
        restore(training.resolver, weights)  # A model may set weights between its stages, which are trained by now.
    stage = training.group[index]
    [record] = training.train([stage])
    return weights_of(stage.network), record
