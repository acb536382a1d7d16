"""PreCo's and fastcoref's JSON lines, put as e2e-coref has them: `sentences` of words, and inclusive ranges."""

from bisect import bisect_left, bisect_right
from itertools import accumulate, pairwise
from typing import Any

from storage.formats.jsontext import is_table
from storage.formats.textfile import TextFile
from storage.formats.tokenizer import word_offsets


def as_e2e(file: TextFile, line: int, record: dict[str, Any]) -> dict[str, Any]:
    if "mention_clusters" in record and is_table(record.get("sentences"), str):
        return _of_preco(file, line, record)
    if "sentences" not in record and is_table([record.get("tokens")], str):
        return _of_tokens(record)
    if "sentences" not in record and isinstance(record.get("text"), str):
        return _of_text(file, line, record)
    return record


def clusters_of(file: TextFile, line: int, clusters: Any, mention: str) -> list[list[list[int]]]:
    if not isinstance(clusters, list) or not all(is_table(cluster, int) for cluster in clusters):
        raise file.error(line, f"the clusters must be a list of lists of [{mention}]. Correct them there.")
    return clusters


def _of_preco(file: TextFile, line: int, record: dict[str, Any]) -> dict[str, Any]:
    """A mention is a half-open range in a sentence. A sentence of one space parts two paragraphs."""
    sentences: list[list[str]] = [each if "".join(each).strip() else [] for each in record["sentences"]]
    starts, clusters = list(accumulate(map(len, sentences), initial=0)), list[list[list[int]]]()
    for cluster in clusters_of(file, line, record["mention_clusters"], "sentence, start, end"):
        clusters.append([])
        for span in cluster:
            if len(span) == 3 and 0 <= span[0] < len(sentences) and 0 <= span[1] < span[2] <= len(sentences[span[0]]):
                clusters[-1].append([starts[span[0]] + span[1], starts[span[0]] + span[2] - 1])
            else:
                file.fault(line, f"{span[:4]} is not a sentence with a range of its words, and is left out")
    return _without(record, "mention_clusters") | {"sentences": sentences, "clusters": clusters}


def _of_tokens(record: dict[str, Any]) -> dict[str, Any]:
    """A sentence ends at a stop, or where the speaker changes."""
    words, speakers = record["tokens"], record.get("speakers")
    is_spoken = isinstance(speakers, list) and len(speakers) == len(words) and is_table([speakers], str | int | None)
    spoken = list(speakers or ()) if is_spoken else [None] * len(words)
    cuts = [at for at in range(1, len(words)) if words[at - 1] in (".", "!", "?") or spoken[at - 1] != spoken[at]]
    bounds = list(pairwise([0, *cuts, len(words)]))
    cut = {"sentences": [words[a:b] for a, b in bounds], "speakers": [spoken[a:b] for a, b in bounds]}
    return _without(record, "tokens") | cut


def _of_text(file: TextFile, line: int, record: dict[str, Any]) -> dict[str, Any]:
    """A mention is a half-open range of characters."""
    text, clusters = record["text"], list[list[list[int]]]()
    offsets = word_offsets(text)
    starts, ends = [start for start, _ in offsets], [end for _, end in offsets]
    for cluster in clusters_of(file, line, record.get("clusters") or [], "start, end"):
        clusters.append([])
        for span in cluster:
            if len(span) != 2 or not 0 <= span[0] < span[1] <= len(text) or not text[span[0] : span[1]].strip():
                file.fault(line, f"{span[:4]} is not a range of {len(text)} characters, and is left out")
                continue
            first, last = bisect_right(ends, span[0]), bisect_left(starts, span[1]) - 1
            if first <= last and (starts[first] < span[0] or span[1] < ends[last]):
                file.fault(line, f"{span} starts or ends inside a word, and takes the whole word")
            clusters[-1].append([first, last])
    words = [text[start:end] for start, end in offsets]
    return _of_tokens(_without(record, "text", "clusters_strings") | {"tokens": words, "clusters": clusters})


def _without(record: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in record.items() if key not in keys}
