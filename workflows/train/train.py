"""Train heads from the cache alone."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from features.hardware import check_device, choose_device
from storage.cache.identity import FeatureSet
from storage.cache.reader import Cache
from storage.errors import warn
from storage.model_folder import claim_model_folder
from storage.progress import OnEvent, Progress, silent
from workflows.corpus.reading import Source
from workflows.executor.executor import Workload
from workflows.executor.options import Scheduler, check_cluster, on_dask
from workflows.language import warn_of_other_languages
from workflows.model import Model
from workflows.train.parallel import train_on
from workflows.train.plan import MissingVideo, plan_training
from workflows.train.training import Training


def train(
    corpus: Source,
    *,
    cache: str | Path | Cache,
    out: str | Path | None = None,
    preset: str | type | None = None,
    settings: Mapping[str, Any] | None = None,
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
    """Train a preset, changed by `settings`, and save it to the folder `out` if one is given.

    Epochs and thresholds are chosen on `dev`, or else on videos held out of `corpus`. Without a `preset`, the kind
    of annotation picks one. `visual_features="none"` trains on text alone although the cache holds video.
    `pretrain`, such as model-labelled data, is learnt with `corpus` before a last phase on `corpus` alone.
    The networks train side by side in threads, or with `workers` or `scheduler` on Dask. `on_event` is given each
    epoch's loss, dev score and time. An unedited model in `out` is replaced, and anything else needs `overwrite`.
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
            model = train_on(executor, plan, cache, progress, on_event)
    if beyond := model.record.describe_beyond():
        warn(beyond)
    if out is not None:
        model.save(out, overwrite=overwrite)
    return model
