"""The caption files of video corpora: a document for each video, with timed steps and no annotation."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from storage.document import Document, Mention, Sentence
from storage.formats.jsontext import json_objects
from storage.formats.passage import Time
from storage.formats.reader import Reader
from storage.formats.textfile import TextFile
from storage.formats.tokenizer import split_words


class YouCook2Reader(Reader):
    """Under `database`, each video's id holds `annotations`, each with a `sentence` and its `segment`."""

    name = "youcook2"

    def recognises(self, start: str) -> bool:
        has_database = bool(re.search(r'"database"\s*:\s*{', start))
        return start.lstrip().startswith("{") and has_database and '"annotations"' in start

    def read(self, file: TextFile) -> Iterator[Document]:
        for line, record in json_objects(file):
            if not isinstance(record.get("database"), dict):
                raise file.error(line, "'database' must map video ids to their captions. Correct it there.")
            for video, entry in record["database"].items():
                document = _captioned(file, line, video, _annotations(entry))
                if document:
                    meta = {key: entry[key] for key in ("subset", "recipe_type", "duration") if key in entry}
                    yield replace(document, id=f"{video}.en", language="en", meta=meta)


def _annotations(entry: Any) -> Iterator[tuple[Any, Any]]:
    annotations = entry.get("annotations") if isinstance(entry, dict) else None
    if not isinstance(annotations, list):
        return
    for annotation in annotations:
        if isinstance(annotation, dict):
            yield annotation.get("sentence"), annotation.get("segment")
        else:
            yield None, None


class DenseCaptionReader(Reader):
    """As ActivityNet Captions: each video's id holds `timestamps` and `sentences`."""

    name = "dense-captions"

    def recognises(self, start: str) -> bool:
        return bool(re.match(r'\{\s*"[^"]*"\s*:\s*\{', start)) and '"timestamps"' in start and '"sentences"' in start

    def read(self, file: TextFile) -> Iterator[Document]:
        for line, record in json_objects(file):
            for video, entry in record.items():
                match entry:
                    case {"sentences": list(sentences), "timestamps": list(times)}:
                        pass
                    case _:
                        file.fault(line, f"video '{video}' lacks its 'sentences' or 'timestamps', and is left out")
                        continue
                if len(sentences) != len(times):
                    file.fault(line, f"video '{video}' has {len(sentences)} sentences but {len(times)} timestamps")
                document = _captioned(file, line, video, zip_longest(sentences, times))
                if document:
                    yield replace(document, meta={"duration": entry["duration"]} if "duration" in entry else {})


def _captioned(file: TextFile, line: int, video: str, captions: Iterable[tuple[Any, Any]]) -> Document | None:
    """A step for each text and its two times."""
    words: list[str] = []
    sentences = []
    for number, (text, segment) in enumerate(captions, 1):
        step = split_words(text) if isinstance(text, str) else []
        if not step:
            file.fault(line, f"caption {number} of '{video}' has no sentence, and is left out")
            continue
        time = _time(segment)
        if not time:
            file.fault(line, f"the segment of caption {number} of '{video}' is not two times, so the step has none")
        sentences.append(Sentence(len(words), len(words) + len(step), time))
        words += step
    if not words:
        file.fault(line, f"video '{video}' has no captions, and is left out")
        return None
    steps = tuple(Mention(sentence.start, sentence.end, "step") for sentence in sentences)
    return Document(video, tuple(words), tuple(sentences), steps, video=video)


def _time(segment: Any) -> Time | None:
    if not isinstance(segment, list):
        return None
    try:
        start_s, end_s = map(float, segment)
    except (TypeError, ValueError, OverflowError):
        return None
    return (start_s, end_s) if math.isfinite(start_s + end_s) else None
