"""What a run of `extract` or `import` did, and where its time went."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from storage.cache.failures import Failure
from storage.cache.identity import FeatureSet
from storage.errors import name_some, warn

STAGES = ("hash", "decode", "encode", "write")


@dataclass(frozen=True, kw_only=True)
class ItemCounts:
    """Of documents, or of distinct segments."""

    computed: int = 0
    """Added to the cache by this run."""
    cached: int = 0
    """There already."""
    failed: int = 0
    """Tried in vain. The next run tries them again."""


@dataclass(frozen=True, kw_only=True)
class FillReport:
    """What a run added to a cache."""

    text: ItemCounts
    """The documents."""
    visual: ItemCounts
    """The segments."""
    text_set: FeatureSet | None
    """The set of the word vectors, or None if the run had none."""
    visual_set: FeatureSet | None
    """The set of the frame vectors, or the first of several, or None if the run had none."""
    failures: tuple[Failure, ...]
    """The `id`, `start_s`, `end_s` and `reason` of each item that failed."""

    def to_json(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "text": asdict(self.text),
            "visual": asdict(self.visual),
            "sets": {
                "text": self.text_set.digest if self.text_set else None,
                "visual": self.visual_set.digest if self.visual_set else None,
            },
            "failures": [asdict(failure) for failure in self.failures],
        }


@dataclass(frozen=True, kw_only=True)
class ExtractReport(FillReport):
    """What `extract` added to a cache, and how long it took."""

    visual_sets: Mapping[FeatureSet, ItemCounts]
    """The set of each vision model, in their order, with its segments. `visual` is their sum."""
    workers: int
    """How many took part."""
    elapsed_s: float
    """The seconds of the whole run."""
    start_s: float
    """Those before the first task: planning, starting workers, loading models."""
    spent_s: Mapping[str, float]
    """The seconds to `hash`, `decode`, `encode` and `write`, summed over the workers. Decoding counts CPU seconds."""
    words_per_s: float
    """From the first task of the text to its last."""
    frames_per_s: float
    """From the first task of the videos to their last."""

    def to_json(self) -> dict[str, Any]:
        """What `--json` prints."""
        seconds = {"elapsed": self.elapsed_s, "start": self.start_s, **self.spent_s}
        return super().to_json() | {
            "visual_sets": [
                {"set": features.digest, "model": features.encoder.model, **asdict(counts)}
                for features, counts in self.visual_sets.items()
            ],
            "workers": self.workers,
            "seconds": {stage: round(value, 3) for stage, value in seconds.items()},
            "throughput": {"words_per_s": round(self.words_per_s, 2), "frames_per_s": round(self.frames_per_s, 2)},
        }


def summed(counts: Sequence[ItemCounts]) -> ItemCounts:
    return ItemCounts(
        computed=sum(part.computed for part in counts),
        cached=sum(part.cached for part in counts),
        failed=sum(part.failed for part in counts),
    )


def in_order(failures: Iterable[Failure]) -> tuple[Failure, ...]:
    """By id and time, whatever the order in which the workers finished."""
    return tuple(sorted(failures, key=lambda failure: (failure.id, failure.start_s or 0)))


def describe_failures(failures: Iterable[Failure]) -> list[str]:
    """A line for each document or video, with its first reason."""
    grouped: dict[tuple[str, bool], list[Failure]] = {}
    for failure in failures:
        grouped.setdefault((failure.id, failure.is_of_document), []).append(failure)
    return [_describe(first, len(others)) for first, *others in grouped.values()]


def _describe(first: Failure, others: int) -> str:
    if first.is_of_document:
        return f"document '{first.id}': {first.reason}"
    segments = f"video '{first.id}' at {first.start_s:g}-{first.end_s:g} s"
    if others == 1:
        segments += " and 1 more segment"
    elif others > 1:
        segments += f" and {others} more segments"
    return f"{segments}: {first.reason}"


def warn_of_notes(notes: Mapping[str, Sequence[str]]) -> None:
    """Give one warning for each of `Outcome.notes`, however many jobs made it."""
    for note, names in notes.items():
        distinct_names = list(dict.fromkeys(names))
        warn(note.format(count=len(names), names=name_some(distinct_names)))
