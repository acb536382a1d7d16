"""JSON Lines, the native format: a document a line, with all that the model holds."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from functools import cache
from typing import TYPE_CHECKING, Any

from storage.document import Action, Document, Link, Mention, Sentence, Transfer
from storage.errors import PipelineError, name_some
from storage.formats import quoted_mentions
from storage.formats.jsontext import json_line, json_objects
from storage.formats.reader import Reader
from storage.formats.textfile import TextFile
from storage.formats.writer import FileWriter
from storage.migrations import migrate_document

if TYPE_CHECKING:
    from pydantic import TypeAdapter

VERSION = 1

_ALWAYS_WRITTEN = {
    Document: ("id", "video", "language", "words", "sentences", "mentions", "links", "clusters"),
    Sentence: ("start", "end", "time", "speaker"),
    Mention: ("start", "end", "kind"),
    Link: ("anaphor", "antecedent", "relation"),
    Transfer: ("step", "to"),
    Action: ("word", "successors"),
}
_LISTED_RECORDS = {"sentences": Sentence, "mentions": Mention, "links": Link, "flow": Transfer, "actions": Action}
_SIGN = re.compile(r'"(words|sentences|mentions|clusters)"\s*:\s*\[|\A\s*{"(id|version)":')
_KEYS = {record: [field.name for field in fields(record)] for record in _ALWAYS_WRITTEN}


class JsonlReader(Reader):
    name = "jsonl"
    extensions = (".jsonl", ".ndjson")

    def recognises(self, start: str) -> bool:
        return start.lstrip("[ \t\n").startswith("{") and bool(_SIGN.search(start))

    def read(self, file: TextFile) -> Iterator[Document]:
        for line, record in json_objects(file):
            yield document_of_record(file, line, record)


def document_of_record(file: TextFile, line: int, record: dict[str, Any]) -> Document:
    version = record.pop("version", VERSION)
    if version != VERSION:
        cause = f"the document has format version {version!r}, and this release reads version {VERSION}"
        raise file.error(line, f"{cause}. Upgrade.")
    if quoted_mentions.has_quotes(record):
        bare = {key: value for key, value in record.items() if key not in quoted_mentions.ANNOTATION}
        record = quoted_mentions.with_ranges(file, line, record, _validated(file, line, bare))
    document = _validated(file, line, record)
    if not all(math.isfinite(second) for sentence in document.sentences for second in sentence.time or ()):
        raise file.error(line, "a sentence's time is not a finite number. Give seconds, or null.")
    if unknown := _unknown_keys(record):
        file.fault(line, f"unknown keys are ignored: {name_some(unknown)}")
    return document


def _validated(file: TextFile, line: int, record: dict[str, Any]) -> Document:
    from pydantic import ValidationError

    try:
        return _validator().validate_json(json.dumps(migrate_document(record)), strict=True)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the document"
        raise file.error(line, f"{place}: {first['msg']}. Correct it there.") from None
    except PipelineError as error:
        raise file.error(line, str(error)) from None


class JsonlWriter(FileWriter):
    name = JsonlReader.name
    extensions = JsonlReader.extensions
    holds = None
    appends = True

    def render(self, documents: Sequence[Document], lost: Counter[str]) -> str:
        return "".join(json_line(document, _plain) for document in documents)


def to_json(document: Document) -> Any:
    """The document as plain data, as its line holds it."""
    return json.loads(json.dumps(document, default=_plain))


@cache
def _validator() -> "TypeAdapter[Document]":
    from pydantic import TypeAdapter

    return TypeAdapter(Document)


def _unknown_keys(record: Mapping[str, Any]) -> list[str]:
    unknown = record.keys() - _KEYS[Document]
    for name, kind in _LISTED_RECORDS.items():
        used = {key for part in record.get(name, ()) for key in part}
        unknown |= {f"{name}.{key}" for key in used.difference(_KEYS[kind])}
    return sorted(unknown)


def _plain(value: Any) -> Any:
    """For what JSON cannot write by itself."""
    if type(value) in _KEYS:
        record = {key: getattr(value, key) for key in _ALWAYS_WRITTEN[type(value)]}
        for key in _KEYS[type(value)]:
            if not _is_default(key, getattr(value, key)):
                record[key] = getattr(value, key)
        return record
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):  # numbers from NumPy or torch, as a head of the user's own gives them
        return value.tolist()
    raise PipelineError(f"A document holds a {type(value).__name__}, which JSON cannot. Keep plain data in `meta`.")


def _is_default(key: str, value: Any) -> bool:
    if key in ("referring", "instruction"):
        return bool(value)
    return value is None or (isinstance(value, tuple | Mapping) and not value)
