"""What `score` found."""

from pipeline.render import score_tables
from pipeline.render.terminal import messages
from workflows.score import ScoreReport


def show_scores(report: ScoreReport) -> None:
    _show(score_tables.score_table(report))
    messages.result("\n" + "\n".join(score_tables.score_notes(report)))
    if breakdown := report.breakdown:
        rows = [["links by", "precision", "recall", "F1", "gold", "predicted"]]
        for facet, classes in score_tables.facet_tables(breakdown).items():
            rows.append([score_tables.FACET_TITLES.get(facet, facet), *[""] * 5])
            rows += ([f"  {name}", *cells] for name, cells in classes.items())
        for table in [rows, score_tables.confusion_table(breakdown)] if breakdown.confusion else [rows]:
            messages.result("")
            _show(table)
    if report.against:
        messages.result(f"\nPaired bootstrap over {len(report.scores.tally())} videos or documents:")
        _show(score_tables.comparison_table(report))


def _show(table: score_tables.Rows) -> None:
    messages.result_table(table[0], table[1:])
