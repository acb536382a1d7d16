"""Progress bars in a terminal, and a line now and then in a log file."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars

from pipeline.render.terminal import messages
from storage.progress import Progress

_LOG_EVERY_S = 10.0


@contextmanager
def show_progress() -> Iterator[Progress]:
    if not messages.stderr.is_terminal:
        yield _log_lines()
        return
    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(elapsed_when_finished=True),
    )
    with bars.Progress(*columns, console=messages.stderr, redirect_stdout=False) as display:
        tasks: dict[str, bars.TaskID] = {}

        def update(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = display.add_task(messages.plain(stage).plain)
            display.update(tasks[stage], completed=done, total=total)

        yield update


def _log_lines() -> Progress:
    shown_at: dict[str, float] = {}
    shown_done: dict[str, int] = {}

    def update(stage: str, done: int, total: int) -> None:
        if shown_done.get(stage) == done:
            return
        now = time.monotonic()
        is_due = stage not in shown_at or now - shown_at[stage] >= _LOG_EVERY_S
        if is_due or done == total:
            shown_at[stage] = now
            shown_done[stage] = done
            messages.note(f"{stage}: {done}/{total}")

    return update
