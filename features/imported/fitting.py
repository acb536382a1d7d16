"""Fit the rows of an array to a document's words, steps or segments."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from features.imported.arrays import Array, Unusable
from features.video.errors import VideoError
from features.video.sampling import Sampling
from features.video.timeline import Timeline
from storage.cache.identity import FRAMES_PER_SEGMENT, Modality
from storage.cache.items import Segment, document_key, segments_of, step_keys
from storage.cache.shards import Item
from storage.cache.tables import storable
from storage.document import Document

Subject = str | Segment
Items = Iterator[tuple[Subject, Item | str]]

_DECODER = "imported"


class Fitting(Protocol):
    modality: Modality

    def settings(self, shape: tuple[int, ...]) -> dict[str, Any]:
        """What decides the set's vectors besides the numbers, whose rows have this shape."""

    def subjects(self, document: Document) -> Sequence[Subject]:
        """The items that fail if the document's array is of no use."""

    def items(self, document: Document, id: str, digest: str, array: Array) -> Items:
        """Each item, or why it fails. Raises `Unusable` at once if the array cannot be this document's."""


class Words:
    modality: Modality = "text"

    def settings(self, shape: tuple[int, ...]) -> dict[str, Any]:
        return {}

    def subjects(self, document: Document) -> Sequence[Subject]:
        return [document.id] if document.words else []

    def items(self, document: Document, id: str, digest: str, array: Array) -> Items:
        if list(array.indexes) != list(range(len(document.words))):
            raise Unusable(
                f"it has {len(document.words)} words, but {array.origin} are {len(array.indexes)}, with word_index "
                f"{array.indexes[0]} to {array.indexes[-1]}; give one for each of `Document.words`, counted from 0"
            )
        for index, (given, own) in enumerate(zip(array.columns.get("word", ()), document.words, strict=False)):
            if given is not None and str(given) != storable(own):
                raise Unusable(f"word {index} is {own!r}, but {given!r} for {array.origin}; use `Document.words`")
        yield document.id, Item(document_key(document), array.numbers, {"doc_id": id})


class Steps:
    modality: Modality = "visual"

    def settings(self, shape: tuple[int, ...]) -> dict[str, Any]:
        return {"rows": shape[0]}

    def subjects(self, document: Document) -> Sequence[Subject]:
        return [segment or document.id for segment in segments_of(document)]

    def items(self, document: Document, id: str, digest: str, array: Array) -> Items:
        sentences = document.sentences
        # Only a table can say which sentence it leaves out.
        if isinstance(array.indexes, range) and len(array.indexes) != len(sentences):
            raise Unusable(
                f"{array.origin} has {len(array.indexes)} rows, but '{document.id}' has {len(sentences)} sentences; "
                "give a row for each, or --frame-rate if the rows are frames"
            )
        if not 0 <= array.indexes[0] <= array.indexes[-1] < len(sentences):
            raise Unusable(
                f"it has {len(sentences)} sentences, but {array.origin} have sentence_index {array.indexes[0]} to "
                f"{array.indexes[-1]}; count from 0"
            )
        rows = {index: row for row, index in enumerate(array.indexes)}
        for index, (subject, key) in enumerate(zip(self.subjects(document), step_keys(document), strict=True)):
            if (row := rows.get(index)) is None:
                if isinstance(subject, Segment):
                    yield subject, f"sentence {index} is not among {array.origin}; add its row"
                continue
            given = {name: column[row] for name, column in array.columns.items()}
            times = dict(zip(("start_s", "end_s"), sentences[index].time or (), strict=False))
            if all(_agree(given.get(name), own) for name, own in times.items()):
                about = {"video": id, "video_digest": digest, "frame_times_s": given.get("frame_times_s") or []}
                yield subject, Item(key, array.numbers[[row]], {**about, **times, "decoder": _DECODER})
            else:
                yield subject, f"sentence {index} has other times than {array.origin}; compute them for this corpus"


@dataclass
class Frames:
    """Row `i` is shown from `i / frame_rate` seconds. `clamped` gathers the segments that end just past their array."""

    frame_rate: float
    clamped: set[Segment]
    modality: Modality = "visual"

    def settings(self, shape: tuple[int, ...]) -> dict[str, Any]:
        return {"rows": FRAMES_PER_SEGMENT, "frame_rate": float(self.frame_rate), "sampling": Sampling().settings()}

    def subjects(self, document: Document) -> Sequence[Segment]:
        return [segment for segment in segments_of(document) if segment]

    def items(self, document: Document, id: str, digest: str, array: Array) -> Items:
        times_s = [index / self.frame_rate for index in array.indexes]
        timeline = Timeline(times_s=times_s, duration_s=len(times_s) / self.frame_rate, keyframes=())
        for segment in self.subjects(document):
            try:
                rows = Sampling().choose_frames(segment, timeline)
            except VideoError as error:
                rate = f"{array.origin} has {len(times_s)} rows, at a --frame-rate of {self.frame_rate:g}"
                yield segment, f"{error} ({rate})"
                continue
            if timeline.ends_before(segment.end_s):
                self.clamped.add(segment)
            frames, shown_s = array.numbers[rows, 0], [times_s[row] for row in rows]
            yield segment, Item.of_segment(segment, digest, frames, frame_times_s=shown_s, decoder=_DECODER)


def _agree(given: object, own: float) -> bool:
    """To the precision of a time that was kept as float32."""
    return given is None or (isinstance(given, int | float) and math.isclose(given, own, abs_tol=0.01))
