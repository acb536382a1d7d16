"""Candidates such as `Ann and Bo`, made of two mentions that were found.

Corpora mark such a phrase only where something refers to it, which a mention head cannot see from its sentence. So the
head misses it, and a later "they" is left to choose between Ann and Bo.
"""

from collections.abc import Sequence

from heads.scheme import SpanKey
from storage.document import Document
from storage.lexicon import PREPOSITIONS, word_set

_NEW_SUBJECTS = word_set("he she it we they that this there")
"""After `and`, these begin a clause far more often than they end a phrase."""


def coordinations(document: Document, mentions: Sequence[SpanKey]) -> list[SpanKey]:
    """For each `and` between two mentions, the phrase that joins them, unless a mention does so already."""
    longest_from: dict[int, int] = {}  # The end of the longest mention that starts at a word.
    longest_to: dict[int, int] = {}  # The start of the longest that ends before a word.
    for start, end, _ in mentions:
        longest_from[start] = max(end, longest_from.get(start, end))
        longest_to[end] = min(start, longest_to.get(end, start))

    words = document.words
    found: list[SpanKey] = []
    for position, word in enumerate(words):
        if word != "and" or position not in longest_to or position + 1 not in longest_from:
            continue
        start = _start_of_list(words, longest_to, longest_to[position])
        end = longest_from[position + 1]
        is_joined = longest_to[end] < position
        is_clause = end == position + 2 and words[position + 1].lower() in _NEW_SUBJECTS
        is_in_one_sentence = document.sentence_index(start) == document.sentence_index(end - 1)
        if is_in_one_sentence and not is_joined and not is_clause:
            found.append((start, end, "phrase"))
    return found


def _start_of_list(words: Sequence[str], longest_to: dict[int, int], start: int) -> int:
    """Back over the earlier items of `Ann, Bo and Cy`, but not into `in Paris, Bo and Cy met`."""
    while start - 1 in longest_to and words[start - 1] == ",":
        earlier = longest_to[start - 1]
        if earlier > 0 and words[earlier - 1].lower() in PREPOSITIONS:
            break
        start = earlier
    return start
