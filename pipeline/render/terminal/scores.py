"""What `score` found."""

from heads.metrics.breakdown import Breakdown
from pipeline.render import score_tables
from pipeline.render.terminal import messages
from workflows.score import ScoreReport


def show_scores(report: ScoreReport) -> None:
    _show(score_tables.score_table(report))
    messages.result("\n" + "\n".join(score_tables.score_notes(report)))
    if report.breakdown:
        _show_breakdown(report.breakdown)
    if report.against:
        messages.result(f"\nPaired bootstrap over {len(report.scores.tally())} videos or documents:")
        _show(score_tables.comparison_table(report))


def _show_breakdown(breakdown: Breakdown) -> None:
    rows = [["links by", "precision", "recall", "F1", "gold", "predicted"]]
    for facet, classes in score_tables.facet_tables(breakdown).items():
        rows.append([score_tables.FACET_TITLES.get(facet, facet), "", "", "", "", ""])
        for name, cells in classes.items():
            rows.append([f"  {name}", *cells])
    messages.result("")
    _show(rows)
    if breakdown.confusion:
        messages.result("")
        _show(score_tables.confusion_table(breakdown))
    if breakdown.boundaries:
        messages.result("\n" + score_tables.boundary_note(breakdown.boundaries))


def _show(table: score_tables.Rows) -> None:
    messages.result_table(table[0], table[1:])
