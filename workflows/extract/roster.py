"""Bring each worker of a cluster, whenever it joins, to the point where it can take tasks."""

import time
from functools import partial

from storage.errors import PipelineError, warn
from workflows.executor.crew import Answer, Crew, Member
from workflows.executor.stalls import StallWatch
from workflows.extract.job import Job, Seat
from workflows.extract.preflight import Needs, inspect_worker
from workflows.extract.session import begin_session

INSPECT, LOAD = "inspect", "load"

_MUSTER_S = 60.0  # How long fit workers wait for the check of a slow one.
_DEATHS_BEFORE_READY = 3


class Roster:
    """A worker is inspected and gets a seat, then loads the models and is ready. Either step may refuse it."""

    def __init__(self, crew: Crew, needs: Needs) -> None:
        self.crew, self.stalls = crew, StallWatch(crew.address)
        self.job: Job | None = None
        self.seats: dict[Member, Seat] = {}
        self._needs = needs
        self._ready: set[Member] = set()
        self._refused: set[Member] = set()
        self._deaths = 0

    @property
    def ready(self) -> list[Member]:
        return [member for member in self._usable if member in self._ready and member.paused_since is None]

    def muster(self) -> list[Seat]:
        """Wait until the workers that are present have been inspected, and at least one is fit."""
        deadline = None
        while True:
            self.listen()
            seats = [self.seats[member] for member in self._usable if member in self.seats]
            waiting = [member for member in self._usable if member not in self.seats and member.paused_since is None]
            if seats:
                deadline = deadline or time.monotonic() + _MUSTER_S
                if not waiting or time.monotonic() > deadline:
                    return seats

    def listen(self) -> list[Answer]:
        """Move new workers along, and return the answers to other calls."""
        for member in self._usable:
            if not member.calls and member not in self._ready:
                self._next_step(member)
        answers = self.crew.listen()
        for answer in answers:
            if answer.tag in (INSPECT, LOAD):
                self._hear(answer)
        for member in self._usable:
            self.stalls.is_stuck(member)
        self.stalls.check(self._usable, answered=bool(answers))
        return [answer for answer in answers if answer.tag not in (INSPECT, LOAD)]

    @property
    def _usable(self) -> list[Member]:
        return [member for member in self.crew.members.values() if member not in self._refused]

    def _next_step(self, member: Member) -> None:
        if member not in self.seats:
            inspect = partial(inspect_worker, self._needs, rank=member.rank, nthreads=member.nthreads)
            self.crew.call(member, inspect, INSPECT)
        elif self.job:
            self.crew.call(member, partial(begin_session, self.job, self.seats[member]), LOAD)

    def _hear(self, answer: Answer) -> None:
        member, error = answer.member, answer.value
        if answer.status == "lost":
            self._deaths += 1
            if not self._ready and self._deaths >= _DEATHS_BEFORE_READY * max(1, len(self.crew.members)):
                raise PipelineError(
                    f"{self._deaths} workers died while they loaded the models, most likely for lack of memory. "
                    "Use fewer workers or a smaller model."
                )
        elif answer.status == "raised":
            self._refuse(member, error if isinstance(error, PipelineError) else f"{type(error).__name__}: {error}")
        elif answer.tag == LOAD:
            self._ready.add(member)
        else:
            seat, probe = answer.value
            try:
                probe.unlink()
            except FileNotFoundError:
                self._refuse(member, f"its {self._needs.cache} is another folder than this machine's")
            else:
                self.seats[member] = seat

    def _refuse(self, member: Member, reason: object) -> None:
        self._refused.add(member)
        if self._needs.threads:  # The embedded workers are all alike, so the fault is not this one's.
            raise PipelineError(str(reason))
        problem = f"Worker {member} cannot take part: {str(reason).rstrip('.')}."
        if self._usable or self._ready:
            warn(f"{problem} It gets no work.")
        else:
            raise PipelineError(
                f"{problem}\nNo worker is left. Each needs this package, the models, and the same cache and videos."
            )
