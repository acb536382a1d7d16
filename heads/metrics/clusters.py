"""Scores for coreference. Non-referring markables count only in `markables`."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Literal, get_args

from heads.metrics import overlap
from heads.metrics.alignment import Match, align, keys_of
from heads.metrics.counts import Counted, Counts, Figures, Mean, Pooled, Tally, as_json, match
from heads.metrics.entities import Span, entities, span
from heads.metrics.pairing import pair_documents
from heads.metrics.plurals import compare_plurals, credit_plurals
from storage.document import Document
from storage.errors import unknown

BlancRule = Literal["ua", "conll"]
"""When half of BLANC is left out of its mean, on which the two official scorers differ: Universal Anaphora's if
neither side has such pairs, CoNLL's if the gold side has none."""

_METRICS: dict[str, overlap.Metric] = {
    "muc": overlap.muc,
    "bcub": overlap.b_cubed,
    "ceafe": overlap.ceaf_e,
    "ceafm": overlap.ceaf_m,
    "lea": overlap.lea,
    "blanc.together": overlap.blanc_together,
    "blanc.apart": overlap.blanc_apart,
}
_CONLL = ("muc", "bcub", "ceafe")
_REPORTED = ("mentions", "markables", "muc", "bcub", "ceafe", "ceafm", "lea", "blanc")


@dataclass(frozen=True, repr=False)
class ClusterScores(Counted):
    """`singletons` and `split_antecedents` say whether these were scored."""

    singletons: bool
    split_antecedents: bool
    blanc_rule: BlancRule
    match: Match = "exact"

    mentions = Pooled()
    """The mentions of the clusters that are scored."""
    markables = Pooled()
    """All phrases, singletons and non-referring ones included."""
    muc, bcub, ceafe, ceafm, lea = Pooled(), Pooled(), Pooled(), Pooled(), Pooled()

    @property
    def blanc(self) -> Mean:
        halves = [self._pooled(name) for name in self._blanc_halves()]
        return Mean(*map(fmean, zip(*((half.precision, half.recall, half.f1) for half in halves), strict=True)))

    @property
    def conll_f1(self) -> float:
        return fmean(self._pooled(name).f1 for name in _CONLL)

    def tally(self, metric: str = "conll") -> Tally:
        """Counts by document, for the bootstrap. `metric` is a key of the JSON."""
        if metric not in (*_REPORTED, "conll"):
            raise unknown("metric", metric, (*_REPORTED, "conll"))
        return self._tally(_CONLL if metric == "conll" else self._blanc_halves() if metric == "blanc" else [metric])

    def figures(self) -> dict[str, Figures]:
        return {name: as_json(getattr(self, name)) for name in _REPORTED} | {"conll": {"f1": self.conll_f1}}

    to_json = figures

    def basis(self) -> dict[str, Any]:
        policy = {name: getattr(self, name) for name in ("singletons", "split_antecedents", "blanc_rule")}
        return {"policy": policy | {"non_referring": False} | ({} if self.match == "exact" else {"match": self.match})}

    def notes(self) -> list[str]:
        singletons, plurals = ("kept" if kept else "dropped" for kept in (self.singletons, self.split_antecedents))
        return [
            f"Singletons {singletons}; split antecedents {plurals}; non-referring markables only in 'all markables'.",
        ]

    def __repr__(self) -> str:
        return f"<ClusterScores: CoNLL F1 {self.conll_f1:.4f} over {len(self.documents)} documents>"

    def _blanc_halves(self) -> list[str]:
        halves = {name: self._pooled(name) for name in ("blanc.together", "blanc.apart")}
        counted = [name for name, half in halves.items() if half.gold or (half.predicted and self.blanc_rule == "ua")]
        return counted or list(halves)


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
    split_antecedents &= singletons and match == "exact"
    counts = tuple(
        (truth.group, _count(truth, answer, singletons, split_antecedents, match))
        for truth, answer in pair_documents(gold, predicted)
    )
    return ClusterScores(counts, singletons, split_antecedents, blanc, match)


def _count(
    truth: Document, answer: Document, singletons: bool, split_antecedents: bool, how: Match
) -> dict[str, Counts]:
    gold, predicted = (
        entities(document, singletons=singletons, split_antecedents=split_antecedents, key=key)
        for document, key in zip((truth, answer), keys_of((truth, answer), how), strict=True)
    )
    pairs = align(gold.of, predicted.of, how)
    shared = Counter((gold.of[ours], predicted.of[theirs]) for ours, theirs in pairs.items())
    plurals = compare_plurals(gold, predicted, shared)
    counts = {
        "mentions": Counts(len(pairs), len(predicted.of), len(pairs), len(gold.of)),
        "markables": match(_markables(truth), _markables(answer)),
    }
    for name, metric in _METRICS.items():
        credit = credit_plurals(plurals, overlap.muc_with_singletons if metric is overlap.muc else metric)
        counts[name] = metric(overlap.Overlap(gold.sizes, predicted.sizes, shared, credit))
    return counts


def _markables(document: Document) -> set[Span]:
    return {span(mention) for mention in document.mentions if mention.kind == "phrase"}
