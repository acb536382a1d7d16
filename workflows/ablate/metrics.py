"""What the metrics are called in tables and plots, and which of them lead."""

HEADLINES = {
    "recipes": ("links", "relations.overall", "relations_alone.overall", "mentions"),
    "coreference": ("conll", "muc", "bcub", "ceafe", "mentions", "markables"),
}
"""For each task, the metrics that are summarised and compared. The first is the main one."""

_TITLES = {
    "links": "resolution",
    "relations.overall": "relations",
    "relations_alone.overall": "relations alone",
    "markables": "mentions + non-referring",
    "conll": "CoNLL",
    "muc": "MUC",
    "bcub": "B-cubed",
    "ceafe": "CEAF-e",
    "ceafm": "CEAF-m",
    "lea": "LEA",
    "blanc": "BLANC",
}


def title(metric: str) -> str:
    return _TITLES.get(metric) or metric.replace("_", " ").replace(".", ": ")
