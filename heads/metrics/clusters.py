"""Scores for coreference. Non-referring markables count only in `markables`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from statistics import fmean
from typing import Any, Literal, get_args

from heads.metrics.alignment import Match, align, mention_keys
from heads.metrics.catalogue import CLUSTER_METRICS
from heads.metrics.counts import Counted, Counts, Figures, Mean, Tally, as_json, match, pair_documents
from heads.metrics.entities import Entities, Span, entities, span
from heads.metrics.matching import Pair, best_matching
from heads.metrics.overlap import Metric, Overlap, blanc_apart, blanc_together
from storage.document import Document
from storage.errors import unknown

BlancRule = Literal["ua", "conll"]
"""When half of BLANC is left out of its mean, on which the two official scorers differ: Universal Anaphora's if
neither side has such pairs, CoNLL's if the gold side has none."""

_BLANC_HALVES = {"blanc.together": blanc_together, "blanc.apart": blanc_apart}
_CONLL = ("muc", "bcub", "ceafe")
_FULL_CREDIT = Counts(1, 1, 1, 1)


@dataclass(frozen=True, repr=False)
class ClusterScores(Counted):
    """`singletons` and `split_antecedents` say whether these were scored."""

    singletons: bool
    split_antecedents: bool
    blanc_rule: BlancRule
    match: Match = "exact"

    @property
    def mentions(self) -> Counts:
        """The mentions of the clusters that are scored."""
        return self.pooled("mentions")

    @property
    def markables(self) -> Counts:
        """All phrases, singletons and non-referring ones included."""
        return self.pooled("markables")

    @property
    def muc(self) -> Counts:
        return self.pooled("muc")

    @property
    def bcub(self) -> Counts:
        return self.pooled("bcub")

    @property
    def ceafe(self) -> Counts:
        return self.pooled("ceafe")

    @property
    def ceafm(self) -> Counts:
        return self.pooled("ceafm")

    @property
    def lea(self) -> Counts:
        return self.pooled("lea")

    @property
    def blanc(self) -> Mean:
        halves = [self.pooled(name) for name in self._blanc_halves()]
        return Mean(
            precision=fmean(half.precision for half in halves),
            recall=fmean(half.recall for half in halves),
            f1=fmean(half.f1 for half in halves),
        )

    @property
    def conll_f1(self) -> float:
        """The mean F1 of MUC, B-cubed and CEAF-e."""
        return fmean(self.pooled(name).f1 for name in _CONLL)

    def tally(self, metric: str = "conll") -> Tally:
        """Counts by document, for the bootstrap. `metric` is a key of the JSON."""
        if metric == "conll":
            return self._tally(_CONLL)
        if metric == "blanc":
            return self._tally(self._blanc_halves())
        if metric not in self.figures():
            raise unknown("metric", metric, self.figures())
        return self._tally([metric])

    def figures(self) -> dict[str, Figures]:
        figures = {name: as_json(self.pooled(name)) for name in ("mentions", "markables", *CLUSTER_METRICS)}
        figures["blanc"] = as_json(self.blanc)
        figures["conll"] = {"f1": self.conll_f1}
        return figures

    def to_json(self) -> dict[str, Figures]:
        return self.figures()

    def basis(self) -> dict[str, Any]:
        policy: dict[str, Any] = {
            "singletons": self.singletons,
            "split_antecedents": self.split_antecedents,
            "blanc_rule": self.blanc_rule,
            "non_referring": False,
        }
        if self.match != "exact":
            policy["match"] = self.match
        return {"policy": policy}

    def notes(self) -> list[str]:
        singletons = "kept" if self.singletons else "dropped"
        plurals = "kept" if self.split_antecedents else "dropped"
        return [
            f"Singletons {singletons}; split antecedents {plurals}; non-referring markables only in 'all markables'.",
        ]

    def __repr__(self) -> str:
        return f"<ClusterScores: CoNLL F1 {self.conll_f1:.4f} over {len(self.documents)} documents>"

    def _blanc_halves(self) -> list[str]:
        """The halves that count in the mean, by `blanc_rule`."""
        counted = []
        for name in _BLANC_HALVES:
            half = self.pooled(name)
            if half.gold or (half.predicted and self.blanc_rule == "ua"):
                counted.append(name)
        return counted or list(_BLANC_HALVES)


def score_clusters(
    gold: Iterable[Document],
    predicted: Iterable[Document],
    *,
    singletons: bool = True,
    split_antecedents: bool = True,
    blanc: BlancRule = "ua",
    match: Match = "exact",
) -> ClusterScores:
    """Split antecedents often consist of singletons, so without singletons they are not scored either.

    Nor are they under another `match` than exact, which is the CorefUD scorer's.
    """
    if blanc not in get_args(BlancRule):
        raise unknown("BLANC rule", blanc, get_args(BlancRule))
    if match not in get_args(Match):
        raise unknown("match", match, get_args(Match))
    split_antecedents = split_antecedents and singletons and match == "exact"
    counts = tuple(
        (truth.group, _count(truth, answer, singletons, split_antecedents, match))
        for truth, answer in pair_documents(gold, predicted)
    )
    return ClusterScores(counts, singletons, split_antecedents, blanc, match)


def _count(
    truth: Document, answer: Document, singletons: bool, split_antecedents: bool, how: Match
) -> dict[str, Counts]:
    """Every metric of one document."""
    gold_key, predicted_key = mention_keys(truth, answer, how)
    gold = entities(truth, singletons=singletons, split_antecedents=split_antecedents, key=gold_key)
    predicted = entities(answer, singletons=singletons, split_antecedents=split_antecedents, key=predicted_key)
    aligned = align(gold.of, predicted.of, how)
    shared = Counter((gold.of[gold_mention], predicted.of[its_match]) for gold_mention, its_match in aligned.items())
    plurals = _compare_plurals(gold, predicted, shared)

    def count(metric: Metric, count_members: Metric) -> Counts:
        credit = _credit_plurals(plurals, count_members)
        return metric(Overlap(gold.sizes, predicted.sizes, shared, credit))

    counts = {
        "mentions": Counts(len(aligned), len(predicted.of), len(aligned), len(gold.of)),
        "markables": match(_markables(truth), _markables(answer)),
    }
    for name, metric in CLUSTER_METRICS.items():
        counts[name] = count(metric.count, metric.count_members or metric.count)
    for name, half in _BLANC_HALVES.items():
        counts[name] = count(half, half)
    return counts


def _markables(document: Document) -> set[Span]:
    return {span(mention) for mention in document.mentions if mention.kind == "phrase"}


def _compare_plurals(gold: Entities, predicted: Entities, shared: Mapping[Pair, int]) -> dict[Pair, Overlap]:
    """The overlap of the members of each gold and each predicted plural, where there is any.

    A split antecedent is a set of clusters, so two can be compared by the very metric that is being computed.
    """
    gold_plurals = _plurals_by_member(gold)
    predicted_plurals = _plurals_by_member(predicted)
    shared_by_plurals: defaultdict[Pair, dict[Pair, int]] = defaultdict(dict)
    for (gold_member, predicted_member), mentions in shared.items():
        for plurals in product(gold_plurals.get(gold_member, ()), predicted_plurals.get(predicted_member, ())):
            shared_by_plurals[plurals][gold_member, predicted_member] = mentions
    overlaps = {}
    for (gold_plural, predicted_plural), within in sorted(shared_by_plurals.items()):
        gold_sizes = _member_sizes(gold, gold_plural)
        predicted_sizes = _member_sizes(predicted, predicted_plural)
        overlaps[gold_plural, predicted_plural] = Overlap(gold_sizes, predicted_sizes, within)
    return overlaps


def _credit_plurals(overlaps: Mapping[Pair, Overlap], metric: Metric) -> dict[Pair, Counts]:
    """Part credit for split antecedents, as the Universal Anaphora scorer gives it.

    They are paired one to one by the F1 of their members, and each pair counts as that fraction of a shared mention.
    """
    # Equal sets are right even for a metric that finds nothing to count in them, as BLANC may in singletons.
    scores = {pair: _FULL_CREDIT if _is_exact(overlap) else metric(overlap) for pair, overlap in overlaps.items()}
    weights = {pair: score.f1 for pair, score in scores.items() if score.f1 > 0}
    return {pair: scores[pair] for pair in best_matching(weights)}


def _plurals_by_member(entities: Entities) -> dict[int, list[int]]:
    plurals = defaultdict(list)
    for plural, members in entities.members.items():
        for member in members:
            plurals[member].append(plural)
    return plurals


def _member_sizes(entities: Entities, plural: int) -> dict[int, int]:
    return {member: entities.sizes[member] for member in entities.members[plural]}


def _is_exact(overlap: Overlap) -> bool:
    if not len(overlap.gold) == len(overlap.predicted) == len(overlap.shared):
        return False
    return all(
        overlap.gold[gold] == overlap.predicted[predicted] == mentions
        for (gold, predicted), mentions in overlap.shared.items()
    )
