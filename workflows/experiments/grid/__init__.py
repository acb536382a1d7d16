"""A grid: from its file to rows, from rows to cells, and from trained cells to results."""
