"""Carry out a plan on Dask. Imported only when there is something to compute."""

from collections.abc import Mapping
from dataclasses import replace

import dask.config
from dask.utils import parse_timedelta

from features.hardware import allowed_cpus, visible_gpus
from storage.cache.identity import Modality
from workflows.executor.budget import default_workers, threads_each
from workflows.executor.connect import Scheduler, connect
from workflows.executor.crew import Crew
from workflows.extract.dispatch import Dispatcher
from workflows.extract.ledger import Ledger
from workflows.extract.preflight import Needs, decoders_for
from workflows.extract.roster import Roster
from workflows.extract.target import Target

_BYTES_OF_A_BARE_WORKER = 1 << 30
_MOST_DECODERS_PER_GPU = 16


def run_on_cluster(
    needs: Needs,
    targets: Mapping[Modality, Target],
    ledger: Ledger,
    *,
    tasks: int,
    name: str | None,
    workers: int | None,
    scheduler: Scheduler | None,
) -> int:
    """Returns how many workers took part."""
    slots = 1
    if scheduler is None:
        workers, slots = size_embedded(needs, tasks=tasks, workers=workers)
        needs = replace(needs, threads=threads_each(workers))
    deadline = dask.config.get("pipeline.decoder-deadline", needs.decoding.deadline_s)
    decoding = replace(needs.decoding, deadline_s=float(parse_timedelta(deadline)))

    with connect(scheduler=scheduler, workers=workers, tasks_per_worker=slots) as client:
        roster = Roster(Crew(client), needs)
        seats = roster.muster()
        has_bf16 = all(seat.has_bf16 for seat in seats)
        sets = {modality: target.settle(has_bf16=has_bf16) for modality, target in targets.items()}
        with ledger.filling(sets, name=name):
            dispatcher = Dispatcher(roster, ledger.job(decoding), ledger, shares_cpus=scheduler is None)
            dispatcher.run(ledger.tasks(on_gpu=all(seat.device != "cpu" for seat in seats)))
    return len(dispatcher.workers_used)


def size_embedded(needs: Needs, *, tasks: int, workers: int | None) -> tuple[int, int]:
    """How many workers, and how many tasks each runs at once. A task has a decoder of its own."""
    gpus = len(visible_gpus()) if needs.device != "cpu" else 0
    if gpus:
        workers = workers or min(gpus, tasks)
        return workers, max(2, min(allowed_cpus() // workers, _MOST_DECODERS_PER_GPU))
    checkpoints = [checkpoint for _, checkpoint in needs.models.values()]
    weights_bytes = sum((each.folder / file).stat().st_size for each in checkpoints for file in each.digests)
    workers = workers or min(tasks, default_workers(bytes_each=_BYTES_OF_A_BARE_WORKER + 2 * weights_bytes))
    return workers, decoders_for(threads_each(workers))
