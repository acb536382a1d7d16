"""How the results of `extract` and `import` look."""

from typing import TYPE_CHECKING

from pipeline.render.terminal import messages
from storage.errors import plural

if TYPE_CHECKING:
    from storage.cache.identity import FeatureSet
    from workflows.extract.report import ExtractReport, FillReport, ItemCounts


def show_counts(report: "FillReport") -> None:
    _show_set("text", report.text, report.text_set, "documents imported")
    _show_set("visual", report.visual, report.visual_set, "segments imported")


def _show_set(modality: str, counts: "ItemCounts", features: "FeatureSet | None", what: str) -> None:
    line = f"{modality}: {counts.computed} {what}, {counts.cached} cached, {counts.failed} failed"
    if features:
        messages.result(f"{line} (set {features.digest}: {features.encoder.model}, {features.precision})")
    elif counts.failed:
        messages.result(line)


def show_extraction(report: "ExtractReport") -> None:
    _show_set("text", report.text, report.text_set, "documents computed")
    for features, counts in report.visual_sets.items():
        _show_set("visual", counts, features, "segments computed")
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
