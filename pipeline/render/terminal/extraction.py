"""How the results of `extract` and `import` look."""

from typing import TYPE_CHECKING

from pipeline.render.terminal import messages

if TYPE_CHECKING:
    from workflows.extract.report import ExtractReport, FillReport

_FAILURES_SHOWN = 20


def show_counts(report: "FillReport", verb: str = "imported") -> None:
    for unit, counts, features in (
        ("text: {} documents", report.text, report.text_set),
        ("visual: {} segments", report.visual, report.visual_set),
    ):
        if features or counts.failed:
            made = f" (set {features.digest}: {features.encoder.model}, {features.precision})" if features else ""
            rest = f"{counts.cached} cached, {counts.failed} failed"
            messages.result(f"{unit.format(counts.computed)} {verb}, {rest}{made}")


def show_extraction(report: "ExtractReport") -> None:
    show_counts(report, "computed")
    if not report.workers:
        messages.result(f"time: {report.elapsed_s:.1f} s, with nothing to compute")
        return
    stages = ", ".join(f"{stage} {seconds:.1f} s" for stage, seconds in report.spent_s.items())
    messages.result(f"time: {report.elapsed_s:.1f} s, of which {report.start_s:.1f} s to start")
    messages.result(f"over {report.workers} worker{'s' * (report.workers > 1)}: {stages}")
    rates = {"words": report.words_per_s, "frames": report.frames_per_s}
    if any(rates.values()):
        messages.result("throughput: " + ", ".join(f"{rate:,.1f} {unit}/s" for unit, rate in rates.items() if rate))


def show_failures(report: "FillReport") -> None:
    from workflows.extract.report import describe_failures

    lines = describe_failures(report.failures)
    for line in lines[:_FAILURES_SHOWN]:
        messages.warning(line)
    more = f" --json lists them, with {len(lines) - _FAILURES_SHOWN} more." if len(lines) > _FAILURES_SHOWN else ""
    count = len(report.failures)
    messages.warning(f"{count} item{'s' * (count > 1)} failed. The rest is kept, and the next run tries again.{more}")
