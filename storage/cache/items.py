"""What a cache holds one array for, and the key that it is found by. Annotation is no part of either."""

from collections.abc import Sequence
from dataclasses import dataclass

from storage.digests import digest_json
from storage.document import Document


@dataclass(frozen=True, order=True, slots=True)
class Segment:
    """A stretch of a video. Steps and translations that share one share its vector."""

    video: str
    start_s: float
    end_s: float


def segments_of(document: Document) -> list[Segment | None]:
    """Each sentence's segment, or None where it has none."""
    segments: list[Segment | None] = []
    for sentence in document.sentences:
        if document.video and sentence.time:
            start_s, end_s = sentence.time
            # Adding 0.0 makes 17 and 17.0, and -0.0 and 0.0, one key.
            segments.append(Segment(document.video, float(start_s) + 0.0, float(end_s) + 0.0))
        else:
            segments.append(None)
    return segments


def words_key(words: Sequence[str]) -> str:
    """Documents of the same words share their vectors, whatever their ids."""
    return digest_json(list(words))


def document_key(document: Document) -> str:
    """Imported vectors need not follow from the words, so two documents of the same words may differ in theirs."""
    return digest_json([document.id, document.words])


def step_keys(document: Document) -> list[str]:
    """An imported step has its own row, even if it has no time, or shares one with another."""
    key = document_key(document)
    return [digest_json([key, sentence.start, sentence.end]) for sentence in document.sentences]


def segment_key(segment: Segment, video_digest: str) -> str:
    """With the set's seed, the id and the two times decide the drawn times, so they stand in for them."""
    return digest_json([video_digest, segment.video, segment.start_s, segment.end_s])
