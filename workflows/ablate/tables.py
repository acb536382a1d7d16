"""The result tables as plain text, which the terminal, Markdown and LaTeX each set in their own way."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from workflows.ablate.metrics import HEADLINES, title

_SPREAD = "Percent, as mean ± sample standard deviation over seeds."
_POLICY = {
    "recipes": "Relations counts a label only if its link was found too; relations alone scores the "
    "relation head by itself. Video counts the scored steps that had it.",
    "coreference": "Singletons and split antecedents are scored; non-referring markables only where a column says so.",
}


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
        for corpus, _, part in by_corpus(results.drop_nulls("metric"))
        for (name,), row in part.group_by("row", maintain_order=True)
    ]


def by_corpus(results: pl.DataFrame) -> Iterator[tuple[str, str, pl.DataFrame]]:
    """(corpus, task, lines), in the order of the grid."""
    for (corpus, task), part in results.group_by("corpus", "task", maintain_order=True):
        yield str(corpus), str(task), part


def _summary(corpus: str, task: str, results: pl.DataFrame) -> ResultTable:
    video = task == "recipes"
    lines = []
    for (name,), row in results.group_by("row", maintain_order=True):
        scored = row.drop_nulls("metric")
        done, seeds = scored["seed"].n_unique(), row["seed"].n_unique()
        figures = [_spread(scored.filter(pl.col("metric") == metric)["f1"]) for metric in HEADLINES[task]]
        epoch_s = f"{scored.select(pl.mean('epoch_s')).item():.2f}" if done else "-"
        given = "gold" if row["gold_mentions"][0] else "found"
        count = str(seeds) if done == seeds else f"{done} of {seeds}"
        lines.append((str(name), given, *figures, epoch_s, count, *[_coverage(scored) if done else "-"] * video))
    return ResultTable(
        title=f"F1 on {corpus}",
        header=("row", "spans", *map(title, HEADLINES[task]), "s/epoch", "seeds", *["video"] * video),
        lines=lines,
        note=f"{_SPREAD} {_POLICY[task]}",
        text_columns=2,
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
    trained = f"{line['train_steps_with_video']} of {line['train_steps']} training and dev steps"
    return f"{start}, with video for {_coverage(scored)} scored steps and {trained}."
