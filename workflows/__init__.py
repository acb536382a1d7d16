"""Whole jobs: extract, train, predict, score, ablate. Private: use `pipeline`."""
