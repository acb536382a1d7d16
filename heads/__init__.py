"""Span, pair and relation heads, their training and their metrics. Private: use `pipeline`."""
