"""Fit the rows of an array to a document's words, steps or segments."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from features.imported.arrays import Array, Unusable
from features.video.errors import VideoError
from features.video.sampling import Sampling
from features.video.timeline import Timeline
from storage.cache.failures import Failure, Subject
from storage.cache.identity import FRAMES_PER_SEGMENT, Modality
from storage.cache.items import Segment, document_key, segments_of, step_keys
from storage.cache.shards import Item
from storage.cache.tables import storable
from storage.document import Document

_DECODER = "imported"


@dataclass
class Fit:
    """What an array gives a document. `clamped` are the segments that end just past the array."""

    items: list[tuple[Subject, Item]] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    clamped: list[Segment] = field(default_factory=list)


class Fitting(Protocol):
    """One meaning of an array's rows."""

    modality: Modality

    def settings(self, row_shape: tuple[int, ...]) -> dict[str, Any]:
        """What decides the set's vectors besides the numbers."""

    def subjects(self, document: Document) -> Sequence[Subject]:
        """The items that fail if the document's array is of no use."""

    def fit(self, document: Document, array: Array) -> Fit:
        """Raises `Unusable` if the array cannot be this document's."""


class Words:
    """A row for each word."""

    modality: Modality = "text"

    def settings(self, row_shape: tuple[int, ...]) -> dict[str, Any]:
        return {}

    def subjects(self, document: Document) -> Sequence[Subject]:
        return [document.id] if document.words else []

    def fit(self, document: Document, array: Array) -> Fit:
        if list(array.indexes) != list(range(len(document.words))):
            raise Unusable(
                f"it has {len(document.words)} words, but {array.origin} are {len(array.indexes)}, with word_index "
                f"{array.indexes[0]} to {array.indexes[-1]}; give one for each of `Document.words`, counted from 0"
            )
        for index, given in enumerate(array.columns.get("word", ())):
            own = document.words[index]
            if given is not None and str(given) != storable(own):
                raise Unusable(f"word {index} is {own!r}, but {given!r} for {array.origin}; use `Document.words`")
        item = Item(document_key(document), array.numbers, {"doc_id": array.id})
        return Fit(items=[(document.id, item)])


class Steps:
    """A row for each sentence, which needs no time. A table may leave sentences out, which then have no vector."""

    modality: Modality = "visual"

    def settings(self, row_shape: tuple[int, ...]) -> dict[str, Any]:
        return {"rows": row_shape[0]}

    def subjects(self, document: Document) -> Sequence[Subject]:
        return [segment or document.id for segment in segments_of(document)]

    def fit(self, document: Document, array: Array) -> Fit:
        self._require_rows_of(document, array)
        row_of_sentence = {index: row for row, index in enumerate(array.indexes)}
        subjects, keys = self.subjects(document), step_keys(document)
        fit = Fit()
        for index, sentence in enumerate(document.sentences):
            subject, row = subjects[index], row_of_sentence.get(index)
            if row is None:
                continue
            given = {name: column[row] for name, column in array.columns.items()}
            times = {"start_s": sentence.time[0], "end_s": sentence.time[1]} if sentence.time else {}
            if not all(_agrees(given.get(name), own) for name, own in times.items()):
                reason = f"sentence {index} has other times than {array.origin}; compute them for this corpus"
                fit.failures.append(Failure.of(subject, reason))
                continue
            columns = {
                "video": array.id,
                "video_digest": array.checksum,
                "frame_times_s": given.get("frame_times_s") or [],
                "decoder": _DECODER,
                **times,
            }
            fit.items.append((subject, Item(keys[index], array.numbers[row : row + 1], columns)))
        return fit

    def _require_rows_of(self, document: Document, array: Array) -> None:
        sentences = len(document.sentences)
        is_table = not isinstance(array.indexes, range)  # Only a table can say which sentence it leaves out.
        if not is_table and len(array.indexes) != sentences:
            raise Unusable(
                f"{array.origin} has {len(array.indexes)} rows, but '{document.id}' has {sentences} sentences; "
                "give a row for each, or --frame-rate if the rows are frames"
            )
        if not 0 <= array.indexes[0] <= array.indexes[-1] < sentences:
            raise Unusable(
                f"it has {sentences} sentences, but {array.origin} have sentence_index {array.indexes[0]} to "
                f"{array.indexes[-1]}; count from 0"
            )


@dataclass
class Frames:
    """A row for each frame of a video: row `i` is shown from `i / frame_rate` seconds. A segment takes five."""

    frame_rate: float
    modality: Modality = "visual"

    def settings(self, row_shape: tuple[int, ...]) -> dict[str, Any]:
        return {"rows": FRAMES_PER_SEGMENT, "frame_rate": float(self.frame_rate), "sampling": Sampling().settings()}

    def subjects(self, document: Document) -> Sequence[Segment]:
        return [segment for segment in segments_of(document) if segment]

    def fit(self, document: Document, array: Array) -> Fit:
        times_s = [index / self.frame_rate for index in array.indexes]
        timeline = Timeline(times_s=times_s, duration_s=len(times_s) / self.frame_rate, keyframes=())
        fit = Fit()
        for segment in self.subjects(document):
            try:
                rows = Sampling().choose_frames(segment, timeline)
            except VideoError as error:
                rate = f"{array.origin} has {len(times_s)} rows, at a --frame-rate of {self.frame_rate:g}"
                fit.failures.append(Failure.of(segment, f"{error} ({rate})"))
                continue
            if timeline.ends_before(segment.end_s):
                fit.clamped.append(segment)
            frames = array.numbers[rows, 0]  # [5, width]
            shown_s = [times_s[row] for row in rows]
            item = Item.of_segment(segment, array.checksum, frames, frame_times_s=shown_s, decoder=_DECODER)
            fit.items.append((segment, item))
        return fit


def _agrees(given: object, own: float) -> bool:
    """To the precision of a time that was kept as float32. A table need not give times."""
    if given is None:
        return True
    return isinstance(given, int | float) and math.isclose(given, own, abs_tol=0.01)
