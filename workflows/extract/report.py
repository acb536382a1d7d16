"""What a run of `extract` did, and where its time went."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from storage.cache.failures import Failure
from storage.cache.identity import FeatureSet
from storage.errors import name_some, warn

STAGES = ("hash", "decode", "encode", "write")


@dataclass(frozen=True, kw_only=True)
class Counts:
    """Documents, or distinct segments."""

    computed: int = 0
    cached: int = 0
    failed: int = 0


@dataclass(frozen=True, kw_only=True)
class FillReport:
    """A set is None if the run had no vectors of its kind."""

    text: Counts
    visual: Counts
    text_set: FeatureSet | None
    visual_set: FeatureSet | None
    failures: tuple[Failure, ...]

    def to_json(self) -> dict[str, Any]:
        sets = {"text": self.text_set and self.text_set.digest, "visual": self.visual_set and self.visual_set.digest}
        failures = list(map(asdict, self.failures))
        return {"text": asdict(self.text), "visual": asdict(self.visual), "sets": sets, "failures": failures}


@dataclass(frozen=True, kw_only=True)
class ExtractReport(FillReport):
    """`start_s` is the part of `elapsed_s` before the first task: planning, starting workers, loading models.

    `spent_s` gives the seconds of each stage, summed over the workers; those of decoding are CPU seconds.
    """

    workers: int
    elapsed_s: float
    start_s: float
    spent_s: Mapping[str, float]
    words_per_s: float
    frames_per_s: float

    def to_json(self) -> dict[str, Any]:
        seconds = {"elapsed": self.elapsed_s, "start": self.start_s, **self.spent_s}
        return super().to_json() | {
            "workers": self.workers,
            "seconds": {stage: round(value, 3) for stage, value in seconds.items()},
            "throughput": {"words_per_s": round(self.words_per_s, 2), "frames_per_s": round(self.frames_per_s, 2)},
        }


def describe_failures(failures: Iterable[Failure]) -> list[str]:
    """A line for each document or video, with its first reason."""
    grouped: dict[tuple[str, bool], list[Failure]] = {}
    for failure in failures:
        grouped.setdefault((failure.id, failure.start_s is None), []).append(failure)
    lines = []
    for (id, is_text), (first, *others) in grouped.items():
        more = f" and {len(others)} more segment{'s' * (len(others) > 1)}" if others else ""
        subject = f"document '{id}'" if is_text else f"video '{id}' at {first.start_s:g}-{first.end_s:g} s{more}"
        lines.append(f"{subject}: {first.reason}")
    return lines


def warn_of_notes(notes: Mapping[str, Sequence[str]]) -> None:
    """Those of `Outcome.notes`."""
    for note, names in notes.items():
        warn(note.format(count=len(names), names=name_some(dict.fromkeys(names))))
