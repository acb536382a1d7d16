"""A verdict on each single link, such that the verdicts add up to the scores."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from heads.metrics.entities import Span, entities, span
from storage.document import Document, Kind, Mention

Verdict = Literal["right", "mislabelled", "wrong", "missed"]
"""A `mislabelled` link has the right ends, so it counts for `links` and against `relations`."""


class End(NamedTuple):
    """A mention as it is matched. `parts` is only set for a discontinuous one."""

    start: int
    end: int
    kind: Kind = "phrase"
    parts: Span = ()

    @property
    def ranges(self) -> Span:
        return self.parts or ((self.start, self.end),)


class Labelled(NamedTuple):
    anaphor: End
    antecedent: End
    relation: str


@dataclass(frozen=True, slots=True)
class Judged:
    """`gold` and `predicted` hold the relations that each side gives the pair: none if it does not link them."""

    anaphor: End
    antecedent: End
    gold: tuple[str, ...]
    predicted: tuple[str, ...]

    @property
    def verdict(self) -> Verdict:
        if not self.predicted:
            return "missed"
        if not self.gold:
            return "wrong"
        return "right" if self.gold == self.predicted else "mislabelled"


def judge_links(gold: Document, predicted: Document) -> list[Judged]:
    """Every pair that either document links, in the order of the text."""
    truth = _relations(gold)
    answer = _relations(predicted)
    return [Judged(*pair, truth.get(pair, ()), answer.get(pair, ())) for pair in sorted(truth.keys() | answer.keys())]


def judge_clusters(gold: Document, predicted: Document) -> list[Judged]:
    """Clusters as links, one from each mention but a cluster's first. Their counts are those of MUC.

    A mention is rightly linked to the nearest earlier one that shares its cluster on both sides. Failing that, each
    side links it to the one before it in its own cluster. Split antecedents are left out.
    """
    truth = cluster_of(gold)
    answer = cluster_of(predicted)
    both_clusters = {end: (cluster, answer[end]) for end, cluster in truth.items() if end in answer}
    right = dict(_chains(both_clusters))
    linked: tuple[str, ...] = ("coreference",)
    judged = [Judged(anaphor, antecedent, gold=linked, predicted=linked) for anaphor, antecedent in right.items()]
    for anaphor, antecedent in _chains(answer):
        if anaphor not in right:
            judged.append(Judged(anaphor, antecedent, gold=(), predicted=linked))
    for anaphor, antecedent in _chains(truth):
        if anaphor not in right:
            judged.append(Judged(anaphor, antecedent, gold=linked, predicted=()))
    return sorted(judged, key=lambda link: link.anaphor)


def cluster_of(document: Document) -> dict[End, int]:
    """Each referring mention's cluster. A singleton that is in none gets a number past those of the clusters."""
    entity_of = entities(document, singletons=True, split_antecedents=False).of
    return {end_of(ranges): cluster for ranges, cluster in entity_of.items()}


def end_of(span: Span) -> End:
    """The phrase that has these ranges."""
    start = span[0][0]
    end = max(end for _, end in span)
    return End(start, end, "phrase", span if len(span) > 1 else ())


def end_at(mention: Mention) -> End:
    if mention.parts and mention.kind == "phrase":
        return end_of(span(mention))
    return End(mention.start, mention.end, mention.kind)


def labelled_links(document: Document) -> set[Labelled]:
    ends = [end_at(mention) for mention in document.mentions]
    return {Labelled(ends[link.anaphor], ends[link.antecedent], link.relation) for link in document.links}


def _relations(document: Document) -> dict[tuple[End, End], tuple[str, ...]]:
    labels: dict[tuple[End, End], tuple[str, ...]] = defaultdict(tuple)
    for anaphor, antecedent, relation in sorted(labelled_links(document)):
        labels[anaphor, antecedent] += (relation,)
    return labels


def _chains(groups: Mapping[End, object]) -> Iterator[tuple[End, End]]:
    """Each mention, with the one before it in its group."""
    latest: dict[object, End] = {}
    for end in sorted(groups):
        if groups[end] in latest:
            yield end, latest[groups[end]]
        latest[groups[end]] = end
