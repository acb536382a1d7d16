"""A breakdown of link scores as tables, in per cent."""

from collections.abc import Iterator

from heads.metrics.breakdown import Breakdown
from pipeline.render.terminal import messages

FACET_TITLES = {
    "relation": "relation",
    "anaphor": "anaphor kind",
    "antecedent": "antecedent kind",
    "distance": "distance",
    "antecedents": "gold antecedents",
    "speaker": "speaker",
}


def show_breakdown(breakdown: Breakdown) -> None:
    messages.result("")
    messages.result_table(("links by", "precision", "recall", "F1", "gold", "predicted"), _rows(breakdown))
    if breakdown.confusion:
        messages.result("")
        rows = ([truth, *map(str, counts.values())] for truth, counts in breakdown.confusion.items())
        messages.result_table(("gold \\ predicted", *breakdown.confusion), rows)
    else:
        messages.result("\nThese links add up to MUC without split antecedents.")


def _rows(breakdown: Breakdown) -> Iterator[list[str]]:
    for facet, classes in breakdown.facets.items():
        yield [FACET_TITLES[facet]]
        for name, counts in classes.items():
            if counts.gold or counts.predicted:
                ratios = (f"{100 * ratio:.2f}" for ratio in (counts.precision, counts.recall, counts.f1))
                yield [f"  {name}", *ratios, f"{counts.gold:.0f}", f"{counts.predicted:.0f}"]
