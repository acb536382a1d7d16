"""Hand tasks to the ready workers of a cluster until each task has an outcome."""

import time
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

from storage.errors import warn
from workflows.executor.budget import threads_each
from workflows.executor.crew import Answer, Member
from workflows.extract.job import Job, Outcome, Seat
from workflows.extract.ledger import Ledger, Task
from workflows.extract.roster import Roster
from workflows.extract.session import end_session, joined, set_threads

_LOSSES_BEFORE_BLAME = 3


@dataclass(frozen=True)
class _Attempt:
    """A task that has been on a dying worker runs alone from then on, so that the next death is surely its own."""

    task: Task
    losses: int = 0
    given_at: float = 0.0


class Dispatcher:
    """With `shares_cpus`, the workers are all on this machine, and those still busy take the threads of idle ones."""

    def __init__(self, roster: Roster, job: Job, ledger: Ledger, *, shares_cpus: bool) -> None:
        self._roster, self._crew, self._job, self._ledger = roster, roster.crew, job, ledger
        self._shares_cpus = shares_cpus
        self._waiting: deque[_Attempt] = deque()
        self._dead: set[Member] = set()
        self._threads = 0
        self.workers_used: set[Member] = set()

    def run(self, tasks: Iterable[Task]) -> None:
        self._roster.job = self._job
        self._waiting.extend(map(_Attempt, tasks))
        try:
            while self._waiting or self._busy:
                for answer in self._roster.listen():
                    self._hear(answer)
                self._relieve_paused()
                self._hand_out()
                self._share_cpus()
        finally:
            members = list(self._crew.members.values())
            for member in members:
                self._crew.withdraw(member)
            if not self._shares_cpus:
                seated = [member for member in members if member in self._roster.seats]
                self._crew.tell(seated, partial(end_session, self._job.id), wait_s=3)
        if self._dead:
            warn(f"{len(self._dead)} of the workers died, perhaps for lack of memory. Their tasks were run again.")

    @property
    def _busy(self) -> list[Member]:
        members = self._crew.members.values()
        return [member for member in members if any(isinstance(tag, _Attempt) for tag in member.calls.values())]

    def _hand_out(self) -> None:
        """Always to the worker with the least to do, and never more than it can run at once."""
        while self._waiting:
            attempt = self._waiting[0]
            free = [member for member in self._roster.ready if self._has_room(member, attempt)]
            if not free:
                return
            member = min(free, key=lambda member: len(member.calls))
            work = partial(_run_task, self._job, self._roster.seats[member], attempt.task)
            self._crew.call(member, work, replace(self._waiting.popleft(), given_at=time.monotonic()))
            self.workers_used.add(member)

    def _has_room(self, member: Member, attempt: _Attempt) -> bool:
        alone = attempt.losses or any(other.losses for other in member.calls.values())
        return len(member.calls) < (1 if alone else self._roster.seats[member].slots)

    def _hear(self, answer: Answer) -> None:
        attempt: _Attempt = answer.tag
        if answer.status == "returned":
            self._ledger.enter(attempt.task, answer.value, given_at=attempt.given_at)
        elif answer.status == "raised":
            raise answer.value
        else:
            self._dead.add(answer.member)
            self._retry(replace(attempt, losses=attempt.losses + 1))

    def _retry(self, attempt: _Attempt) -> None:
        parts = attempt.task.split()
        if attempt.losses >= _LOSSES_BEFORE_BLAME:
            reason = f"its worker died {attempt.losses} times, perhaps for lack of memory; run again with fewer workers"
            self._ledger.enter(attempt.task, attempt.task.failed(reason), given_at=attempt.given_at)
        elif attempt.losses > 1 and len(parts) > 1:
            self._waiting.extendleft(_Attempt(part, losses=1) for part in parts)
        else:
            self._waiting.appendleft(attempt)

    def _relieve_paused(self) -> None:
        for member in self._busy:
            if self._roster.stalls.is_stuck(member):
                self._waiting.extendleft(self._crew.withdraw(member))

    def _share_cpus(self) -> None:
        busy = self._busy
        if self._shares_cpus and busy and not self._waiting and (threads := threads_each(len(busy))) > self._threads:
            self._threads = threads
            self._crew.tell(busy, partial(set_threads, self._job.id, threads))


def _run_task(job: Job, seat: Seat, task: Task) -> Outcome:
    with joined(job, seat) as session:
        return task.run(session)
