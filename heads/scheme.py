"""Learn from a corpus what its mentions and links are like, and count what falls outside that. It loads no torch."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from storage.document import Document, Kind, Link, Mention
from storage.model_folder import Scheme

SpanKey = tuple[int, int, Kind]
"""A mention's start, end and kind."""
GoldLinks = dict[tuple[SpanKey, SpanKey], int]
"""For each linked pair of (later, earlier) mentions, the index of its label in `Scheme.classes`."""
NO_RELATION = -1

_PLACE_IN_SENTENCE = {"null": 0, "phrase": 1, "step": 2}
_RARE = 0.01
"""A smaller share is taken for slips of annotation: making room for them would cost more errors than it mends."""
_LEAST_REACH = 24
_MOST_REACH = 200
_REACH_SHARE = 0.8
"""In a window a link can span from one reach to two, so the reach may be less than the longest links."""
_CHEAP_WIDTH = 16
"""Up to this many words, even a single mention is worth the candidates of its width."""
_MOST_WIDTH = 64


def key_of(mention: Mention) -> SpanKey:
    """A head knows a discontinuous mention by the range that encloses it."""
    return mention.start, mention.end, mention.kind


def place(document: Document, key: SpanKey) -> tuple[int, int, SpanKey]:
    """Sorts in the order in which mentions are resolved: a sentence's null, its phrases, then itself as a step."""
    start, _, kind = key
    return document.sentence_index(start), _PLACE_IN_SENTENCE[kind], key


def step_keys(document: Document) -> list[SpanKey]:
    return [(sentence.start, sentence.end, "step") for sentence in document.sentences]


def learn_scheme(documents: Sequence[Document], pretraining: Sequence[Document] = ()) -> Scheme:
    """The labels and the kinds of mention and link that a model needs for these documents."""
    own_labels = {link.relation for document in documents for link in document.links}
    documents = [*pretraining, *documents]
    links = [(document, link) for document in documents for link in document.links]
    back_labels = {link.relation for document, link in links if not _points_forward(document, link)}
    forward_labels = {link.relation for document, link in links if _points_forward(document, link)}
    linked_kinds = {kind for document, link in links for _, _, kind in _ends(document, link)}
    inside_sentences = sum(_is_inside_sentence(document, link) for document, link in links)

    kinds = [mention.kind for document in documents for mention in document.mentions if mention.kind != "step"]
    overlapping = sum(_count_overlapping(document) for document in documents)
    unlinked = sum(_count_unlinked(document) for document in documents)

    distances = [distance for document in documents for distance in _link_distances(document)]
    reach = int(_REACH_SHARE * _all_but_rare(distances))
    return Scheme(
        labels=tuple(sorted(back_labels)),
        forward_labels=tuple(sorted(forward_labels)),
        nulls="null" in kinds,
        steps="step" in linked_kinds,
        nested=overlapping >= _RARE * max(len(kinds), 1),
        in_sentence=inside_sentences >= _RARE * max(len(links), 1),
        unlinked=unlinked >= _RARE * len(kinds),
        reach=min(max(reach, _LEAST_REACH), _MOST_REACH),
        pretraining_labels=tuple(sorted((back_labels | forward_labels) - own_labels)) if own_labels else (),
    )


def learn_width(documents: Iterable[Document]) -> int:
    """The words of the widest mention, unless a few very wide ones would multiply the candidates."""
    widths = [mention.end - mention.start for document in documents for mention in _phrases(document)]
    cheap = min(max(widths, default=1), _CHEAP_WIDTH)
    needed = max(_all_but_rare(widths), cheap)
    return min(needed, _MOST_WIDTH)


def gold_links(document: Document, scheme: Scheme) -> GoldLinks:
    """A link whose label the scheme lacks is left out."""
    class_indexes = {link_class: index for index, link_class in enumerate(scheme.classes)}
    gold: GoldLinks = {}
    for link in document.links:
        anaphor, antecedent = _ends(document, link)
        forward = _points_forward(document, link)
        if (link.relation, forward) in class_indexes:
            pair = (antecedent, anaphor) if forward else (anaphor, antecedent)
            gold[pair] = class_indexes[link.relation, forward]
    return gold


def unfindable(documents: Iterable[Document], *, max_width: int, nested: bool) -> Counter[str]:
    """Count, by reason, the mentions that no mention head can find."""
    counts: Counter[str] = Counter()
    for document in documents:
        counts["discontinuous mentions"] += sum(1 for mention in document.mentions if mention.parts)
        if not nested:
            counts["overlapping mentions"] += _count_overlapping(document)
        for mention in _phrases(document):
            if document.sentence_index(mention.start) != document.sentence_index(mention.end - 1):
                counts["mentions that cross a sentence end"] += 1
            elif mention.end - mention.start > max_width:
                counts[f"mentions of over {max_width} words"] += 1
    return +counts  # without the zeros


def unlinkable(document: Document, scheme: Scheme) -> Iterator[str]:
    """The reason for each link that no pair of candidates stands for."""
    seen = set()
    for link in document.links:
        earlier, later = sorted(_ends(document, link), key=lambda key: place(document, key))
        _, _, later_kind = later
        if earlier == later:
            yield "links from a range of words to itself"
        elif (earlier, later) in seen:
            yield "further links of one pair"
        elif later_kind == "step":
            yield "links whose later end is a whole step"
        elif _is_inside_sentence(document, link) and not scheme.in_sentence:
            yield "links inside a sentence"
        seen.add((earlier, later))


def _ends(document: Document, link: Link) -> tuple[SpanKey, SpanKey]:
    return key_of(document.mentions[link.anaphor]), key_of(document.mentions[link.antecedent])


def _points_forward(document: Document, link: Link) -> bool:
    anaphor, antecedent = _ends(document, link)
    return place(document, anaphor) < place(document, antecedent)


def _is_inside_sentence(document: Document, link: Link) -> bool:
    anaphor, antecedent = document.mentions[link.anaphor], document.mentions[link.antecedent]
    return document.sentence_index(anaphor.start) == document.sentence_index(antecedent.start)


def _link_distances(document: Document) -> Iterator[int]:
    """How many mentions and sentences each link spans."""
    keys = {*map(key_of, document.mentions), *step_keys(document)}
    in_order = sorted(keys, key=lambda key: place(document, key))
    ranks = {key: rank for rank, key in enumerate(in_order)}
    for link in document.links:
        anaphor, antecedent = _ends(document, link)
        yield abs(ranks[anaphor] - ranks[antecedent])


def _phrases(document: Document) -> list[Mention]:
    return [mention for mention in document.mentions if mention.kind == "phrase" and not mention.parts]


def _count_overlapping(document: Document) -> int:
    """The phrases that begin inside another."""
    count = 0
    covered_until = 0
    for start, end in sorted({(mention.start, mention.end) for mention in _phrases(document)}):
        if start < covered_until:
            count += 1
        covered_until = max(covered_until, end)
    return count


def _count_unlinked(document: Document) -> int:
    linked = {end for link in document.links for end in (link.anaphor, link.antecedent)}
    return sum(1 for index, mention in enumerate(document.mentions) if mention.kind != "step" and index not in linked)


def _all_but_rare(values: Sequence[int]) -> int:
    """The value that all but the largest few stay within."""
    if not values:
        return 0
    return sorted(values)[int((1 - _RARE) * len(values))]
