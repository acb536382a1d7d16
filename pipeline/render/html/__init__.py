"""Documents as HTML: the report, and their display in a notebook."""
