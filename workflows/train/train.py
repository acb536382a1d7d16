"""Train heads from the cache alone."""

import threading
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import psutil
import torch

from heads.batches import InMemory
from heads.trainer import train_stage
from storage.cache.identity import FeatureSet
from storage.cache.reader import Cache
from storage.model_folder import ModelRecord, require_free
from storage.progress import Progress, silent
from workflows.corpus.reading import Source
from workflows.language import warn_of_other_languages
from workflows.predict.model import Model, inputs_of
from workflows.train.coverage import MissingVideo
from workflows.train.plan import TrainingPlan, plan_training
from workflows.vectors import CachedVectors

_MOST_KEPT_BYTES = 4 << 30
_RANDOM_STATE = threading.Lock()
"""torch has one random state a process, so runs in several threads take turns, or their seeds would not repeat."""


def train(
    corpus: Source,
    *,
    cache: str | Path | Cache,
    out: str | Path | None = None,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    dev: Source | None = None,
    exclude: Source | None = None,
    text_features: str | FeatureSet | None = None,
    visual_features: str | FeatureSet | None = None,
    missing_video: MissingVideo = "refuse",
    seed: int = 0,
    progress: Progress = silent,
) -> Model:
    """Train a preset, changed by `settings`, and save it to the folder `out` if one is given.

    Epochs and thresholds are chosen on `dev`, or else on videos held out of `corpus`. Without a `preset`, the kind
    of annotation picks one. `visual_features="none"` trains on text alone although the cache holds video.
    """
    if out is not None:
        require_free(Path(out).expanduser())
    cache = cache if isinstance(cache, Cache) else Cache(cache)
    plan = plan_training(
        corpus,
        cache=cache,
        preset=preset,
        settings=settings,
        dev=dev,
        exclude=exclude,
        text_features=text_features,
        visual_features=visual_features,
        missing_video=missing_video,
        seed=seed,
    )
    warn_of_other_languages([*plan.train, *plan.dev], plan.origin.text.encoder)
    model = run_training(plan, cache, progress)
    if out is not None:
        model.save(out)
    return model


def run_training(plan: TrainingPlan, cache: Cache, progress: Progress = silent) -> Model:
    origin = plan.origin
    raw = CachedVectors(cache, origin.text, origin.layers, origin.visual)
    with _RANDOM_STATE, torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.default_generator.manual_seed(origin.seed)
        resolver = plan.preset.build(origin.settings, inputs_of(origin))
        resolver.measure(plan.train, raw)
        room = min(_MOST_KEPT_BYTES, psutil.virtual_memory().available // 4)
        features = InMemory(resolver.standardised(raw), [*plan.dev, *plan.train], room)
        groups = resolver.stages(plan.train, plan.dev, features)
        stages = [asdict(train_stage(stage, plan.settings, progress)) for group in groups for stage in group]
        with torch.no_grad():
            resolver.thresholds = resolver.eval().choose_thresholds(plan.dev, features)
    return Model(ModelRecord(origin=origin, thresholds=resolver.thresholds, stages=tuple(stages)), resolver)
