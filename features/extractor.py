"""The one interface between a kind of input and the cache. Text, frames and imported vectors each have an extractor.

On the driver, `plan` compares a corpus with a feature set, and `jobs` groups what is missing. On each worker, `start`
gives a function that does a job: it commits its vectors to the cache itself, and sends back only an `Outcome`.
"""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from features.encoder import Encoder
from storage.cache.failures import Failure, Subject
from storage.cache.file_digests import FileDigests
from storage.cache.identity import FeatureSet
from storage.cache.index import SetIndex
from storage.cache.shards import Item
from storage.document import Document
from storage.progress import Progress


@dataclass(frozen=True)
class Part:
    """The least work that can be done alone, such as a text or a video. `source` is its extractor's own affair."""

    subjects: Sequence[Subject]
    source: Any


@dataclass(kw_only=True)
class Plan:
    """A corpus against a set. Each of its `subjects` is cached, has failed already, or is in a `missing` part.

    `reads` are the files that the workers need. `contents` holds the digest that each video id is to stand for, where
    that is known already, and `former_contents` the one that it has stood for until now.
    """

    subjects: Collection[Subject]
    cached: int = 0
    failures: list[Failure] = field(default_factory=list)
    missing: list[Part] = field(default_factory=list)
    reads: list[Path] = field(default_factory=list)
    contents: dict[str, str] = field(default_factory=dict)
    former_contents: dict[str, str] = field(default_factory=dict)


@dataclass(kw_only=True)
class Outcome:
    """What finished jobs tell the driver. Their vectors are committed, and never travel with it.

    `units` counts words or frames. `contents` adds to the plan's, `file_digests` to the cache's. Each of the `notes`
    is a warning, with `{count}` and `{names}` for the names that it is about.
    """

    computed: int = 0
    units: int = 0
    failures: list[Failure] = field(default_factory=list)
    contents: dict[str, str] = field(default_factory=dict)
    file_digests: dict[str, str] = field(default_factory=dict)
    notes: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    spent_s: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))

    def fail(self, subjects: Collection[Subject], reason: str) -> None:
        self.failures += [Failure.of(subject, reason) for subject in subjects]

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.spent_s[stage] += time.perf_counter() - start


@dataclass(frozen=True, kw_only=True)
class Context:
    """What a worker gives an extractor. `threads` may rise during a job; `deadline_s` limits a decoder's silence.

    `load` gives the encoder of `features`, ready to encode. `write` takes finished items, to the cache or to memory.
    A worker's encoders share one `turn`, since each of them uses all its threads.
    """

    features: FeatureSet
    load: Callable[[], Encoder]
    write: Callable[[Sequence[Item]], None]
    device: str
    threads: Callable[[], int | None]
    deadline_s: float
    turn: threading.Lock = field(default_factory=threading.Lock)

    def commit(self, items: Sequence[Item], outcome: Outcome) -> None:
        """Write the items, if there are any, and add the time to the outcome."""
        if items:
            with outcome.timing("write"):
                self.write(items)


Compute = Callable[[Sequence[Part], Outcome], None]
"""Does one job: commits what it can, and accounts for every subject. Several threads may call it at once."""


class Extractor(Protocol):
    """It travels to the workers, so it is small. Only `start` may import torch."""

    @property
    def subjects_name(self) -> str:
        """The stage that progress is reported under."""

    @property
    def needs_encoder(self) -> bool:
        """Whether `start` loads an encoder, whose weights must then be at hand."""

    def plan(self, documents: Sequence[Document], index: SetIndex, digests: FileDigests, progress: Progress) -> Plan:
        """The documents' items, and which of them the set lacks."""

    def jobs(self, parts: Sequence[Part], features: FeatureSet, *, on_gpu: bool) -> list[list[Part]]:
        """The parts in the groups and the order in which to compute them."""

    def start(self, context: Context) -> AbstractContextManager[Compute]:
        """Get ready on a worker, for as many jobs as it will be given."""
