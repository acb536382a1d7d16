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
    last: dict[str, tuple[float, int]] = {}

    def update(stage: str, done: int, total: int) -> None:
        now = time.monotonic()
        when, shown = last.get(stage, (now - _LOG_EVERY_S, -1))
        if done != shown and (done == total or now - when >= _LOG_EVERY_S):
            last[stage] = now, done
            messages.note(f"{stage}: {done}/{total}")

    return update
