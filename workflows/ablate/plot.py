"""A picture of the main metric for every seed of every row, its differences from the baselines, and each relation."""

import textwrap
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from heads.tasks import TASKS
from storage.atomic import atomic_file
from storage.spelling import one_line
from workflows.ablate.tables import by_corpus, by_relation, title

_COLOUR = "#1f5f99"
_ROW_INCHES, _PANEL_INCHES, _MOST_INCHES = 0.4, 1.0, 150
_RELATION_INCHES, _HEADER_INCHES = 0.45, 1.5
_LABEL_CHARACTERS = 44


def write_plot(results: pl.DataFrame, differences: pl.DataFrame, path: Path) -> None:
    """Draws on a bare figure, so that no display is needed and the caller's pyplot is left alone."""
    panels = [(corpus, task, part, by_relation(part)) for corpus, task, part in by_corpus(results)]
    heights = [
        _PANEL_INCHES + _ROW_INCHES * part["row"].n_unique() + _HEADER_INCHES * (not relations.is_empty())
        for _, _, part, relations in panels
    ]
    widths = [3.5] if differences.is_empty() else [3.5, 3.5]
    if labels := max(relations["label"].n_unique() for *_, relations in panels):
        widths.append(max(_RELATION_INCHES * labels, 2))
    figure = Figure(figsize=(min(4 + sum(widths), _MOST_INCHES), min(sum(heights), _MOST_INCHES)), layout="constrained")
    grid = figure.subplots(
        len(panels), len(widths), squeeze=False, sharey="row", height_ratios=heights, width_ratios=widths
    )
    for (corpus, task, part, relations), axes in zip(panels, grid, strict=True):
        metric, names = TASKS[task].headlines[0], part["row"].unique(maintain_order=True).to_list()
        main = (pl.col("corpus") == corpus) & (pl.col("metric") == metric)
        axes[0].set_title(one_line(corpus), loc="left", fontweight="bold", parse_math=False)
        if labels:
            _draw_relations(axes[-1], names, relations)
        _draw_scores(axes[0], names, part.filter(main), title(metric))
        if not differences.is_empty():
            _draw_differences(axes[1], names, differences.filter(main))
    for axes in figure.axes:
        axes.grid(axis="y", color="0.92")
        axes.set_axisbelow(True)
        axes.spines[["top", "right"]].set_visible(False)
    with atomic_file(path) as temporary, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(temporary, format="png", dpi=130)


def _draw_scores(axes: Axes, names: list[str], scores: pl.DataFrame, metric: str) -> None:
    for place, name in enumerate(names):
        f1 = 100 * scores.filter(pl.col("row") == name)["f1"].to_numpy()
        if len(f1):
            axes.plot(f1, [place] * len(f1), "|", color="0.45", markersize=11)
            axes.errorbar(f1.mean(), place, xerr=f1.std(ddof=1) if len(f1) > 1 else None, fmt="o", color=_COLOUR)
    axes.set_yticks(range(len(names)), map(_wrapped, names), parse_math=False)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.set_xlabel(f"{metric} F1 (%): seeds, and mean ± s.d.")


def _draw_differences(axes: Axes, names: list[str], differences: pl.DataFrame) -> None:
    axes.set_visible(not differences.is_empty())
    axes.axvline(0, color="0.45", linewidth=0.8)
    for name, difference, low, high in differences.select("row", "difference", "low", "high").rows():
        axes.plot(100 * difference, names.index(name), "o", color=_COLOUR)
        if low is not None:
            axes.hlines(names.index(name), 100 * low, 100 * high, color=_COLOUR)
    for name in differences["baseline"].unique():
        axes.annotate("baseline", (0, names.index(name)), (4, -3), textcoords="offset points", color="0.45")
    axes.set_xlabel("difference from the baseline, 95% interval")


def _draw_relations(axes: Axes, names: list[str], scores: pl.DataFrame) -> None:
    labels = scores["label"].unique(maintain_order=True).to_list()
    axes.set_visible(bool(labels))
    means = np.full((len(names), max(len(labels), 1)), np.nan)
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
