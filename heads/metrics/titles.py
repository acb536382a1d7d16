"""What the metrics are called in tables."""

_TITLES = {
    "relations_alone": "relations alone",
    "markables": "all markables",
    "conll": "CoNLL",
    "muc": "MUC",
    "bcub": "B-cubed",
    "ceafe": "CEAF-e",
    "ceafm": "CEAF-m",
    "lea": "LEA",
    "blanc": "BLANC",
}


def title(metric: str) -> str:
    """Of a path such as `relations.bridging`, the title of its first part."""
    kind = metric.partition(".")[0]
    return _TITLES.get(kind, kind)
