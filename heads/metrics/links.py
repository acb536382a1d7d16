"""Scores for links. By exact match, a link is right when both of its ends match in range, kind and parts."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from heads.metrics.catalogue import LINK_METRICS, OVERALL, apart_from, listed
from heads.metrics.counts import Counted, Counts, Figures, Tally, as_json, match, pair_documents
from heads.metrics.flow import FLOW_METRICS, count_flow, has_flow, has_flow_alone
from heads.metrics.lenient import LinkMatch, Matched
from heads.metrics.steps import KEY_STEPS, count_key_steps
from heads.metrics.verdicts import End, Labelled, end_at, labelled_links
from storage.document import KINDS, Document, Kind
from storage.errors import PipelineError, unknown
from storage.unlabelled import RELATIONS_ALONE, UNPLACED_LINKS, UNRESOLVED_LINKS


@dataclass(frozen=True, repr=False)
class LinkScores(Counted):
    """`labels` are the keys of `relations`, after `overall`. `unplaced_links` are predicted ones.

    `has_links`, `has_flow` and `has_talk` say what gold is labelled with, and so which figures there are.
    """

    has_links: bool
    has_flow: bool
    has_talk: bool
    has_relations_alone: bool
    labels: tuple[str, ...]
    unresolved_links: int
    unplaced_links: int
    match: LinkMatch

    @property
    def mentions(self) -> Counts:
        """Phrases and nulls. Steps are given, so they are not scored."""
        return self.pooled("mentions")

    @property
    def links(self) -> Counts:
        """Links with the right ends, whatever their label."""
        return self.pooled("links")

    @property
    def relations(self) -> dict[str, Counts]:
        """Links whose label is right too: `overall`, and each relation."""
        return self._by_label("relations")

    @property
    def relations_alone(self) -> dict[str, Counts] | None:
        """The relation head's own verdicts, whatever the pair head said, if the predictions carry them."""
        return self._by_label("relations_alone") if self.has_relations_alone else None

    @property
    def action_edges(self) -> Counts:
        """The edges of the flow, between the gold actions."""
        return self.pooled("action_edges")

    @property
    def far_edges(self) -> Counts:
        """Those that do not go to the next action."""
        return self.pooled("far_edges")

    @property
    def chain_edges(self) -> Counts:
        """What joining each action to the next would score."""
        return self.pooled("chain_edges")

    @property
    def key_steps(self) -> Counts:
        """The sentences that are steps, in the documents that also have talk."""
        return self.pooled(KEY_STEPS)

    def tally(self, metric: str = "links") -> Tally:
        """Counts by video, for the bootstrap. `metric` is a path into the JSON, such as `relations.overall`."""
        paths = [*self._link_paths(["relations", "relations_alone"]), *FLOW_METRICS, KEY_STEPS]
        if metric not in paths:
            raise unknown("metric", metric, paths)
        return self._tally([metric])

    def figures(self) -> dict[str, Figures]:
        paths = self._link_paths(self._labelled_metrics()) if self.has_links else []
        if self.has_flow:
            paths += FLOW_METRICS
        if self.has_talk:
            paths.append(KEY_STEPS)
        figures = {}
        for path in paths:
            counts = self.pooled(path)
            figures[path] = as_json(counts) | {"gold": counts.gold, "predicted": counts.predicted}
        return figures

    def basis(self) -> dict[str, Any]:
        basis: dict[str, Any] = {"unresolved_links": self.unresolved_links}
        if self.unplaced_links:
            basis["unplaced_links"] = self.unplaced_links
        if self.match != "exact":
            basis["policy"] = {"match": self.match}
        return basis

    def notes(self) -> list[str]:
        notes = []
        if self.match == "step":
            notes.append("An antecedent counts as its step, and an anaphor must match exactly.")
        if count := self.unresolved_links:
            notes.append(f"Gold links left out because their file's faults leave them unresolvable: {count}.")
        if count := self.unplaced_links:
            notes.append(f"Predicted links that count as wrong because a string is missing or ambiguous: {count}.")
        if self.has_flow:
            notes.append("A far edge does not go to the next action. The chain is a baseline that has none.")
        return notes

    def to_json(self) -> dict[str, Any]:
        result: dict[str, Any] = {}
        if self.has_links:
            result |= {name: as_json(self.pooled(name)) for name in LINK_METRICS}
            for name in self._labelled_metrics():
                result[name] = {label: as_json(counts) for label, counts in self._by_label(name).items()}
        if self.has_flow:
            result |= {name: as_json(self.pooled(name)) for name in FLOW_METRICS}
        if self.has_talk:
            result[KEY_STEPS] = as_json(self.key_steps)
        return result

    def __repr__(self) -> str:
        figure = f"link F1 {self.links.f1:.4f}" if self.has_links else f"action edge F1 {self.action_edges.f1:.4f}"
        return f"<LinkScores: {figure} over {len(self.documents)} documents>"

    def _labelled_metrics(self) -> list[str]:
        return ["relations", "relations_alone"] if self.has_relations_alone else ["relations"]

    def _link_paths(self, labelled_metrics: Iterable[str]) -> list[str]:
        paths = list(LINK_METRICS)
        for name in labelled_metrics:
            paths += [f"{name}.{label}" for label in (OVERALL, *self.labels)]
        return paths

    def _by_label(self, name: str) -> dict[str, Counts]:
        return {label: self.pooled(f"{name}.{label}") for label in (OVERALL, *self.labels)}


def score_links(gold: Iterable[Document], predicted: Iterable[Document], how: LinkMatch = "exact") -> LinkScores:
    pairs = pair_documents(gold, predicted)
    gold_labels: set[str] = set()
    predicted_labels: set[str] = set()
    for truth, answer in pairs:
        gold_labels.update(link.relation for link in truth.links)
        predicted_labels.update(link.relation for link in answer.links)
        predicted_labels.update(link.relation for link in _relations_alone(answer))
    label_keys = {label: apart_from(OVERALL, label) for label in listed(gold_labels, predicted_labels)}
    return LinkScores(
        tuple((truth.group, _count(truth, answer, how, label_keys)) for truth, answer in pairs),
        has_links=not pairs or not all(has_flow_alone(truth) for truth, _ in pairs),
        has_flow=any(has_flow(truth) for truth, _ in pairs),
        has_talk=any(truth.has_talk for truth, _ in pairs),
        has_relations_alone=any(RELATIONS_ALONE in answer.meta for _, answer in pairs),
        labels=tuple(label_keys.values()),
        unresolved_links=count_unresolved(truth for truth, _ in pairs),
        unplaced_links=sum(count_unplaced(truth, answer) for truth, answer in pairs),
        match=how,
    )


def count_unresolved(documents: Iterable[Document]) -> int:
    """The links that were lost to faults when the documents were read."""
    return sum(_lost(document, UNRESOLVED_LINKS) + _lost(document, UNPLACED_LINKS) for document in documents)


def count_unplaced(truth: Document, answer: Document) -> int:
    """The predicted links to strings without a place. Those that gold lost in the same way are not held against it."""
    return max(_lost(answer, UNPLACED_LINKS) - _lost(truth, UNPLACED_LINKS), 0)


def _lost(document: Document, key: str) -> int:
    count = document.meta.get(key)
    return count if isinstance(count, int) else 0


def _count(truth: Document, answer: Document, how: LinkMatch, label_keys: dict[str, str]) -> dict[str, Counts]:
    """Every metric of one document, by its path."""
    of_links = _count_links(truth, answer, how, label_keys)
    if has_flow_alone(truth):  # Nobody labelled its links, so no predicted one is right or wrong.
        of_links = dict.fromkeys(of_links, Counts())
    return of_links | count_flow(truth, answer) | {KEY_STEPS: count_key_steps(truth, answer)}


def _count_links(truth: Document, answer: Document, how: LinkMatch, label_keys: dict[str, str]) -> dict[str, Counts]:
    matched = Matched.of(truth, answer, how)
    counts = {name: metric.count(matched.gold, matched.predicted) for name, metric in LINK_METRICS.items()}
    gold = labelled_links(matched.gold)
    alone = set(map(matched.link, _relations_alone(answer)))
    for name, predicted in (("relations", labelled_links(matched.predicted)), ("relations_alone", alone)):
        counts[f"{name}.{OVERALL}"] = match(gold, predicted)
        for label, label_counts in _count_by_label(gold, predicted, label_keys).items():
            counts[f"{name}.{label_keys[label]}"] = label_counts
    # Were these only left out, a system would gain precision by making up strings.
    for name in ("links", f"relations.{OVERALL}"):
        counts[name] = counts[name]._replace(predicted=counts[name].predicted + count_unplaced(truth, answer))
    return counts


def _count_by_label(gold: set[Labelled], predicted: set[Labelled], labels: Iterable[str]) -> dict[str, Counts]:
    right = Counter(link.relation for link in gold & predicted)
    in_gold = Counter(link.relation for link in gold)
    in_predicted = Counter(link.relation for link in predicted)
    return {label: Counts(right[label], in_predicted[label], right[label], in_gold[label]) for label in labels}


class _RelationRow(NamedTuple):
    """One verdict of the relation head, as a prediction's `meta` holds it."""

    anaphor_start: int
    anaphor_end: int
    anaphor_kind: Kind
    antecedent_start: int
    antecedent_end: int
    antecedent_kind: Kind
    relation: str


def _relations_alone(document: Document) -> set[Labelled]:
    """The relation head's verdicts, which a prediction may carry as rows in its `meta`."""
    malformed = (
        f"Document '{document.id}': each row of meta.{RELATIONS_ALONE} must hold the start, end and kind of an "
        "anaphor, the same of an antecedent, and a relation. Correct or remove it."
    )
    try:
        rows = {_RelationRow(*row) for row in document.meta.get(RELATIONS_ALONE, ())}
    except TypeError:
        raise PipelineError(malformed) from None
    # A row has no room for parts, so it means the document's own mention with those ends.
    discontinuous = {
        End(mention.start, mention.end, mention.kind): end_at(mention) for mention in document.mentions if mention.parts
    }
    links = set()
    for row in rows:
        anaphor = End(row.anaphor_start, row.anaphor_end, row.anaphor_kind)
        antecedent = End(row.antecedent_start, row.antecedent_end, row.antecedent_kind)
        if anaphor.kind not in KINDS or antecedent.kind not in KINDS or not isinstance(row.relation, str):
            raise PipelineError(malformed)
        anaphor = discontinuous.get(anaphor, anaphor)
        antecedent = discontinuous.get(antecedent, antecedent)
        links.add(Labelled(anaphor, antecedent, row.relation))
    return links
