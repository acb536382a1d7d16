"""A score report as tables, in per cent."""

from collections.abc import Iterator

from heads.metrics.clusters import ClusterScores
from heads.metrics.counts import Counts, Mean
from heads.metrics.links import LinkScores
from pipeline.render.terminal import messages
from pipeline.render.terminal.breakdown import show_breakdown
from workflows.score import ScoreReport


def show_scores(report: ScoreReport) -> None:
    scores = report.scores
    messages.result_table(*score_table(report))
    messages.result("\n" + "\n".join(score_notes(report)))
    if report.breakdown:
        show_breakdown(report.breakdown)
    if report.against:
        messages.result(f"\nPaired bootstrap over {len(scores.tally())} videos or documents:")
        messages.result_table(("", "F1", "other F1", "difference", "95% interval", "p"), _comparison_rows(report))


def score_table(report: ScoreReport) -> tuple[list[str], list[list[str]]]:
    """The header and the rows, which the HTML report shows too."""
    header = ["", "precision", "recall", "F1"]
    if isinstance(report.scores, LinkScores):
        return [*header, "gold", "predicted"], list(_link_rows(report.scores))
    return header, list(_cluster_rows(report.scores))


def _link_rows(scores: LinkScores) -> Iterator[list[str]]:
    rows = [("mentions", scores.mentions), ("links", scores.links)]
    for title, by_label in (("relations", scores.relations), ("relations alone", scores.relations_alone or {})):
        rows += [(title if label == "overall" else f"  {label}", counts) for label, counts in by_label.items()]
    for title, counts in rows:
        yield [title, *_ratios(counts), f"{counts.gold:.0f}", f"{counts.predicted:.0f}"]


def _cluster_rows(scores: ClusterScores) -> Iterator[list[str]]:
    rows: dict[str, Counts | Mean] = {
        "mentions": scores.mentions,
        "all markables": scores.markables,
        "MUC": scores.muc,
        "B-cubed": scores.bcub,
        "CEAF-e": scores.ceafe,
        "CEAF-m": scores.ceafm,
        "LEA": scores.lea,
        "BLANC": scores.blanc,
    }
    yield from ([title, *_ratios(score)] for title, score in rows.items())
    yield ["CoNLL", "", "", f"{100 * scores.conll_f1:.2f}"]


def _comparison_rows(report: ScoreReport) -> Iterator[list[str]]:
    for metric, each in report.against.items():
        yield [
            metric.removesuffix(".overall").replace("conll", "CoNLL"),
            f"{100 * each.f1:.2f}",
            f"{100 * each.against_f1:.2f}",
            f"{100 * each.difference:+.2f}",
            f"{100 * each.low:+.2f} to {100 * each.high:+.2f}",
            f"{each.p_value:.4f}",
        ]


def score_notes(report: ScoreReport) -> Iterator[str]:
    scores = report.scores
    missing = f" ({len(report.missing)} without a prediction, counted as missed)" if report.missing else ""
    yield f"Gold documents: {len(scores.documents)}{missing}. Exact match, counts pooled."
    if isinstance(scores, ClusterScores):
        singletons, plurals = ("kept" if kept else "dropped" for kept in (scores.singletons, scores.split_antecedents))
        yield f"Singletons {singletons}; split antecedents {plurals}; non-referring markables only in 'all markables'."
    if report.unresolved_links:
        yield f"Gold links left out because their file's faults leave them unresolvable: {report.unresolved_links}."
    if report.leaked:
        yield f"Not held out: the model or its encoder saw {len(report.leaked)} of these documents in training."
    if report.video_coverage:
        yield "Video coverage: {} of {} steps.".format(*report.video_coverage)


def _ratios(score: Counts | Mean) -> list[str]:
    return [f"{100 * ratio:.2f}" for ratio in (score.precision, score.recall, score.f1)]
