"""The JSON lines of the e2e-coref family: `sentences` of words, and `clusters` of ranges whose ends are inclusive."""

import re
from collections.abc import Iterator
from typing import Any

from storage.document import Document, Sentence
from storage.formats.columns.markup import Markable, Markup
from storage.formats.jsontext import json_objects
from storage.formats.textfile import TextFile

KEYS = ("doc_key", "id", "sentences", "speakers", "clusters", "predicted_clusters", "subtoken_map")
_SIGN = re.compile(r'"sentences"\s*:\s*\[\s*\[|"doc_key"\s*:|"clusters"\s*:\s*\[\s*\[\s*\[')


def recognises(start: str) -> bool:
    return start.lstrip("[ \t\n").startswith("{") and bool(_SIGN.search(start)) and '"words":' not in start


def parse(file: TextFile) -> Iterator[Document]:
    for number, (line, record) in enumerate(json_objects(file), 1):
        yield document_of(file, line, record, number)


def document_of(file: TextFile, line: int, record: dict[str, Any], number: int) -> Document:
    if "subtoken_map" in record:
        raise file.error(line, "the sentences are cut into sub-tokens. Give the file that has whole words.")
    if not is_table(record.get("sentences"), str):
        raise file.error(line, "'sentences' must be a list of lists of words. Correct it there.")
    document = _text(str(record.get("doc_key", record.get("id", f"{file.stem}-{number}"))), record)
    # A system's output keeps the gold `clusters` beside its own.
    clusters = record.get("predicted_clusters", record.get("clusters")) or []
    if not isinstance(clusters, list) or not all(is_table(cluster, int) for cluster in clusters):
        raise file.error(line, "'clusters' must be a list of lists of [first word, last word]. Correct it there.")
    markup = Markup(file)
    for entity, cluster in enumerate(clusters):
        for span in cluster:
            if len(span) == 2 and 0 <= span[0] <= span[1] < len(document.words):
                markup.open(Markable(line, str(entity)), span[0])
                markup.close(line, span[1] + 1)
            else:
                file.fault(line, f"{span[:4]} is not a range of {len(document.words)} words, and is left out")
    return markup.annotate(document)


def _text(name: str, record: dict[str, Any]) -> Document:
    speakers = dict(enumerate(record["speakers"])) if is_table(record.get("speakers"), str | int | None) else {}
    words: list[str] = []
    sentences = []
    for index, sentence in enumerate(record["sentences"]):
        if sentence:
            speaker = (speakers.get(index) or [None])[0]
            speaker = None if speaker in (None, "", "-", "_") else str(speaker)
            sentences.append(Sentence(len(words), len(words) + len(sentence), speaker=speaker))
            words += sentence
    return Document(name, tuple(words), tuple(sentences))


def is_table(value: object, kind: Any) -> bool:
    return isinstance(value, list) and all(
        isinstance(row, list) and all(isinstance(cell, kind) for cell in row) for row in value
    )
