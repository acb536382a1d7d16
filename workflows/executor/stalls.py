"""Notice when a cluster has stopped working, since Dask itself would wait for ever."""

import time
from collections.abc import Collection

import dask.config
from dask.utils import parse_timedelta

from storage.errors import PipelineError, name_some, warn
from workflows.executor.crew import Member

_NOTICE_S = 5.0


class StallWatch:
    def __init__(self, address: str) -> None:
        self.patience_s = float(parse_timedelta(dask.config.get("pipeline.patience", "10 minutes")))
        self._address = address
        self._last_usable = self._last_answer = time.monotonic()
        self._said: set[str] = set()

    def is_stuck(self, member: Member) -> bool:
        """A pause that lasts will not end, because a model's memory cannot be spilled."""
        if member.paused_since is None or time.monotonic() - member.paused_since < min(_NOTICE_S, self.patience_s / 2):
            return False
        self._say(f"Dask has paused worker {member}, which is near its memory limit. Give it a higher --memory-limit.")
        return True

    def check(self, usable: Collection[Member], *, answered: bool) -> None:
        """`usable` are the workers that have not been refused."""
        now = time.monotonic()
        if answered:
            self._last_answer = now
        if any(member.paused_since is None for member in usable):
            self._last_usable = now
            if now - self._last_answer > self.patience_s:
                busy = name_some([str(member) for member in usable if member.calls])
                self._say(f"No task has finished for {self.patience_s:g} s. Check the workers {busy}.")
        elif now - self._last_usable > self.patience_s:
            cause = "only workers paused at their memory limit" if usable else "no usable worker"
            raise PipelineError(
                f"The cluster at {self._address} has had {cause} for {self.patience_s:g} s. "
                "Finished work is kept: add workers with enough memory, and run again."
            )
        elif not usable and now - self._last_usable > _NOTICE_S:
            self._last_answer = now
            self._say(f"The cluster at {self._address} has no usable worker. Waiting up to {self.patience_s:g} s.")

    def _say(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            warn(message)
