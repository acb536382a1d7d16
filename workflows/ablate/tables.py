"""The result tables as plain text, which the terminal, Markdown and LaTeX each set in their own way."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from heads.metrics import titles
from heads.metrics.labels import label_of
from heads.tasks import TASKS

_LABELS = 4  # in one table, so that it fits a page and a terminal
_SPREAD = "Percent, as mean ± sample standard deviation over seeds."
_AS_IN_THE_PAPERS = {"links": "resolution", "markables": "mentions + non-referring"}


@dataclass(frozen=True, kw_only=True)
class ResultTable:
    """The first `text_columns` hold names, and the others figures."""

    title: str
    header: Sequence[str]
    lines: Sequence[Sequence[str]]
    note: str
    text_columns: int = 1


def summary_tables(results: pl.DataFrame, differences: pl.DataFrame) -> list[ResultTable]:
    tables = []
    for corpus, task, part in by_corpus(results):
        tables.append(_summary(corpus, task, part))
        compared = differences.filter(pl.col("corpus") == corpus, pl.col("task") == task)
        if not compared.is_empty():
            tables.append(_differences(corpus, compared))
    for corpus, _, part in by_corpus(results):
        scores = by_relation(part)
        labels = scores["label"].unique(maintain_order=True).to_list()
        tables += (_relations(corpus, scores, labels[at : at + _LABELS]) for at in range(0, len(labels), _LABELS))
    return tables


def full_tables(results: pl.DataFrame) -> list[ResultTable]:
    """One for each row, so that a table always fits a page."""
    return [
        ResultTable(
            title=f"{corpus}: {name}",
            header=("metric", "precision", "recall", "F1"),
            lines=[
                (title(str(metric)), *(_spread(scores[column]) for column in ("precision", "recall", "f1")))
                for (metric,), scores in row.group_by("metric", maintain_order=True)
            ],
            note=f"{_SPREAD} {_basis(row)}",
        )
        for corpus, _, part in by_corpus(_counted(results))
        for (name,), row in part.group_by("row", maintain_order=True)
    ]


def by_corpus(results: pl.DataFrame) -> Iterator[tuple[str, str, pl.DataFrame]]:
    """(corpus, task, lines), in the order of the grid."""
    for (corpus, task), part in results.group_by("corpus", "task", maintain_order=True):
        yield str(corpus), str(task), part


def by_relation(results: pl.DataFrame) -> pl.DataFrame:
    """The lines that score one label, which a column `label` names."""
    scores = _counted(results).filter(pl.col("metric").str.starts_with("relations."))
    return scores.with_columns(label=pl.Series(map(label_of, scores["metric"]), dtype=pl.String)).drop_nulls("label")


def title(metric: str) -> str:
    name, label = _AS_IN_THE_PAPERS.get(metric) or titles.title(metric), label_of(metric)
    return f"{name}: {label}" if label else name


def _counted(results: pl.DataFrame) -> pl.DataFrame:
    """Without failed cells, and without the labels that a corpus lacks and no seed of a row predicts."""
    cases = (pl.col("gold") + pl.col("predicted")).max().over("corpus", "row", "metric")
    return results.drop_nulls("metric").filter(cases.fill_null(1) > 0)


def _summary(corpus: str, task: str, results: pl.DataFrame) -> ResultTable:
    headlines, video = TASKS[task].headlines, TASKS[task].uses_video and bool(results["timed_steps"].max())
    lines = []
    for (name,), row in results.group_by("row", maintain_order=True):
        scored = row.drop_nulls("metric")
        done, seeds = scored["seed"].n_unique(), row["seed"].n_unique()
        figures = [_spread(scored.filter(pl.col("metric") == metric)["f1"]) for metric in headlines]
        epoch_s = f"{scored.select(pl.mean('epoch_s')).item():.2f}" if done else "-"
        given = "gold" if row["gold_mentions"][0] else "found"
        count = str(seeds) if done == seeds else f"{done} of {seeds}"
        lines.append((str(name), given, *figures, epoch_s, count, *[_coverage(scored) if done else "-"] * video))
    return ResultTable(
        title=f"F1 on {corpus}",
        header=("row", "spans", *map(title, headlines), "s/epoch", "seeds", *["video"] * video),
        lines=lines,
        note=f"{_SPREAD} {TASKS[task].policy}" + " Video counts the scored steps that had it." * video,
        text_columns=2,
    )


def _relations(corpus: str, scores: pl.DataFrame, labels: Sequence[str]) -> ResultTable:
    return ResultTable(
        title=f"F1 by relation on {corpus}",
        header=("row", *labels),
        lines=[
            (str(name), *(_spread(row.filter(label=label)["f1"]) for label in labels))
            for (name,), row in scores.group_by("row", maintain_order=True)
        ],
        note="By relation, a link counts if its ends and its label are right.",
    )


def _differences(corpus: str, differences: pl.DataFrame) -> ResultTable:
    lines = []
    for pair, row in differences.group_by("row", "baseline", maintain_order=True):
        for index, line in enumerate(row.iter_rows(named=True)):
            names = ("", "") if index else map(str, pair)
            interval = "-" if line["low"] is None else f"{100 * line['low']:+.1f} to {100 * line['high']:+.1f}"
            lines.append((*names, title(line["metric"]), f"{100 * line['difference']:+.1f}", interval))
    return ResultTable(
        title=f"Differences on {corpus}",
        header=("row", "baseline", "metric", "F1 points", "95% interval"),
        lines=lines,
        note="Intervals come from a paired bootstrap over seeds and over videos or documents.",
        text_columns=3,
    )


def _spread(fractions: pl.Series) -> str:
    percents = 100 * fractions.drop_nulls().to_numpy()
    if len(percents) < 2:
        return f"{percents[0]:.1f}" if len(percents) else "-"
    return f"{percents.mean():.1f} ± {percents.std(ddof=1):.1f}"


def _coverage(scored: pl.DataFrame) -> str:
    covered, steps = scored.select("steps_with_video", "steps").row(0)
    return "none" if covered is None else f"{covered} of {steps}"


def _basis(scored: pl.DataFrame) -> str:
    line = scored.row(0, named=True)
    start = "From gold mentions" if line["gold_mentions"] else "From raw words"
    if line["steps_with_video"] is None:
        return f"{start}, on text alone."
    trained = f" and {line['train_steps_with_video']} of {line['train_steps']} training and dev steps"
    return f"{start}, with video for {_coverage(scored)} scored steps{trained if line['train_steps'] else ''}."
