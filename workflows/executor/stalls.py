"""Notice when a cluster has stopped working, since Dask itself would wait for ever."""

import time
from collections.abc import Collection

from storage.errors import PipelineError, name_some, warn
from workflows.executor.pool import PoolWorker

_NOTICE_S = 5.0


class StallWatch:
    """A run waits `patience_s` for a usable worker. If it `expects_answers`, a silence that long is a warning."""

    def __init__(self, address: str, *, expects_answers: bool, patience_s: float) -> None:
        self._address = address
        self._expects_answers = expects_answers
        self._patience_s = patience_s
        self._last_usable = time.monotonic()
        self._last_answer = time.monotonic()
        self._warned: set[str] = set()

    def is_stuck(self, worker: PoolWorker) -> bool:
        """Warn of a worker that stays paused. That will not end, because a model's memory cannot be spilled."""
        if worker.paused_since is None:
            return False
        paused_s = time.monotonic() - worker.paused_since
        if paused_s < min(_NOTICE_S, self._patience_s / 2):
            return False
        self.warn_once(
            f"Dask has paused worker {worker}, which is near its memory limit. Give it a higher --memory-limit."
        )
        return True

    def check(self, usable: Collection[PoolWorker], *, answered: bool) -> None:
        """`usable` are the workers that have not been refused."""
        now = time.monotonic()
        for worker in usable:
            self.is_stuck(worker)  # for its warning
        if answered or not self._expects_answers:
            self._last_answer = now
        if any(worker.paused_since is None for worker in usable):
            self._last_usable = now
            if now - self._last_answer > self._patience_s:
                busy = name_some([str(worker) for worker in usable if worker.calls])
                self.warn_once(f"No task has finished for {self._patience_s:g} s. Check the workers {busy}.")
        elif now - self._last_usable > self._patience_s:
            cause = "only workers paused at their memory limit" if usable else "no usable worker"
            raise PipelineError(
                f"The cluster at {self._address} has had {cause} for {self._patience_s:g} s. "
                "Finished work is kept: add workers with enough memory, and run again."
            )
        elif not usable and now - self._last_usable > _NOTICE_S:
            self._last_answer = now
            self.warn_once(
                f"The cluster at {self._address} has no usable worker. Waiting up to {self._patience_s:g} s."
            )

    def warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            warn(message)
