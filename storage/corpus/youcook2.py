"""YouCook2's caption file: a document for each video, with timed steps and no annotation."""

import math
import re
from collections.abc import Iterator
from typing import Any

from storage.corpus.document import Document, Mention, Sentence
from storage.corpus.jsontext import json_objects
from storage.corpus.textfile import TextFile
from storage.corpus.tokenizer import split_words


def recognises(start: str) -> bool:
    return start.lstrip().startswith("{") and '"annotations"' in start and bool(re.search(r'"database"\s*:\s*{', start))


def parse(file: TextFile) -> Iterator[Document]:
    for line, record in json_objects(file):
        if not isinstance(record.get("database"), dict):
            raise file.error(line, "'database' must map video ids to their captions. Correct it there.")
        for video, entry in record["database"].items():
            try:
                document = _document(video, entry)
            except (KeyError, TypeError, ValueError, OverflowError):
                needs = "'annotations' that each have a 'sentence' and a 'segment' of two times"
                file.fault(line, f"video '{video}' lacks {needs}, and is left out")
            else:
                yield document


def _document(video: str, entry: dict[str, Any]) -> Document:
    words: list[str] = []
    sentences = []
    for caption in entry["annotations"]:
        start_s, end_s = map(float, caption["segment"])
        if not math.isfinite(start_s + end_s):
            raise ValueError(caption["segment"])
        if step := split_words(caption["sentence"]):
            sentences.append(Sentence(len(words), len(words) + len(step), (start_s, end_s)))
            words += step
    if not words:
        raise ValueError(video)
    return Document(
        f"{video}.en",
        tuple(words),
        tuple(sentences),
        tuple(Mention(sentence.start, sentence.end, "step") for sentence in sentences),
        video=video,
        language="en",
        meta={key: entry[key] for key in ("subset", "recipe_type", "duration") if key in entry},
    )
