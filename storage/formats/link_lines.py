"""The JSON lines of the e2e-coref family: `sentences` of words, and ranges of them whose ends are inclusive.

e2e-coref has `clusters` of ranges. Link JSON lines, as in RecipeRef and ChEMU-Ref, have a key for each relation label,
which holds pairs of [anaphor, antecedent]; each end is a list of ranges.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from storage.document import Document, Sentence
from storage.formats import provenance
from storage.formats.cluster_lines import as_e2e, clusters_of
from storage.formats.columns.markup import Markable, Markup
from storage.formats.jsontext import is_table, json_line, json_objects
from storage.formats.linking import LinkedMentions, mention_of, ranges, writable_links
from storage.formats.reader import Reader
from storage.formats.textfile import TextFile
from storage.formats.writer import FileWriter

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
            record = as_e2e(file, line, written)
            origin = record.pop(provenance.KEY, {})
            words, sentences = text_of(file, line, record)
            linked, others = LinkedMentions(file), {}
            for key, value in record.items():
                has_links = isinstance(value, list) and any(map(_is_pair, value))
                if key in _NO_LABELS and has_links:
                    for _ in value:
                        linked.leave_out(line, f"a link is labelled '{key}', which is a key of the format; rename it")
                elif key in _KEYS or value is None:
                    continue
                elif has_links and key.strip():
                    _add_links(linked, line, key, value, len(words))
                elif "clusters" in record or "predicted_clusters" in record:
                    file.left_out[f"values of the key '{key}'"] += bool(value)
                elif not is_table(value, object):
                    others[key] = value
                elif any(value):
                    file.fault(line, f"'{key}' is no label with [anaphor, antecedent] lists of ranges, and is left out")
            name = str(record.get("doc_key", record.get("id", f"{file.stem}-{number}")))
            document = Document(name, words, sentences, meta={_OTHER_KEYS: others} if others else {})
            document = provenance.with_record(document, file, line, origin)
            yield linked.annotate(_clusters(file, line, record, len(words)).annotate(document))


def text_of(file: TextFile, line: int, record: dict[str, Any]) -> tuple[tuple[str, ...], tuple[Sentence, ...]]:
    if "subtoken_map" in record:
        raise file.error(line, "the sentences are cut into sub-tokens. Give the file that has whole words.")
    if not is_table(record.get("sentences"), str):
        raise file.error(line, "'sentences' must be a list of lists of words. Correct it there.")
    speakers = dict(enumerate(record["speakers"])) if is_table(record.get("speakers"), str | int | None) else {}
    words: list[str] = []
    sentences = []
    for index, sentence in enumerate(record["sentences"]):
        if sentence:
            speaker = (speakers.get(index) or [None])[0]
            speaker = None if speaker in (None, "", "-", "_") else str(speaker)
            sentences.append(Sentence(len(words), len(words) + len(sentence), speaker=speaker))
            words += sentence
    return tuple(words), tuple(sentences)


def _clusters(file: TextFile, line: int, record: dict[str, Any], words: int) -> Markup:
    # A system's output keeps the gold `clusters` beside its own.
    clusters = record.get("predicted_clusters", record.get("clusters")) or []
    markup = Markup(file)
    for entity, cluster in enumerate(clusters_of(file, line, clusters, "first word, last word")):
        for span in cluster:
            if len(span) == 2 and 0 <= span[0] <= span[1] < words:
                markup.open(Markable(line, str(entity)), span[0])
                markup.close(line, span[1] + 1)
            else:
                file.fault(line, f"{span[:4]} is not a range of {words} words, and is left out")
    return markup


def _add_links(linked: LinkedMentions, line: int, label: str, pairs: list[Any], words: int) -> None:
    for pair in pairs:
        name = f"the {label} link {str(pair)[:60]}"
        if not _is_pair(pair):
            linked.leave_out(line, f"{name} is not two lists of [first word, last word]")
        elif not all(pair):
            linked.leave_out(line, f"{name} has an empty end")
        elif not all(0 <= first <= last < words for end in pair for first, last in end):
            linked.leave_out(line, f"{name} is not made of ranges of {words} words")
        else:
            anaphor, antecedent = (mention_of((first, last + 1) for first, last in end) for end in pair)
            linked.link(line, name, anaphor, antecedent, label)


def _is_pair(pair: Any) -> bool:
    is_two = isinstance(pair, list) and len(pair) == 2
    return is_two and all(is_table(end, int) and all(len(each) == 2 for each in end) for end in pair)


class LinkLinesWriter(FileWriter):
    name = "links"
    extensions = (".jsonlines",)
    holds = ("links", "speakers", "discontinuous mentions", "provenance", _OTHER_KEYS)

    def render(self, documents: Sequence[Document], lost: Counter[str]) -> str:
        # Other readers of this format ask every line for every label.
        labels = dict.fromkeys(link.relation for document in documents for link in document.links)
        return "".join(json_line(_record(each, [x for x in labels if x not in _NO_LABELS], lost)) for each in documents)


def text_record(document: Document) -> dict[str, Any]:
    sentences = [document.words[each.start : each.end] for each in document.sentences]
    record: dict[str, Any] = {"doc_key": document.id, "sentences": sentences}
    if any(each.speaker for each in document.sentences):
        record["speakers"] = [[each.speaker or "-"] * (each.end - each.start) for each in document.sentences]
    if origin := provenance.record_of(document):
        record[provenance.KEY] = origin
    return record


def _record(document: Document, labels: Sequence[str], lost: Counter[str]) -> dict[str, Any]:
    record: dict[str, Any] = text_record(document) | {label: [] for label in labels}
    ends = [[(start, end - 1) for start, end in ranges(mention)] for mention in document.mentions]
    unlinked = {index for index, mention in enumerate(document.mentions) if mention.kind == "phrase"}
    for link in writable_links(document, lost):
        if link.relation in _NO_LABELS:
            lost[f"links labelled '{link.relation}'"] += 1
        elif ends[link.anaphor] == ends[link.antecedent]:
            lost["links between mentions of the same words"] += 1
        else:
            record[link.relation].append([ends[link.anaphor], ends[link.antecedent]])
            unlinked -= {link.anaphor, link.antecedent}
    lost["mentions without a link"] += len(unlinked)
    others = document.meta.get(_OTHER_KEYS)
    return record | {key: others[key] for key in others if key not in record} if isinstance(others, dict) else record
