"""YouCook2's caption file: a document for each video, with timed steps and no annotation."""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from storage.document import Document, Mention, Sentence
from storage.formats.format import Format
from storage.formats.jsontext import json_objects
from storage.formats.textfile import TextFile
from storage.formats.tokenizer import split_words


def recognises(start: str) -> bool:
    return start.lstrip().startswith("{") and '"annotations"' in start and bool(re.search(r'"database"\s*:\s*{', start))


def parse(file: TextFile) -> Iterator[Document]:
    for line, record in json_objects(file):
        if not isinstance(record.get("database"), dict):
            raise file.error(line, "'database' must map video ids to their captions. Correct it there.")
        for video, entry in record["database"].items():
            captions = entry.get("annotations") if isinstance(entry, dict) else None
            each = (x if isinstance(x, dict) else {} for x in (captions if isinstance(captions, list) else ()))
            steps = ((caption.get("sentence"), caption.get("segment")) for caption in each)
            if document := captioned(video, steps, partial(file.fault, line)):
                meta = {key: entry[key] for key in ("subset", "recipe_type", "duration") if key in entry}
                yield replace(document, id=f"{video}.en", language="en", meta=meta)


def captioned(video: str, captions: Iterable[tuple[Any, Any]], fault: Callable[[str], None]) -> Document | None:
    """A step for each text and its two times."""
    words: list[str] = []
    sentences = []
    for number, (text, segment) in enumerate(captions, 1):
        if not isinstance(text, str) or not (step := split_words(text)):
            fault(f"caption {number} of '{video}' has no sentence, and is left out")
            continue
        if not (time := _segment(segment)):
            fault(f"the segment of caption {number} of '{video}' is not two times, so the step has none")
        sentences.append(Sentence(len(words), len(words) + len(step), time))
        words += step
    if not words:
        fault(f"video '{video}' has no captions, and is left out")
        return None
    steps = tuple(Mention(sentence.start, sentence.end, "step") for sentence in sentences)
    return Document(video, tuple(words), tuple(sentences), steps, video=video)


def _segment(value: Any) -> tuple[float, float] | None:
    try:
        start_s, end_s = map(float, value if isinstance(value, list) else ())
    except (TypeError, ValueError, OverflowError):
        return None
    return (start_s, end_s) if math.isfinite(start_s + end_s) else None


FORMAT = Format(name="youcook2", extensions=(), parse=parse, recognises=recognises, rank=10)
