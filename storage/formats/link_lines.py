"""The JSON lines of the e2e-coref family: `sentences` of words, and ranges of them whose ends are inclusive.

e2e-coref has `clusters` of ranges, and the lines of PreCo and fastcoref are first put in its form. Link JSON lines, as
in RecipeRef and ChEMU-Ref, have a key for each relation label, which holds pairs of [anaphor, antecedent]. Each end of
a pair is a list of ranges.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

from storage.document import Document, Mention, Sentence
from storage.formats import provenance
from storage.formats.clustering import ClusteredMentions, Markable
from storage.formats.jsontext import is_table, json_line, json_objects
from storage.formats.linking import LinkedMentions, mention_of, ranges, writable_links
from storage.formats.reader import Reader
from storage.formats.textfile import TextFile
from storage.formats.tokenizer import word_offsets
from storage.formats.writer import FileWriter

_Record = dict[str, Any]

_KEYS = ("doc_key", "id", "sentences", "speakers", "clusters", "predicted_clusters", "subtoken_map")
_NO_LABELS = (*_KEYS, provenance.KEY, "words")  # `words` marks the native format
_SIGN = re.compile(r'"sentences"\s*:\s*\[\s*\[|"doc_key"\s*:|"clusters"\s*:\s*\[\s*\[\s*\[|"tokens"\s*:\s*\[\s*"')
_NATIVE = re.compile(r'"words":(?!\s*\[\s*\[)')
_OTHER_KEYS = "other_keys"
"""In a document's `meta`: what its line held beside words and links, such as a title."""


class LinkLinesReader(Reader):
    name = "links"
    extensions = (".jsonlines",)

    def recognises(self, start: str) -> bool:
        return start.lstrip("[ \t\n").startswith("{") and bool(_SIGN.search(start)) and not _NATIVE.search(start)

    def read(self, file: TextFile) -> Iterator[Document]:
        for number, (line, written) in enumerate(json_objects(file), 1):
            record = _as_e2e(file, line, written)
            id = str(record.get("doc_key", record.get("id", f"{file.stem}-{number}")))
            document = Document(id, *text_of(file, line, record))
            document = provenance.with_record(document, file, line, record.pop(provenance.KEY, {}))
            linked, others = _links_and_other_keys(file, line, record, len(document.words))
            if others:
                document = replace(document, meta={_OTHER_KEYS: others})
            yield linked.annotate(_clusters(file, line, record, len(document.words)).annotate(document))


def text_of(file: TextFile, line: int, record: _Record) -> tuple[tuple[str, ...], tuple[Sentence, ...]]:
    """A line's words and sentences. A sentence has the speaker of its first word."""
    if "subtoken_map" in record:
        raise file.error(line, "the sentences are cut into sub-tokens. Give the file that has whole words.")
    if not is_table(record.get("sentences"), str):
        raise file.error(line, "'sentences' must be a list of lists of words. Correct it there.")
    speakers = record["speakers"] if is_table(record.get("speakers"), str | int | None) else []
    first_speakers = {index: names[0] for index, names in enumerate(speakers) if names}
    words: list[str] = []
    sentences = []
    for index, sentence in enumerate(record["sentences"]):
        if sentence:
            written = first_speakers.get(index)
            speaker = None if written in (None, "", "-", "_") else str(written)
            sentences.append(Sentence(len(words), len(words) + len(sentence), speaker=speaker))
            words += sentence
    return tuple(words), tuple(sentences)


def _links_and_other_keys(file: TextFile, line: int, record: _Record, words: int) -> tuple[LinkedMentions, _Record]:
    linked = LinkedMentions(file)
    others = {}
    has_clusters = "clusters" in record or "predicted_clusters" in record
    for key, value in record.items():
        has_links = isinstance(value, list) and any(map(_is_pair, value))
        if key in _NO_LABELS and has_links:
            for _ in value:
                linked.leave_out(line, f"a link is labelled '{key}', which is a key of the format; rename it")
        elif key in _KEYS or value is None:
            continue
        elif has_links and key.strip():
            for pair in value:
                _add_link(linked, line, key, pair, words)
        elif has_clusters:
            if value:
                file.left_out[f"values of the key '{key}'"] += 1
        elif not is_table(value, object):
            others[key] = value
        elif any(value):
            file.fault(line, f"'{key}' is no label with [anaphor, antecedent] lists of ranges, and is left out")
    return linked, others


def _add_link(linked: LinkedMentions, line: int, label: str, pair: Any, words: int) -> None:
    name = f"the {label} link {str(pair)[:60]}"
    if not _is_pair(pair):
        linked.leave_out(line, f"{name} is not two lists of [first word, last word]")
    elif not all(pair):
        linked.leave_out(line, f"{name} has an empty end")
    elif not all(0 <= first <= last < words for first, last in pair[0] + pair[1]):
        linked.leave_out(line, f"{name} is not made of ranges of {words} words")
    else:
        linked.link(line, name, _mention(pair[0]), _mention(pair[1]), label)


def _mention(inclusive_ranges: list[list[int]]) -> Mention:
    return mention_of((first, last + 1) for first, last in inclusive_ranges)


def _is_pair(pair: Any) -> bool:
    return isinstance(pair, list) and len(pair) == 2 and all(map(_is_list_of_ranges, pair))


def _is_list_of_ranges(value: Any) -> bool:
    return is_table(value, int) and all(len(span) == 2 for span in value)


def _clusters(file: TextFile, line: int, record: _Record, words: int) -> ClusteredMentions:
    # A system's output keeps the gold `clusters` beside its own.
    clusters = record.get("predicted_clusters", record.get("clusters")) or []
    clustered = ClusteredMentions(file)
    for entity, cluster in enumerate(_checked_clusters(file, line, clusters, "first word, last word")):
        for span in cluster:
            if len(span) == 2 and 0 <= span[0] <= span[1] < words:
                clustered.open(Markable(line, str(entity)), span[0])
                clustered.close(line, span[1] + 1)
            else:
                file.fault(line, f"{span[:4]} is not a range of {words} words, and is left out")
    return clustered


def _checked_clusters(file: TextFile, line: int, clusters: Any, mention: str) -> list[list[list[int]]]:
    if not isinstance(clusters, list) or not all(is_table(cluster, int) for cluster in clusters):
        raise file.error(line, f"the clusters must be a list of lists of [{mention}]. Correct them there.")
    return clusters


def _as_e2e(file: TextFile, line: int, record: _Record) -> _Record:
    if "mention_clusters" in record and is_table(record.get("sentences"), str):
        return _from_preco(file, line, record)
    if "sentences" not in record and is_table([record.get("tokens")], str):
        return _from_tokens(record)
    if "sentences" not in record and isinstance(record.get("text"), str):
        return _from_characters(file, line, record)
    return record


def _from_preco(file: TextFile, line: int, record: _Record) -> _Record:
    """A mention is a sentence and a half-open range in it. A sentence of one space parts two paragraphs."""
    sentences: list[list[str]] = [words if "".join(words).strip() else [] for words in record["sentences"]]
    starts = list(accumulate(map(len, sentences), initial=0))
    clusters = []
    for cluster in _checked_clusters(file, line, record["mention_clusters"], "sentence, start, end"):
        spans = []
        for span in cluster:
            match span:
                case [index, start, end] if 0 <= index < len(sentences) and 0 <= start < end <= len(sentences[index]):
                    spans.append([starts[index] + start, starts[index] + end - 1])
                case _:
                    file.fault(line, f"{span[:4]} is not a sentence with a range of its words, and is left out")
        clusters.append(spans)
    return _without(record, "mention_clusters") | {"sentences": sentences, "clusters": clusters}


def _from_tokens(record: _Record) -> _Record:
    """fastcoref's `tokens` have no sentences. One ends at a stop, or where the speaker changes."""
    words = record["tokens"]
    speakers = record.get("speakers", [])
    if not is_table([speakers], str | int | None) or len(speakers) != len(words):
        speakers = [None] * len(words)
    cuts = [
        index
        for index in range(1, len(words))
        if words[index - 1] in (".", "!", "?") or speakers[index - 1] != speakers[index]
    ]
    bounds = list(pairwise([0, *cuts, len(words)]))
    return _without(record, "tokens") | {
        "sentences": [words[start:end] for start, end in bounds],
        "speakers": [speakers[start:end] for start, end in bounds],
    }


def _from_characters(file: TextFile, line: int, record: _Record) -> _Record:
    """In fastcoref's predictions, a mention is a half-open range of the characters of `text`."""
    text = record["text"]
    offsets = word_offsets(text)
    starts = [start for start, _ in offsets]
    ends = [end for _, end in offsets]
    clusters = []
    for cluster in _checked_clusters(file, line, record.get("clusters") or [], "start, end"):
        spans = []
        for span in cluster:
            match span:
                case [start, end] if 0 <= start < end <= len(text) and text[start:end].strip():
                    first = bisect_right(ends, start)
                    last = bisect_left(starts, end) - 1
                    if first <= last and (starts[first] < start or end < ends[last]):
                        file.fault(line, f"{span} starts or ends inside a word, and takes the whole word")
                    spans.append([first, last])
                case _:
                    file.fault(line, f"{span[:4]} is not a range of {len(text)} characters, and is left out")
        clusters.append(spans)
    words = [text[start:end] for start, end in offsets]
    return _from_tokens(_without(record, "text", "clusters_strings") | {"tokens": words, "clusters": clusters})


def _without(record: _Record, *keys: str) -> _Record:
    return {key: value for key, value in record.items() if key not in keys}


class LinkLinesWriter(FileWriter):
    name = LinkLinesReader.name
    extensions = LinkLinesReader.extensions
    holds = ("links", "speakers", "discontinuous mentions", "provenance", _OTHER_KEYS)

    def render(self, documents: Sequence[Document], lost: Counter[str]) -> str:
        # Other readers of this format ask every line for every label.
        relations = dict.fromkeys(link.relation for document in documents for link in document.links)
        labels = [relation for relation in relations if relation not in _NO_LABELS]
        return "".join(json_line(_linked_record(document, labels, lost)) for document in documents)


def text_record(document: Document) -> _Record:
    """A document's line, without its annotation."""
    sentences = document.sentences
    record: _Record = {
        "doc_key": document.id,
        "sentences": [document.words[sentence.start : sentence.end] for sentence in sentences],
    }
    if any(sentence.speaker for sentence in sentences):
        record["speakers"] = [[sentence.speaker or "-"] * (sentence.end - sentence.start) for sentence in sentences]
    if origin := provenance.record_of(document):
        record[provenance.KEY] = origin
    return record


def _linked_record(document: Document, labels: Sequence[str], lost: Counter[str]) -> _Record:
    record: _Record = text_record(document) | {label: [] for label in labels}
    unlinked = {index for index, mention in enumerate(document.mentions) if mention.kind == "phrase"}
    for link in writable_links(document, lost):
        anaphor = _inclusive_ranges(document.mentions[link.anaphor])
        antecedent = _inclusive_ranges(document.mentions[link.antecedent])
        if link.relation in _NO_LABELS:
            lost[f"links labelled '{link.relation}'"] += 1
        elif anaphor == antecedent:
            lost["links between mentions of the same words"] += 1
        else:
            record[link.relation].append([anaphor, antecedent])
            unlinked -= {link.anaphor, link.antecedent}
    lost["mentions without a link"] += len(unlinked)
    others = document.meta.get(_OTHER_KEYS)
    if isinstance(others, dict):
        record |= _without(others, *record)
    return record


def _inclusive_ranges(mention: Mention) -> list[tuple[int, int]]:
    return [(start, end - 1) for start, end in ranges(mention)]
