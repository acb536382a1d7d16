"""Notice when a cluster has stopped working, since Dask itself would wait for ever."""

import time
from collections.abc import Collection

from storage.errors import PipelineError, name_some, warn
from workflows.executor.options import configured_s
from workflows.executor.pool import PoolWorker

_NOTICE_S = 5.0


class StallWatch:
    def __init__(self, address: str, *, expects_answers: bool) -> None:
        self.patience_s = configured_s("patience", 600)
        self._address, self._expects_answers = address, expects_answers
        self._last_usable = self._last_answer = time.monotonic()
        self._said: set[str] = set()

    def is_stuck(self, worker: PoolWorker) -> bool:
        """A pause that lasts will not end, because a model's memory cannot be spilled."""
        if worker.paused_since is None or time.monotonic() - worker.paused_since < min(_NOTICE_S, self.patience_s / 2):
            return False
        self.say(f"Dask has paused worker {worker}, which is near its memory limit. Give it a higher --memory-limit.")
        return True

    def check(self, usable: Collection[PoolWorker], *, answered: bool) -> None:
        """`usable` are the workers that have not been refused."""
        now = time.monotonic()
        for worker in usable:
            self.is_stuck(worker)
        if answered or not self._expects_answers:
            self._last_answer = now
        if any(worker.paused_since is None for worker in usable):
            self._last_usable = now
            if now - self._last_answer > self.patience_s:
                busy = name_some([str(worker) for worker in usable if worker.calls])
                self.say(f"No task has finished for {self.patience_s:g} s. Check the workers {busy}.")
        elif now - self._last_usable > self.patience_s:
            cause = "only workers paused at their memory limit" if usable else "no usable worker"
            raise PipelineError(
                f"The cluster at {self._address} has had {cause} for {self.patience_s:g} s. "
                "Finished work is kept: add workers with enough memory, and run again."
            )
        elif not usable and now - self._last_usable > _NOTICE_S:
            self._last_answer = now
            self.say(f"The cluster at {self._address} has no usable worker. Waiting up to {self.patience_s:g} s.")

    def say(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            warn(message)
