"""Train the stages of a group side by side on workers, each of which reads the cache itself."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial

from heads.trainer import Stage, StageRecord
from heads.weights import restore, weights_of
from storage.cache.reader import Cache
from storage.cache.remote import Location
from storage.progress import OnEvent, Progress, epoch_events
from workflows.executor.executor import Executor, Worker
from workflows.model import Model
from workflows.train.plan import TrainingPlan
from workflows.train.training import Training


def train_on(
    executor: Executor, plan: TrainingPlan, cache: Cache, progress: Progress, on_event: OnEvent | None
) -> Model:
    executor.prepare(partial(_prepare, plan, cache.path))
    training = Training(plan, cache, "cpu")

    def train_group(group: Sequence[Stage]) -> list[StageRecord]:
        job, records = partial(_train, weights_of(training.resolver), training.groups_begun), {}
        for stage in group:
            progress(stage.name, 0, stage.epochs)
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


def _prepare(plan: TrainingPlan, cache: Location, worker: Worker) -> Training:
    return Training(plan, Cache(cache), worker.device)


def _train(weights: bytes, group: int, index: int, worker: Worker) -> tuple[bytes, StageRecord]:
    """`weights` are the whole model's as the group begins, since earlier groups may have been trained elsewhere."""
    training: Training = worker.state
    restore(training.resolver, weights)
    while training.groups_begun < group:
        training.next_group()
    [record] = training.train([training.group[index]])
    return weights_of(training.group[index].network), record
