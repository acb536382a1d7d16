"""Link JSON lines, as in RecipeRef and ChEMU-Ref: e2e-coref's `sentences`, and a key for each relation label.

A label holds pairs of [anaphor, antecedent], and each end is a list of word ranges whose ends are inclusive.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from storage.document import Document, Sentence
from storage.formats import e2e
from storage.formats.jsontext import json_line, json_objects
from storage.formats.linking import LinkedMentions, mention_of, ranges, writable_links
from storage.formats.textfile import TextFile

_LINKS = re.compile(r'"\s*:\s*\[\s*\[\s*\[\s*\[')
_OTHER_KEYS = "other_keys"
"""In a document's `meta`: what its line held beside words and links, such as a title."""

_NO_LABELS = (*e2e.KEYS, "words")  # `words` marks the native format


def recognises(start: str) -> bool:
    return e2e.recognises(start) and (bool(_LINKS.search(start)) or 'clusters"' not in start)


def parse(file: TextFile) -> Iterator[Document]:
    for number, (line, record) in enumerate(json_objects(file), 1):
        document = e2e.document_of(file, line, record, number)
        linked, others = LinkedMentions(file), {}
        for key, value in record.items():
            if key in e2e.KEYS or value is None:
                continue
            if not isinstance(value, list) or not all(isinstance(pair, list) for pair in value):
                others[key] = value
            elif key.strip() and any(map(_is_pair, value)):
                _add_links(linked, line, key, value, len(document.words))
            elif any(value):
                file.fault(line, f"'{key}' is no label with [anaphor, antecedent] lists of ranges, and is left out")
        yield linked.annotate(replace(document, meta={_OTHER_KEYS: others} if others else {}))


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


def _is_pair(pair: list[Any]) -> bool:
    return len(pair) == 2 and all(e2e.is_table(end, int) and all(len(each) == 2 for each in end) for end in pair)


def render(documents: Sequence[Document], lost: Counter[str]) -> str:
    # Other readers of this format ask every line for every label.
    labels = dict.fromkeys(link.relation for document in documents for link in document.links)
    return "".join(json_line(_record(each, [x for x in labels if x not in _NO_LABELS], lost)) for each in documents)


def _record(document: Document, labels: Sequence[str], lost: Counter[str]) -> dict[str, Any]:
    def words(sentence: Sentence) -> Sequence[str]:
        return document.words[sentence.start : sentence.end]

    record: dict[str, Any] = {"doc_key": document.id, "sentences": list(map(words, document.sentences))}
    if any(sentence.speaker for sentence in document.sentences):
        record["speakers"] = [[each.speaker or "-"] * len(words(each)) for each in document.sentences]
    record |= {label: [] for label in labels}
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
