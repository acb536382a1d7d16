"""A picture of the main metric for every seed of every row, its differences from the baselines, and each relation.

Each corpus has a line of panels: the scores, then the differences and the relations if there are any. If
`train_fraction` is an axis, the learning curves stand above those.
"""

import io
import textwrap
import warnings

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase

from heads.tasks import TASKS
from pipeline.render.results.curves import draw_curves
from pipeline.render.results.tables import LEAKED, by_corpus, by_relation, mark_leaks, title
from storage.spelling import one_line

_COLOUR = "#1f5f99"
_GREY = "0.45"
_LABEL_CHARACTERS = 44

# Sizes in inches.
_ROW_HEIGHT = 0.4
_AXIS_HEIGHT = 1.0
_RELATION_NAMES_HEIGHT = 1.5
_CURVES_HEIGHT = 3.6
_ROW_NAMES_WIDTH = 4.0
_PANEL_WIDTH = 3.5
_RELATION_WIDTH = 0.45
_LARGEST = 150


def png(results: pl.DataFrame, differences: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        draw_figure(results, differences).savefig(buffer, format="png", dpi=130)
    return buffer.getvalue()


def draw_figure(results: pl.DataFrame, differences: pl.DataFrame) -> Figure:
    """Draws on a bare figure, so that no display is needed and the caller's pyplot is left alone."""
    results, differences = mark_leaks(results), mark_leaks(differences)
    corpora = list(by_corpus(results))
    relations = [by_relation(part) for _, _, part in corpora]
    most_labels = max(scores["label"].n_unique() for scores in relations)

    heights = []
    for (_, _, part), scores in zip(corpora, relations, strict=True):
        height = _AXIS_HEIGHT + _ROW_HEIGHT * part["row"].n_unique()
        heights.append(height if scores.is_empty() else height + _RELATION_NAMES_HEIGHT)
    widths = [_PANEL_WIDTH]
    if not differences.is_empty():
        widths.append(_PANEL_WIDTH)
    if most_labels:
        widths.append(max(_RELATION_WIDTH * most_labels, 2))
    curves_height = _CURVES_HEIGHT if results["curve"].is_not_null().any() else 0
    size = (min(_ROW_NAMES_WIDTH + sum(widths), _LARGEST), min(curves_height + sum(heights), _LARGEST))
    figure = Figure(figsize=size, layout="constrained")
    rows_part: FigureBase = figure
    if curves_height:
        curves_part, rows_part = figure.subfigures(2, squeeze=False, height_ratios=[curves_height, sum(heights)])[:, 0]
        draw_curves(curves_part, results)
    grid = rows_part.subplots(
        len(corpora), len(widths), squeeze=False, sharey="row", height_ratios=heights, width_ratios=widths
    )

    for (corpus, task, part), scores, panels in zip(corpora, relations, grid, strict=True):
        metric = TASKS[task].main_metric(set(part["metric"]))
        names = part["row"].unique(maintain_order=True).to_list()
        panels[0].set_title(one_line(corpus), loc="left", fontweight="bold", parse_math=False)
        if most_labels:
            _draw_relations(panels[-1], names, scores)
        _draw_scores(panels[0], names, part.filter(metric=metric), title(metric))
        if not differences.is_empty():
            _draw_differences(panels[1], names, differences.filter(corpus=corpus, metric=metric))
    for axes in figure.axes:
        axes.grid(axis="y", color="0.92")
        axes.set_axisbelow(True)
        axes.spines[["top", "right"]].set_visible(False)
    _write_caveats(figure, results)
    return figure


def _write_caveats(figure: Figure, results: pl.DataFrame) -> None:
    caveats = []
    if results["leaked"].max():
        caveats.append(f"{LEAKED}: the row's encoder or first model saw some of the scored documents.")
    if results["seed"].n_unique() == 1:
        caveats.append("One seed: training luck is not measured.")
    if caveats:
        figure.supxlabel(" ".join(caveats), fontsize="small")


def _draw_scores(axes: Axes, names: list[str], scores: pl.DataFrame, metric: str) -> None:
    for place, name in enumerate(names):
        f1 = 100 * scores.filter(row=name)["f1"].to_numpy()
        if len(f1):
            deviation = f1.std(ddof=1) if len(f1) > 1 else None
            axes.plot(f1, [place] * len(f1), "|", color=_GREY, markersize=11)
            axes.errorbar(f1.mean(), place, xerr=deviation, fmt="o", color=_COLOUR)
    axes.set_yticks(range(len(names)), map(_wrapped, names), parse_math=False)
    axes.set_ylim(len(names) - 0.5, -0.5)
    legend = ": seeds, and mean ± s.d." if scores["seed"].n_unique() > 1 else ""
    axes.set_xlabel(f"{metric} F1 (%){legend}")


def _draw_differences(axes: Axes, names: list[str], differences: pl.DataFrame) -> None:
    axes.set_visible(not differences.is_empty())
    axes.axvline(0, color=_GREY, linewidth=0.8)
    for name, difference, low, high in differences.select("row", "difference", "low", "high").rows():
        axes.plot(100 * difference, names.index(name), "o", color=_COLOUR)
        if low is not None:
            axes.hlines(names.index(name), 100 * low, 100 * high, color=_COLOUR)
    for name in differences["baseline"].unique():
        axes.annotate("baseline", (0, names.index(name)), (4, -3), textcoords="offset points", color=_GREY)
    axes.set_xlabel("difference from the baseline, 95% interval")


def _draw_relations(axes: Axes, names: list[str], scores: pl.DataFrame) -> None:
    labels = scores["label"].unique(maintain_order=True).to_list()
    axes.set_visible(bool(labels))
    means = np.full((len(names), max(len(labels), 1)), np.nan)  # [rows, labels]
    for name, label, f1 in scores.group_by("row", "label").agg(pl.mean("f1")).rows():
        x, y = labels.index(label), names.index(name)
        means[y, x] = f1
        axes.text(x, y, f"{100 * f1:.0f}", ha="center", va="center", color="white" if f1 > 0.6 else "black")
    axes.imshow(means, cmap="Blues", vmin=0, vmax=1, aspect="auto", zorder=1)
    axes.set_xticks(range(len(labels)), map(_wrapped, labels), parse_math=False, ha="right", rotation_mode="anchor")
    axes.tick_params("x", labelrotation=45, labelsize=8)
    axes.set_title("mean F1 (%) by relation", fontsize="medium")


def _wrapped(name: str) -> str:
    return textwrap.fill(one_line(name), _LABEL_CHARACTERS, max_lines=2)
