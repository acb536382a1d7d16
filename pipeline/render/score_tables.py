"""A score report as tables of text, in per cent, which the terminal and the HTML report each set in their own way."""

from collections.abc import Iterator, Mapping

from heads.metrics.breakdown import Breakdown
from heads.metrics.counts import Counts
from heads.metrics.labels import UNLINKED, label_of
from heads.metrics.titles import title
from workflows.score import ScoreReport

FACET_TITLES = {"anaphor": "anaphor kind", "antecedent": "antecedent kind", "antecedents": "gold antecedents"}

_COLUMNS = {"precision": "precision", "recall": "recall", "f1": "F1", "gold": "gold", "predicted": "predicted"}
_HEADER_CHARACTERS = 40

Rows = list[list[str]]
"""A table, with its header first."""


def score_table(report: ScoreReport, *, labels: bool = True) -> Rows:
    """With `labels`, the relations that either side has stand indented under their sum."""
    metrics = report.scores.figures()
    columns = [key for key in _COLUMNS if any(key in figures for figures in metrics.values())]
    rows = [["", *(_COLUMNS[key] for key in columns)]]
    for metric, figures in metrics.items():
        label = label_of(metric)
        if not label or (labels and (figures["gold"] or figures["predicted"])):
            cells = (_cell(key, figures[key]) if key in figures else "" for key in columns)
            rows.append([f"  {label}" if label else title(metric), *cells])
    return rows


def score_notes(report: ScoreReport) -> Iterator[str]:
    missing = f" ({len(report.missing)} without a prediction, counted as missed)" if report.missing else ""
    match = report.scores.basis().get("policy", {}).get("match", "exact").capitalize()
    yield f"Gold documents: {len(report.scores.documents)}{missing}. {match} match, counts pooled."
    yield from report.scores.notes()
    if report.leaked:
        yield f"Not held out: the model or its encoder saw {len(report.leaked)} of these documents in training."
    if report.video_coverage:
        yield "Video coverage: {} of {} steps.".format(*report.video_coverage)
    if report.breakdown and not report.breakdown.confusion:
        yield "The classes of links add up to MUC without split antecedents."


def facet_tables(breakdown: Breakdown) -> dict[str, Mapping[str, list[str]]]:
    """The figures of each class that has links. A facet that puts all links in one class tells nothing."""
    filled = {
        facet: {name: [_cell(key, getattr(x, key)) for key in _COLUMNS] for name, x in classes.items() if x != Counts()}
        for facet, classes in breakdown.facets.items()
    }
    return {facet: classes for facet, classes in filled.items() if len(classes) > (facet != "relation")}


def confusion_table(breakdown: Breakdown) -> Rows:
    """Labels that are too many or too long to head the columns are numbered."""
    counts = breakdown.confusion
    labels = [x for x in counts if x == UNLINKED or any(counts[x][y] or counts[y][x] for y in counts)]
    heads = names = labels
    if sum(map(len, labels)) > _HEADER_CHARACTERS:
        heads = [*map(str, range(1, len(labels))), UNLINKED]
        names = [*(f"{number} {label}" for number, label in enumerate(labels[:-1], 1)), UNLINKED]
    rows = ([name, *(str(counts[gold][x]) for x in labels)] for name, gold in zip(names, labels, strict=True))
    return [["gold \\ predicted", *heads], *rows]


def comparison_table(report: ScoreReport) -> Rows:
    rows = [["", "F1", "other F1", "difference", "95% interval", "p"]]
    for metric, each in report.against.items():
        difference, low, high = (f"{100 * points:+.2f}" for points in (each.difference, each.low, each.high))
        scores = _cell("f1", each.f1), _cell("f1", each.against_f1)
        rows.append([title(metric), *scores, difference, f"{low} to {high}", f"{each.p_value:.4f}"])
    return rows


def _cell(column: str, value: float) -> str:
    return f"{value:.0f}" if column in ("gold", "predicted") else f"{100 * value:.2f}"
