"""Learning curves: the main metric against the share of the training data, for grids that vary `train_fraction`."""

import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase

from heads.tasks import TASKS
from pipeline.render.results.tables import LEAKED, by_corpus, title
from storage.spelling import one_line


def draw_curves(figure: FigureBase, results: pl.DataFrame) -> None:
    """A panel for each corpus, with a line for each set of rows that differ in `train_fraction` alone."""
    corpora = list(by_corpus(results))
    [panels] = figure.subplots(1, len(corpora), squeeze=False)
    for (corpus, task, part), axes in zip(corpora, panels, strict=True):
        metric = TASKS[task].main_metric(set(part["metric"]))
        _draw_panel(axes, part.filter(metric=metric))
        axes.set_title(f"Learning curve on {one_line(corpus)}", loc="left", fontweight="bold", parse_math=False)
        spread = ", mean ± s.d." if part["seed"].n_unique() > 1 else ""
        axes.set_ylabel(f"{title(metric)} F1 (%){spread}")


def _draw_panel(axes: Axes, scores: pl.DataFrame) -> None:
    lines = []
    names = []
    for (curve,), rows in scores.group_by("curve", maintain_order=True):
        percent = 100 * pl.col("f1")
        points = rows.group_by("train_fraction").agg(mean=percent.mean(), deviation=percent.std().fill_null(0))
        points = points.sort("train_fraction")
        lines.append(axes.errorbar(points["train_fraction"], points["mean"], yerr=points["deviation"], fmt="o-"))
        mark = LEAKED if rows["leaked"].max() else ""
        names.append(one_line(f"{mark} {curve}").strip())
    if any(names):
        for text in axes.legend(lines, names, frameon=False, fontsize="small").get_texts():
            text.set_parse_math(False)

    fractions = scores["train_fraction"].unique().sort().to_list()
    axes.set_xticks(fractions, [_tick(scores, fraction) for fraction in fractions])
    axes.set_xlim(left=0)
    axes.set_xlabel("share of the training data, and its documents")


def _tick(scores: pl.DataFrame, fraction: float) -> str:
    """The number of documents is given only where all the curves have the same."""
    counts = scores.filter(train_fraction=fraction)["train_documents"].unique()
    share = f"{100 * fraction:g}%"
    return f"{share}\n{counts[0]}" if len(counts) == 1 else share
