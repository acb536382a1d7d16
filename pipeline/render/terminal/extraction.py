"""How the results of `extract` and `import` look."""

from typing import TYPE_CHECKING

from pipeline.render.terminal import messages
from storage.errors import plural

if TYPE_CHECKING:
    from storage.cache.identity import FeatureSet
    from workflows.extract.report import ExtractReport, FillReport, ItemCounts


def show_counts(report: "FillReport", verb: str = "imported") -> None:
    if report.text_set or report.text.failed:
        messages.result(f"text: {report.text.computed} documents {verb}, {_rest(report.text, report.text_set)}")
    if report.visual_set or report.visual.failed:
        messages.result(f"visual: {report.visual.computed} segments {verb}, {_rest(report.visual, report.visual_set)}")


def _rest(counts: "ItemCounts", features: "FeatureSet | None") -> str:
    line = f"{counts.cached} cached, {counts.failed} failed"
    if features:
        line += f" (set {features.digest}: {features.encoder.model}, {features.precision})"
    return line


def show_extraction(report: "ExtractReport") -> None:
    show_counts(report, "computed")
    if not report.workers:
        messages.result(f"time: {report.elapsed_s:.1f} s, with nothing to compute")
        return
    stages = ", ".join(f"{stage} {seconds:.1f} s" for stage, seconds in report.spent_s.items())
    messages.result(f"time: {report.elapsed_s:.1f} s, of which {report.start_s:.1f} s to start")
    messages.result(f"over {plural(report.workers, 'worker')}: {stages}")
    rates = {"words": report.words_per_s, "frames": report.frames_per_s}
    if any(rates.values()):
        messages.result("throughput: " + ", ".join(f"{rate:,.1f} {unit}/s" for unit, rate in rates.items() if rate))


def show_failures(report: "FillReport") -> None:
    from workflows.extract.report import describe_failures

    not_shown = messages.warn_of_some(describe_failures(report.failures))
    summary = f"{plural(len(report.failures), 'item')} failed. The rest is kept, and the next run tries again."
    if not_shown:
        summary += f" --json lists them, with {not_shown} more."
    messages.warning(summary)
