"""What `ablate` and `run` say about a grid."""

from pipeline.render.results.tables import summary_tables
from pipeline.render.terminal import messages
from workflows.experiments.grid.report import AblationReport
from workflows.experiments.run import RunReport
from workflows.extract.report import describe_failures

_FAILURES_SHOWN = 20


def show_ablation(report: AblationReport) -> None:
    tables = summary_tables(report.results, report.differences)
    for table in tables:
        messages.result(table.title)
        messages.result_table(table.header, table.lines, text_columns=table.text_columns)
        messages.result("")
    for note in dict.fromkeys(note for table in tables for note in table.notes):
        messages.result(note)
    failed = f", {len(report.failures)} failed" if report.failures else ""
    files = "models, tables and plot" if tables else "models"
    messages.result(
        f"Cells: {report.trained} trained, {report.reused} reused{failed}. The {files} are in {report.out}."
    )


def show_failed_cells(report: AblationReport) -> None:
    """A line for each row and reason."""
    seeds: dict[tuple[str, str], list[str]] = {}
    for failure in report.failures:
        fold = "" if failure.fold is None else f" (fold {failure.fold})"
        seeds.setdefault((failure.row, failure.reason), []).append(f"{failure.seed}{fold}")
    for (row, reason), failed in seeds.items():
        noun = "seeds" if len(failed) > 1 else "seed"
        messages.warning(f"Row '{row}' failed with {noun} {', '.join(failed)}: {reason}")


def show_run(report: RunReport) -> None:
    for tuned in report.finetunes:
        loss = f"held-out loss {tuned.before['loss']:.3f} before, {tuned.after['loss']:.3f} after"
        messages.result(f"Encoder: {'reused' if tuned.reused else 'fine-tuned'} in {tuned.out}; {loss}.")
    extracted = report.extract
    if extracted:
        for items, counts in (("Documents", extracted.text), ("Video segments", extracted.visual)):
            if counts.computed or counts.cached or counts.failed:
                messages.result(f"{items}: {counts.computed} computed, {counts.cached} cached, {counts.failed} failed.")
    if report.ablation:
        show_ablation(report.ablation)
    if not (report.finetunes or extracted or report.ablation):
        messages.result("Nothing to do: the workflow has no fine-tuning.")


def show_failures(report: RunReport) -> None:
    lines = describe_failures(report.extract.failures) if report.extract else []
    for line in lines[:_FAILURES_SHOWN]:
        messages.warning(line)
    if lines:
        messages.warning(f"Extraction failed for {len(lines)} videos or documents, and is tried again by the next run.")
    if report.ablation:
        show_failed_cells(report.ablation)
