"""Scores for recipes. A link is right when both of its ends match in range and kind."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from heads.metrics.counts import Counted, Counts, Tally, as_json, match
from heads.metrics.pairing import pair_documents
from storage.document import KINDS, RELATIONS, Document
from storage.errors import PipelineError, unknown
from storage.unlabelled import RELATIONS_ALONE

# Start, end and kind of the anaphor, the same of the antecedent, and the relation.
_Labelled = tuple[Any, ...]
_LABELS = ("overall", *RELATIONS)


@dataclass(frozen=True, repr=False)
class LinkScores(Counted):
    has_relations_alone: bool

    @property
    def mentions(self) -> Counts:
        """Phrases and nulls. Steps are given, so they are not scored."""
        return self._pooled("mentions")

    @property
    def links(self) -> Counts:
        return self._pooled("links")

    @property
    def relations(self) -> dict[str, Counts]:
        """Links whose label is right too: `overall`, and each relation."""
        return {label: self._pooled(f"relations.{label}") for label in _LABELS}

    @property
    def relations_alone(self) -> dict[str, Counts] | None:
        """The relation head's own verdicts, whatever the pair head said, if the predictions carry them."""
        if not self.has_relations_alone:
            return None
        return {label: self._pooled(f"relations_alone.{label}") for label in _LABELS}

    def tally(self, metric: str = "links") -> Tally:
        """Counts by video, for the bootstrap. `metric` is a path into the JSON, such as `relations.overall`."""
        metrics = ["mentions", "links", *(f"{kind}.{x}" for kind in ("relations", "relations_alone") for x in _LABELS)]
        if metric not in metrics:
            raise unknown("metric", metric, metrics)
        return self._tally([metric])

    def to_json(self) -> dict[str, Any]:
        result: dict[str, Any] = {"mentions": as_json(self.mentions), "links": as_json(self.links)}
        for name, scores in (("relations", self.relations), ("relations_alone", self.relations_alone)):
            if scores:
                result[name] = {label: as_json(counts) for label, counts in scores.items()}
        return result

    def __repr__(self) -> str:
        return f"<LinkScores: link F1 {self.links.f1:.4f} over {len(self.documents)} documents>"


def score_links(gold: Iterable[Document], predicted: Iterable[Document]) -> LinkScores:
    pairs = pair_documents(gold, predicted)
    return LinkScores(
        tuple((truth.group, _count(truth, answer)) for truth, answer in pairs),
        has_relations_alone=any(RELATIONS_ALONE in answer.meta for _, answer in pairs),
    )


def _count(gold: Document, predicted: Document) -> dict[str, Counts]:
    truth, answer = _links(gold), _links(predicted)
    counts = {
        "mentions": match(_mentions(gold), _mentions(predicted)),
        "links": match({link[:-1] for link in truth}, {link[:-1] for link in answer}),
    }
    for name, labelled in (("relations", answer), ("relations_alone", _verdicts(predicted))):
        counts[f"{name}.overall"] = match(truth, labelled)
        for relation in RELATIONS:
            counts[f"{name}.{relation}"] = match(_only(relation, truth), _only(relation, labelled))
    return counts


def _mentions(document: Document) -> set[tuple[int, int, str]]:
    return {(mention.start, mention.end, mention.kind) for mention in document.mentions if mention.kind != "step"}


def _links(document: Document) -> set[_Labelled]:
    ends = [(mention.start, mention.end, mention.kind) for mention in document.mentions]
    return {(*ends[link.anaphor], *ends[link.antecedent], link.relation) for link in document.links}


def _only(relation: str, links: set[_Labelled]) -> set[_Labelled]:
    return {link for link in links if link[-1] == relation}


def _verdicts(document: Document) -> set[_Labelled]:
    rows = document.meta.get(RELATIONS_ALONE, ())
    try:
        verdicts = set(map(tuple, rows))
    except TypeError:
        verdicts = {()}
    if not all(len(row) == 7 and row[2] in KINDS and row[5] in KINDS and row[6] in RELATIONS for row in verdicts):
        raise PipelineError(
            f"Document '{document.id}': each row of meta.{RELATIONS_ALONE} must hold the start, end and kind of an "
            "anaphor, the same of an antecedent, and a relation. Correct or remove it."
        )
    return verdicts
