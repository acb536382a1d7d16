"""Set result tables in Markdown and in LaTeX. Names and labels come from the user, and must stay text in both."""

import re
from collections.abc import Callable, Iterable

from tabulate import LATEX_ESCAPE_RULES, tabulate

from pipeline.render.results.tables import ResultTable
from storage.spelling import one_line

_MARKDOWN_SPECIAL = re.compile(r"[\\`*_\[\]<>|&~#$]")
_LIGATURE = re.compile(r"([-',])(?=\1)")
# What tabulate leaves. After the end of a line, a bracket or a star would be read as its option.
_LATEX_SPECIAL = str.maketrans(
    {"[": "{[}", "]": "{]}", "*": "{*}", "|": r"\textbar{}", "`": r"\textasciigrave{}", "±": r"$\pm$"}
)


def markdown(tables: Iterable[ResultTable]) -> str:
    sections = []
    for table in tables:
        title = _escape_markdown(table.title)
        notes = _escape_markdown(" ".join(table.notes))
        sections.append(f"## {title}\n\n{_tabulate(table, 'pipe', _escape_markdown)}\n\n{notes}\n")
    return "\n".join(sections)


def latex(tables: Iterable[ResultTable]) -> str:
    lines = ["% Needs the packages adjustbox and booktabs.\n"]
    for table in tables:
        caption = one_line(" ".join([f"{table.title}.", *table.notes]))
        caption = _finish_latex(caption.translate(str.maketrans(LATEX_ESCAPE_RULES)))
        lines += [
            r"\begin{table}[htbp]",
            r"\centering",
            rf"\caption{{{caption}}}",
            r"\begin{adjustbox}{max width=\linewidth}",
            _finish_latex(_tabulate(table, "latex_booktabs", one_line)),
            r"\end{adjustbox}",
            r"\end{table}",
            "",
        ]
    return "\n".join(lines)


def _escape_markdown(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", one_line(text))


def _finish_latex(escaped: str) -> str:
    """Escape what tabulate's own rules do not, and keep `--` from becoming a dash."""
    return _LIGATURE.sub(r"\1{}", escaped.translate(_LATEX_SPECIAL))


def _tabulate(table: ResultTable, style: str, escape: Callable[[str], str]) -> str:
    header = [escape(name) for name in table.header]
    lines = [[escape(cell) for cell in line] for line in table.lines]
    alignment = ["left" if index < table.text_columns else "right" for index in range(len(header))]
    return tabulate(lines, header, style, colalign=alignment, disable_numparse=True)
