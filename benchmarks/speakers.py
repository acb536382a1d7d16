"""Count the first-person words that a prediction puts into another speaker's entity.

    python -m benchmarks.speakers predicted.jsonl

The words are "I", "me" and "my", quoted or not. An entity is the speaker's who says most of those in it.
"""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import pipeline
from benchmarks.measuring import argument_parser
from pipeline import Document

_FIRST_PERSON = ("i", "me", "my")


def first_persons(document: Document) -> Iterator[Counter[str]]:
    """For each entity, how many first-person words each speaker has in it."""
    for cluster in document.clusters:
        by_speaker: Counter[str] = Counter()
        for index in cluster:
            mention = document.mentions[index]
            speaker = document.sentences[document.sentence_index(mention.start)].speaker
            if speaker and " ".join(document.words[mention.start : mention.end]).lower() in _FIRST_PERSON:
                by_speaker[speaker] += 1
        yield by_speaker


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("predicted", type=Path, help="documents with clusters and speakers")
    documents = pipeline.read(parser.parse_args().predicted)

    entities = [by_speaker for document in documents for by_speaker in first_persons(document) if by_speaker]
    total = sum(by_speaker.total() for by_speaker in entities)
    misplaced = total - sum(max(by_speaker.values()) for by_speaker in entities)
    print(f"{misplaced} of {total} ({misplaced / max(total, 1):.1%}) are in another speaker's entity")


if __name__ == "__main__":
    main()
