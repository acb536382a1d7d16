"""The results of a grid, as tables in Markdown and LaTeX, and as a plot."""
