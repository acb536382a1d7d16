"""Learn from a corpus what its mentions and links are like, and count what falls outside that. It loads no torch."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from storage.document import Document, Kind, Mention
from storage.model_folder import Scheme

SpanKey = tuple[int, int, Kind]
GoldLinks = dict[tuple[SpanKey, SpanKey], int]
NO_RELATION = -1

_PLACE_IN_SENTENCE = {"null": 0, "phrase": 1, "step": 2}
_RARE = 0.01
"""A smaller share is taken for slips of annotation: making room for them would cost more errors than it mends."""
_LEAST_REACH, _MOST_REACH = 24, 200
_REACH_SHARE = 0.8
"""In a window a link can span from one reach to two, so the reach may be less than the longest links."""
_FREE_WIDTH, _MOST_WIDTH = 16, 64


def key_of(mention: Mention) -> SpanKey:
    """A head knows a discontinuous mention by the range that encloses it."""
    return mention.start, mention.end, mention.kind


def place(document: Document, key: SpanKey) -> tuple[int, int, SpanKey]:
    """The order in which mentions are resolved: for each sentence its null, its phrases, then itself as a step."""
    return document.sentence_index(key[0]), _PLACE_IN_SENTENCE[key[2]], key


def step_keys(document: Document) -> list[SpanKey]:
    return [(sentence.start, sentence.end, "step") for sentence in document.sentences]


def learn_scheme(documents: Sequence[Document]) -> Scheme:
    labels: dict[bool, set[str]] = {False: set(), True: set()}
    distances, kinds, in_sentence, unlinked = [], set(), 0, 0
    for document in documents:
        keys = list(map(key_of, document.mentions))
        order = sorted({*keys, *step_keys(document)}, key=lambda key: place(document, key))
        ranks = {key: rank for rank, key in enumerate(order)}
        for link in document.links:
            anaphor, antecedent = keys[link.anaphor], keys[link.antecedent]
            labels[ranks[anaphor] < ranks[antecedent]].add(link.relation)
            distances.append(abs(ranks[anaphor] - ranks[antecedent]))
            kinds |= {anaphor[2], antecedent[2]}
            in_sentence += document.sentence_index(anaphor[0]) == document.sentence_index(antecedent[0])
        linked = {end for link in document.links for end in (link.anaphor, link.antecedent)}
        unlinked += sum(key[2] != "step" and index not in linked for index, key in enumerate(keys))
    mentions = [mention for document in documents for mention in document.mentions if mention.kind != "step"]
    return Scheme(
        labels=tuple(sorted(labels[False])),
        forward_labels=tuple(sorted(labels[True])),
        nulls=any(mention.kind == "null" for mention in mentions),
        steps="step" in kinds,
        nested=sum(map(_overlapping, documents)) >= _RARE * max(len(mentions), 1),
        in_sentence=in_sentence >= _RARE * max(len(distances), 1),
        unlinked=unlinked >= _RARE * len(mentions),
        reach=min(max(int(_REACH_SHARE * _all_but_rare(distances)), _LEAST_REACH), _MOST_REACH),
    )


def learn_width(documents: Iterable[Document]) -> int:
    """The words of the widest mention, unless a few very wide ones would multiply the candidates."""
    widths = [mention.end - mention.start for document in documents for mention in _phrases(document)]
    return min(max(_all_but_rare(widths), min(max(widths, default=1), _FREE_WIDTH)), _MOST_WIDTH)


def gold_links(document: Document, scheme: Scheme) -> GoldLinks:
    """The index in `scheme.classes` of each (later, earlier) pair. A label that the scheme lacks is left out."""
    keys, classes = list(map(key_of, document.mentions)), {each: index for index, each in enumerate(scheme.classes)}
    gold: GoldLinks = {}
    for link in document.links:
        anaphor, antecedent = keys[link.anaphor], keys[link.antecedent]
        forward = place(document, anaphor) < place(document, antecedent)
        if (link.relation, forward) in classes:
            gold[(antecedent, anaphor) if forward else (anaphor, antecedent)] = classes[link.relation, forward]
    return gold


def unfindable(documents: Iterable[Document], *, max_width: int, nested: bool) -> Counter[str]:
    """The mentions that no mention head can find."""
    counts: Counter[str] = Counter()
    for document in documents:
        counts["discontinuous mentions"] += sum(bool(mention.parts) for mention in document.mentions)
        counts["overlapping mentions"] += 0 if nested else _overlapping(document)
        for mention in _phrases(document):
            crosses = document.sentence_index(mention.start) != document.sentence_index(mention.end - 1)
            counts["mentions that cross a sentence end"] += crosses
            counts[f"mentions of over {max_width} words"] += not crosses and mention.end - mention.start > max_width
    return +counts


def unlinkable(document: Document, scheme: Scheme) -> Iterator[str]:
    """The reason for each link that no pair of candidates stands for."""
    keys, seen = list(map(key_of, document.mentions)), set()
    for link in document.links:
        earlier, later = ends = tuple(sorted(place(document, keys[end]) for end in (link.anaphor, link.antecedent)))
        if earlier == later:
            yield "links from a range of words to itself"
        elif ends in seen:
            yield "further links of one pair"
        elif later[2][2] == "step":
            yield "links whose later end is a whole step"
        elif later[0] == earlier[0] and not scheme.in_sentence:
            yield "links inside a sentence"
        seen.add(ends)


def _phrases(document: Document) -> list[Mention]:
    return [mention for mention in document.mentions if mention.kind == "phrase" and not mention.parts]


def _overlapping(document: Document) -> int:
    ranges = sorted({(mention.start, mention.end) for mention in _phrases(document)})
    reached = accumulate((end for _, end in ranges), max)
    return sum(start < end for (start, _), end in zip(ranges[1:], reached, strict=False))


def _all_but_rare(values: Sequence[int]) -> int:
    return sorted(values)[int((1 - _RARE) * len(values))] if values else 0
