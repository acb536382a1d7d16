"""The result tables as plain text, which the terminal, Markdown and LaTeX each set in their own way.

They are made from the frames of an `AblationReport`. Every figure that is not held out is marked here.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from heads.metrics.catalogue import label_of
from heads.metrics.catalogue import title as metric_title
from heads.metrics.flow import FLOW_METRICS
from heads.metrics.steps import KEY_STEPS
from heads.tasks import TASKS

LEAKED = "(leaked)"

_LABELS_IN_A_TABLE = 4  # so that it fits a page and a terminal
_ONLY_WHERE_LABELLED = {*FLOW_METRICS, KEY_STEPS}
_AS_IN_THE_PAPERS = {"links": "resolution", "markables": "mentions + non-referring"}


@dataclass(frozen=True, kw_only=True)
class ResultTable:
    """The first `text_columns` hold names, and the others figures. `notes` are sentences on how to read them."""

    title: str
    header: Sequence[str]
    lines: Sequence[Sequence[str]]
    notes: Sequence[str]
    text_columns: int = 1


def summary_tables(results: pl.DataFrame, differences: pl.DataFrame) -> list[ResultTable]:
    """The summary and the differences for each corpus, and then each one's F1 by relation."""
    if results.is_empty():
        return []
    results, differences = mark_leaks(results), mark_leaks(differences)
    tables = []
    for corpus, task, part in by_corpus(results):
        tables.append(_summary(corpus, task, part))
        compared = differences.filter(corpus=corpus, task=task)
        if not compared.is_empty():
            tables.append(_differences(corpus, compared, _caveats(part)))
    for corpus, _, part in by_corpus(results):
        scores = by_relation(part)
        labels = scores["label"].unique(maintain_order=True).to_list()
        for start in range(0, len(labels), _LABELS_IN_A_TABLE):
            tables.append(_relations(corpus, scores, labels[start : start + _LABELS_IN_A_TABLE]))
    return tables


def full_tables(results: pl.DataFrame) -> list[ResultTable]:
    """Every metric, in a table for each row, so that a table always fits a page."""
    tables = []
    for corpus, _, part in by_corpus(_counted(mark_leaks(results))):
        for name, row in _by_row(part):
            lines = []
            for (metric,), scores in row.group_by("metric", maintain_order=True):
                figures = [_mean_and_spread(scores[column]) for column in ("precision", "recall", "f1")]
                lines.append((title(str(metric)), *figures))
            header = ("metric", "precision", "recall", "F1")
            notes = [_seeds_note(row), _basis(row), *_caveats(row)]
            tables.append(ResultTable(title=f"{corpus}: {name}", header=header, lines=lines, notes=notes))
    return tables


def mark_leaks(frame: pl.DataFrame) -> pl.DataFrame:
    """Put a mark before the name of each row, and each baseline, that saw some of the scored documents before."""
    for names, count in (("row", "leaked"), ("baseline", "baseline_leaked")):
        if count in frame.columns:
            marked = pl.when(pl.col(count) > 0).then(pl.lit(f"{LEAKED} ") + pl.col(names)).otherwise(pl.col(names))
            frame = frame.with_columns(marked.alias(names))
    return frame


def by_corpus(results: pl.DataFrame) -> Iterator[tuple[str, str, pl.DataFrame]]:
    """(corpus, task, lines), in the order of the grid."""
    for (corpus, task), part in results.group_by("corpus", "task", maintain_order=True):
        yield str(corpus), str(task), part


def by_relation(results: pl.DataFrame) -> pl.DataFrame:
    """The lines that score one label, which a column `label` names."""
    scores = _counted(results).filter(pl.col("metric").str.starts_with("relations."))
    labels = pl.Series([label_of(metric) for metric in scores["metric"]], dtype=pl.String)
    return scores.with_columns(label=labels).drop_nulls("label")


def title(metric: str) -> str:
    name = _AS_IN_THE_PAPERS.get(metric) or metric_title(metric)
    label = label_of(metric)
    return f"{name}: {label}" if label else name


def _by_row(results: pl.DataFrame) -> Iterator[tuple[str, pl.DataFrame]]:
    for (name,), row in results.group_by("row", maintain_order=True):
        yield str(name), row


def _counted(results: pl.DataFrame) -> pl.DataFrame:
    """Without failed cells, and without the labels that a corpus lacks and no seed of a row predicts."""
    cases = (pl.col("gold") + pl.col("predicted")).max().over("corpus", "row", "metric")
    return results.drop_nulls("metric").filter(cases.fill_null(1) > 0)


def _summary(corpus: str, task_name: str, results: pl.DataFrame) -> ResultTable:
    task = TASKS[task_name]
    channels = results["channel"].drop_nulls().unique(maintain_order=True).to_list()
    shows_video = task.uses_video and bool(channels or results["timed_steps"].max())
    metrics = [metric for metric in task.headlines if metric not in _ONLY_WHERE_LABELLED or metric in results["metric"]]
    lines = []
    for name, row in _by_row(results):
        scored = row.drop_nulls("metric")
        finished, seeds = scored["seed"].n_unique(), row["seed"].n_unique()
        line = [name, "gold" if row["gold_mentions"][0] else "found"]
        line += [_mean_and_spread(scored.filter(metric=metric)["f1"]) for metric in metrics]
        line.append(f"{scored.select(pl.mean('epoch_s')).item():.2f}" if finished else "-")
        line.append(str(seeds) if finished == seeds else f"{finished} of {seeds}")
        if shows_video:
            line.append(_channel_cell(scored, is_named=len(channels) > 1) if finished else "-")
        lines.append(line)

    header = ["row", "spans", *map(title, metrics), "s/epoch", "seeds"]
    notes = [_seeds_note(results), task.policy]
    if shows_video:
        header.append(" / ".join(channels) or "video")
        notes.append("The last column counts the scored steps that had a vector.")
        if (results["channel_kept"] < 1).any():
            notes.append("A model keeps its second channel only if dev gains by it, and otherwise reads text alone.")
    notes += _caveats(results)
    left_out = results.select(pl.max("left_out")).item()
    if left_out:
        notes.append(f"Up to {left_out} documents were left out of training, since they are test or dev data too.")
    return ResultTable(title=f"F1 on {corpus}", header=header, lines=lines, notes=notes, text_columns=2)


def _relations(corpus: str, scores: pl.DataFrame, labels: Sequence[str]) -> ResultTable:
    lines = []
    for name, row in _by_row(scores):
        lines.append((name, *(_mean_and_spread(row.filter(label=label)["f1"]) for label in labels)))
    notes = ["By relation, a link counts if its ends and its label are right.", *_caveats(scores)]
    return ResultTable(title=f"F1 by relation on {corpus}", header=("row", *labels), lines=lines, notes=notes)


def _differences(corpus: str, differences: pl.DataFrame, caveats: Sequence[str]) -> ResultTable:
    lines = []
    for (name, baseline), pair in differences.group_by("row", "baseline", maintain_order=True):
        names = (str(name), str(baseline))
        for metric, difference, low, high in pair.select("metric", "difference", "low", "high").rows():
            interval = "-" if low is None else f"{100 * low:+.1f} to {100 * high:+.1f}"
            lines.append((*names, title(metric), f"{100 * difference:+.1f}", interval))
            names = ("", "")  # Only the first line of a pair names it.

    has_one_seed = differences["seeds"] == 1
    if has_one_seed.all():
        notes = ["Intervals come from a paired bootstrap over videos or documents alone, and leave out training luck."]
    else:
        notes = ["Intervals come from a paired bootstrap over seeds and over videos or documents."]
        if has_one_seed.any():
            notes.append("Where only one seed of a pair finished, training luck is not measured.")
    return ResultTable(
        title=f"Differences on {corpus}",
        header=("row", "baseline", "metric", "F1 points", "95% interval"),
        lines=lines,
        notes=[*notes, *caveats],
        text_columns=3,
    )


def _mean_and_spread(fractions: pl.Series) -> str:
    percents = 100 * fractions.drop_nulls().to_numpy()
    if len(percents) == 0:
        return "-"
    if len(percents) == 1:
        return f"{percents[0]:.1f}"
    return f"{percents.mean():.1f} ± {percents.std(ddof=1):.1f}"


def _coverage(scored: pl.DataFrame) -> str:
    covered, steps = scored.select("steps_with_video", "steps").row(0)
    return f"{covered} of {steps}"


def _channel_cell(scored: pl.DataFrame, *, is_named: bool) -> str:
    line = scored.row(0, named=True)
    if line["channel"] is None:
        return "none"
    name = f"{line['channel']}: " if is_named else ""
    shuffled = ", shuffled" if line["control"] == "shuffled" else ""
    kept_share = scored.unique("seed").select(pl.mean("channel_kept")).item()
    kept = f", kept by {kept_share:.0%}" if kept_share < 1 else ""
    return f"{name}{_coverage(scored)}{shuffled}{kept}"


def _seeds_note(results: pl.DataFrame) -> str:
    if results["seed"].n_unique() == 1:
        return "Percent, from one seed, so training luck is not measured."
    return "Percent, as mean ± sample standard deviation over seeds."


def _basis(scored: pl.DataFrame) -> str:
    """What a row's predictions were made from."""
    line = scored.row(0, named=True)
    start = "From gold mentions" if line["gold_mentions"] else "From raw words"
    if line["steps_with_video"] is None:
        return f"{start}, on text alone."
    shuffled = "shuffled " if line["control"] == "shuffled" else ""
    video = f"{shuffled}{line['channel']} for {_coverage(scored)} scored steps"
    if line["train_steps"]:
        video += f" and {line['train_steps_with_video']} of {line['train_steps']} training and dev steps"
    return f"{start}, with {video}."


def _caveats(results: pl.DataFrame) -> list[str]:
    """Why the figures of one corpus are not held-out figures, if they are not."""
    caveats = []
    corpus = results["corpus"][0]
    leaked = results.select(pl.max("leaked")).item()
    if leaked:
        caveats.append(
            f"A row marked {LEAKED} is not held out: its encoder saw up to {leaked} of the documents of {corpus} "
            "when it was fine-tuned, or the model that it started from did."
        )
    if results["on_dev"].any():
        caveats.append("Epochs and thresholds were chosen on the dev data, so its figures are optimistic.")
    return caveats
