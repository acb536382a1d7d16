"""Set result tables in Markdown and in LaTeX. Names and labels come from the user, and must stay text in both."""

import re
from collections.abc import Callable, Iterable

from tabulate import LATEX_ESCAPE_RULES, tabulate

from storage.spelling import one_line
from workflows.ablate.tables import ResultTable

_MARKDOWN_SPECIAL = re.compile(r"[\\`*_\[\]<>|&~#$]")
_LIGATURE = re.compile(r"([-',])(?=\1)")
# What tabulate leaves. After the end of a line, a bracket or a star would be read as its option.
_LATEX = str.maketrans(
    {"[": "{[}", "]": "{]}", "*": "{*}", "|": r"\textbar{}", "`": r"\textasciigrave{}", "±": r"$\pm$"}
)


def markdown(tables: Iterable[ResultTable]) -> str:
    def escape(text: str) -> str:
        return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", one_line(text))

    return "\n".join(f"## {escape(x.title)}\n\n{_set(x, 'pipe', escape)}\n\n{escape(x.note)}\n" for x in tables)


def latex(tables: Iterable[ResultTable]) -> str:
    lines = ["% Needs the packages adjustbox and booktabs.\n"]
    for table in tables:
        caption = one_line(f"{table.title}. {table.note}").translate(str.maketrans(LATEX_ESCAPE_RULES))
        caption, body = (
            _LIGATURE.sub(r"\1{}", text.translate(_LATEX))
            for text in (caption, _set(table, "latex_booktabs", one_line))
        )
        lines += [r"\begin{table}[htbp]", r"\centering", rf"\caption{{{caption}}}"]
        lines += [r"\begin{adjustbox}{max width=\linewidth}", body, r"\end{adjustbox}", r"\end{table}", ""]
    return "\n".join(lines)


def _set(table: ResultTable, style: str, escape: Callable[[str], str]) -> str:
    header, *lines = (list(map(escape, line)) for line in (table.header, *table.lines))
    alignment = ["left" if index < table.text_columns else "right" for index in range(len(header))]
    return tabulate(lines, header, style, colalign=alignment, disable_numparse=True)
