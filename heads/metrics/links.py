"""Scores for links. A link is right when both of its ends match in range, kind and parts."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from heads.metrics.counts import Counted, Counts, Figures, Pooled, Tally, as_json, match
from heads.metrics.labels import OVERALL, apart_from, listed
from heads.metrics.pairing import pair_documents
from heads.metrics.verdicts import End, Labelled, end_at, labelled_links
from storage.document import KINDS, Document
from storage.errors import PipelineError, unknown
from storage.unlabelled import RELATIONS_ALONE, UNRESOLVED_LINKS


@dataclass(frozen=True, repr=False)
class LinkScores(Counted):
    """`labels` are the keys of `relations`, after `overall`."""

    has_relations_alone: bool
    labels: tuple[str, ...]
    unresolved_links: int

    mentions = Pooled()
    """Phrases and nulls. Steps are given, so they are not scored."""
    links = Pooled()

    @property
    def relations(self) -> dict[str, Counts]:
        """Links whose label is right too: `overall`, and each relation."""
        return self._by_label("relations")

    @property
    def relations_alone(self) -> dict[str, Counts] | None:
        """The relation head's own verdicts, whatever the pair head said, if the predictions carry them."""
        return self._by_label("relations_alone") if self.has_relations_alone else None

    def tally(self, metric: str = "links") -> Tally:
        """Counts by video, for the bootstrap. `metric` is a path into the JSON, such as `relations.overall`."""
        if metric not in (metrics := self._paths("relations", "relations_alone")):
            raise unknown("metric", metric, metrics)
        return self._tally([metric])

    def figures(self) -> dict[str, Figures]:
        pooled = {path: self._pooled(path) for path in self._paths(*self._kinds())}
        return {path: as_json(x) | {"gold": x.gold, "predicted": x.predicted} for path, x in pooled.items()}

    def basis(self) -> dict[str, Any]:
        return {"unresolved_links": self.unresolved_links}

    def notes(self) -> list[str]:
        note = f"Gold links left out because their file's faults leave them unresolvable: {self.unresolved_links}."
        return [note] if self.unresolved_links else []

    def to_json(self) -> dict[str, Any]:
        by_label = {kind: {label: as_json(x) for label, x in self._by_label(kind).items()} for kind in self._kinds()}
        return {"mentions": as_json(self.mentions), "links": as_json(self.links), **by_label}

    def __repr__(self) -> str:
        return f"<LinkScores: link F1 {self.links.f1:.4f} over {len(self.documents)} documents>"

    def _kinds(self) -> list[str]:
        return ["relations", "relations_alone"] if self.has_relations_alone else ["relations"]

    def _paths(self, *kinds: str) -> list[str]:
        return ["mentions", "links", *(f"{kind}.{label}" for kind in kinds for label in (OVERALL, *self.labels))]

    def _by_label(self, kind: str) -> dict[str, Counts]:
        return {label: self._pooled(f"{kind}.{label}") for label in (OVERALL, *self.labels)}


def score_links(gold: Iterable[Document], predicted: Iterable[Document]) -> LinkScores:
    pairs = pair_documents(gold, predicted)
    sides = [(labelled_links(truth), labelled_links(answer), _verdicts(answer)) for truth, answer in pairs]
    labels = listed(
        (link.relation for truth, _, _ in sides for link in truth),
        (link.relation for _, answer, alone in sides for link in answer | alone),
    )
    keys = {label: apart_from(OVERALL, label) for label in labels}
    counts = [
        (truth.group, {"mentions": match(_mentions(truth), _mentions(answer)), **_count(*links, keys)})
        for (truth, answer), links in zip(pairs, sides, strict=True)
    ]
    return LinkScores(
        tuple(counts),
        has_relations_alone=any(RELATIONS_ALONE in answer.meta for _, answer in pairs),
        labels=tuple(keys.values()),
        unresolved_links=count_unresolved(truth for truth, _ in pairs),
    )


def count_unresolved(documents: Iterable[Document]) -> int:
    return sum(count for each in documents if isinstance(count := each.meta.get(UNRESOLVED_LINKS), int))


def _count(
    truth: set[Labelled], answer: set[Labelled], alone: set[Labelled], keys: dict[str, str]
) -> dict[str, Counts]:
    counts = {"links": match({link[:2] for link in truth}, {link[:2] for link in answer})}
    for kind, given in (("relations", answer), ("relations_alone", alone)):
        counts[f"{kind}.{OVERALL}"] = match(truth, given)
        right, predicted, gold = (Counter(link.relation for link in links) for links in (truth & given, given, truth))
        counts |= {f"{kind}.{key}": Counts(right[x], predicted[x], right[x], gold[x]) for x, key in keys.items()}
    return counts


def _mentions(document: Document) -> set[End]:
    return {end_at(mention) for mention in document.mentions if mention.kind != "step"}


def _verdicts(document: Document) -> set[Labelled]:
    try:
        rows = set(map(tuple, document.meta.get(RELATIONS_ALONE, ())))
    except TypeError:
        rows = {()}
    if not all(len(row) == 7 and row[2] in KINDS and row[5] in KINDS and isinstance(row[6], str) for row in rows):
        raise PipelineError(
            f"Document '{document.id}': each row of meta.{RELATIONS_ALONE} must hold the start, end and kind of an "
            "anaphor, the same of an antecedent, and a relation. Correct or remove it."
        )
    # A row has no room for parts, so it means the document's own mention with those ends.
    own: dict[tuple[Any, ...], End] = {(x.start, x.end, x.kind): end_at(x) for x in document.mentions if x.parts}
    return {Labelled(own.get(row[:3]) or End(*row[:3]), own.get(row[3:6]) or End(*row[3:6]), row[6]) for row in rows}
