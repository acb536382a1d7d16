"""What the driver tells a worker, and what it hears back. All of it is small: vectors never travel through Dask."""

import math
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from features.checkpoints import Checkpoint
from features.video.reader import DEADLINE_S, Decoder, check_decoder
from features.video.sampling import Sampling
from storage.cache.failures import Failure
from storage.cache.identity import FeatureSet, Modality
from storage.errors import PipelineError


@dataclass(frozen=True, kw_only=True)
class Decoding:
    decoder: Decoder = "pyav"
    sampling: Sampling = field(default_factory=Sampling)
    frame_rate: float | None = None
    deadline_s: float = DEADLINE_S

    def __post_init__(self) -> None:
        check_decoder(self.decoder)
        if self.frame_rate is not None and not 0 < self.frame_rate < math.inf:
            raise PipelineError(f"The frame rate is {self.frame_rate}. Give the pictures a second, a number above 0.")


@dataclass(frozen=True, kw_only=True)
class Seat:
    """How one worker takes part: on which device, with how many threads and tasks, and from which model files."""

    device: str
    has_bf16: bool
    threads: int | None
    slots: int
    checkpoints: Mapping[Modality, Checkpoint]


@dataclass(frozen=True, kw_only=True)
class Job:
    """One run: the sets that it fills."""

    id: str
    cache: Path
    sets: Mapping[Modality, FeatureSet]
    decoding: Decoding


@dataclass(frozen=True)
class Fingerprint:
    """A video's content, and the identity of the files that had it."""

    identity: str
    digest: str


@dataclass(kw_only=True)
class Outcome:
    """A finished task. All that it computed is committed. `units` counts words or frames."""

    failures: list[Failure] = field(default_factory=list)
    computed: int = 0
    units: int = 0
    clamped: int = 0
    fingerprint: Fingerprint | None = None
    spent_s: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.spent_s[stage] += time.perf_counter() - start
