"""A score report as tables of text, in per cent, which the terminal and the HTML report each set in their own way."""

from collections.abc import Iterator, Mapping

from heads.metrics.breakdown import BoundaryErrors, Breakdown
from heads.metrics.catalogue import UNLINKED, label_of, title
from heads.metrics.counts import Counts
from storage.errors import plural
from workflows.score import ScoreReport

FACET_TITLES = {"anaphor": "anaphor kind", "antecedent": "antecedent kind", "antecedents": "gold antecedents"}

_COLUMNS = {"precision": "precision", "recall": "recall", "f1": "F1", "gold": "gold", "predicted": "predicted"}
_HEADER_CHARACTERS = 40

Rows = list[list[str]]
"""A table, with its header first."""


def score_table(report: ScoreReport, *, labels: bool = True) -> Rows:
    """With `labels`, the relations that either side has stand indented under their sum.

    Where some documents leaked and some did not, two more columns give the F1 of each kind.
    """
    metrics = report.scores.figures()
    columns = [key for key in _COLUMNS if any(key in figures for figures in metrics.values())]
    apart = {}
    if report.unseen is not None and report.seen is not None:
        apart = {"F1 unseen": report.unseen.figures(), "F1 seen": report.seen.figures()}

    rows = [["", *(_COLUMNS[key] for key in columns), *apart]]
    for metric, figures in metrics.items():
        label = label_of(metric)
        if label and not (labels and (figures["gold"] or figures["predicted"])):
            continue
        row = [f"  {label}" if label else title(metric)]
        row += [_cell(key, figures[key]) if key in figures else "" for key in columns]
        row += [_cell("f1", part[metric]["f1"]) if metric in part else "" for part in apart.values()]
        rows.append(row)
    return rows


def score_notes(report: ScoreReport) -> Iterator[str]:
    """What a reader must know of the table, in sentences."""
    missing = f" ({len(report.missing)} without a prediction, counted as missed)" if report.missing else ""
    match = report.scores.basis().get("policy", {}).get("match", "exact").capitalize()
    yield f"Gold documents: {len(report.scores.documents)}{missing}. {match} match, counts pooled."
    yield from report.scores.notes()
    if report.leaked:
        yield f"Not held out: the model or its encoder saw {len(report.leaked)} of these documents in training."
    if report.unseen is not None:
        yield f"The held-out figure is F1 unseen, which scores the other {len(report.unseen.documents)} alone."
    if report.against_leaked:
        yield f"Not held out: the other system saw {len(report.against_leaked)} of these documents in training."
    if report.predicted_gold:
        yield (
            f"{report.predicted_gold} gold documents say that a model annotated them. "
            "Unless people have corrected them, this measures agreement with that model."
        )
    if report.video_coverage:
        with_video, steps = report.video_coverage
        yield f"Video coverage: {with_video} of {steps} steps."
    if report.breakdown and not report.breakdown.confusion:
        yield "The classes of links add up to MUC without split antecedents."


def facet_tables(breakdown: Breakdown) -> dict[str, Mapping[str, list[str]]]:
    """By facet, the figures of each class that has links."""
    tables: dict[str, Mapping[str, list[str]]] = {}
    for facet, classes in breakdown.facets.items():
        filled = {name: _cells(counts) for name, counts in classes.items() if counts != Counts()}
        # A facet that puts all links in one class tells nothing, except that it names the one relation.
        if len(filled) > 1 or (filled and facet == "relation"):
            tables[facet] = filled
    return tables


def boundary_note(errors: BoundaryErrors) -> str:
    if not errors.links:
        return "Errors only of boundaries: none."
    wrong = errors.all_links.predicted - errors.all_links.correct
    return (
        f"Errors only of boundaries: {errors.links} of the {wrong} wrong links, each of which also misses one. "
        f"If {plural(errors.mentions, 'phrase')} had the boundaries of the gold ones that they overlap, "
        f"link F1 would be {_cell('f1', errors.f1_if_right)}."
    )


def confusion_table(breakdown: Breakdown) -> Rows:
    """Labels that are too many or too long to head the columns are numbered."""
    counts = breakdown.confusion

    def occurs(label: str) -> bool:
        return any(counts[label][other] or counts[other][label] for other in counts)

    labels = [label for label in counts if label == UNLINKED or occurs(label)]
    column_names = row_names = labels
    if sum(map(len, labels)) > _HEADER_CHARACTERS:
        numbered = list(enumerate(labels[:-1], 1))
        column_names = [*(str(number) for number, _ in numbered), UNLINKED]
        row_names = [*(f"{number} {label}" for number, label in numbered), UNLINKED]
    rows = [["gold \\ predicted", *column_names]]
    for name, gold in zip(row_names, labels, strict=True):
        rows.append([name, *(str(counts[gold][predicted]) for predicted in labels)])
    return rows


def comparison_table(report: ScoreReport) -> Rows:
    rows = [["", "F1", "other F1", "difference", "95% interval", "p"]]
    for metric, comparison in report.against.items():
        rows.append(
            [
                title(metric),
                _cell("f1", comparison.f1),
                _cell("f1", comparison.against_f1),
                f"{100 * comparison.difference:+.2f}",
                f"{100 * comparison.low:+.2f} to {100 * comparison.high:+.2f}",
                f"{comparison.p_value:.4f}",
            ]
        )
    return rows


def _cells(counts: Counts) -> list[str]:
    return [_cell(column, getattr(counts, column)) for column in _COLUMNS]


def _cell(column: str, value: float) -> str:
    return f"{value:.0f}" if column in ("gold", "predicted") else f"{100 * value:.2f}"
