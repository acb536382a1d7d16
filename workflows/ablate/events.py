"""What a grid tells a tracker. A cell trains on a worker, so its epochs are told when it ends."""

from collections.abc import Iterator

from heads.tasks import TASKS
from storage.progress import Event, epoch_events
from workflows.ablate.cells import Cell
from workflows.ablate.results import Outcome


def cell_events(cell: Cell, *, trained: bool, error: str | None) -> Iterator[Event]:
    stages = record.stages if (record := cell.saved_model()) else ()
    if trained:
        yield from (event | cell.key for stage in stages for event in epoch_events(stage))
    status = "failed" if error else "trained" if trained else "reused"
    event = {"event": "cell", **cell.key, "status": status, "error": error}
    if stages:
        last, seconds = stages[-1], sum(sum(stage["seconds"]) for stage in stages)
        kept = last["best_epoch"] - 1
        figures = {name: last[name][kept] for name in ("loss", "dev_f1")} if kept >= 0 else {"dev_f1": last["start_f1"]}
        event |= figures | {"seconds": seconds, "model": str(cell.model_folder)}
    yield event


def score_event(outcome: Outcome) -> Event:
    figures = outcome.scores.figures() if outcome.scores else {}
    f1 = {name: figures[name]["f1"] for name in TASKS[outcome.cell.plan.origin.task].headlines if name in figures}
    return {"event": "score", **outcome.cell.key, "fold": outcome.fold, "corpus": outcome.evaluation.name, "f1": f1}
