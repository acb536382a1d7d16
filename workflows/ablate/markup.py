"""Set result tables in Markdown and in LaTeX. Names come from the user's file, and must stay text in both."""

import re
from collections.abc import Iterable, Sequence

from workflows.ablate.tables import ResultTable

_MARKDOWN_SPECIAL = re.compile(r"[\\`*_\[\]<>|&~#$]")
_LIGATURE = re.compile(r"([-',])(?=\1)")
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # In braces, since after the end of a line these would be read as its options.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "±": r"$\pm$",
    }
)


def markdown(tables: Iterable[ResultTable]) -> str:
    return "\n".join(map(_markdown_table, tables))


def latex(tables: Iterable[ResultTable]) -> str:
    return "\n".join(["% Needs the packages adjustbox and booktabs.\n", *map(_latex_table, tables)])


def one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def _markdown_table(table: ResultTable) -> str:
    def escape(text: str) -> str:
        return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", one_line(text))

    def line(fields: Sequence[str]) -> str:
        return f"| {' | '.join(map(escape, fields))} |"

    rule = [":--" if index < table.text_columns else "--:" for index in range(len(table.header))]
    body = map(line, (table.header, rule, *table.lines))
    return "\n".join([f"## {escape(table.title)}", "", *body, "", escape(table.note), ""])


def _latex_table(table: ResultTable) -> str:
    def escape(text: str) -> str:
        return _LIGATURE.sub(r"\1{}", one_line(text).translate(_LATEX))

    def line(fields: Sequence[str]) -> str:
        return " & ".join(map(escape, fields)) + r" \\"

    alignment = ("l" * table.text_columns).ljust(len(table.header), "r")
    return "\n".join(
        [
            r"\begin{table}[htbp]",
            r"\centering",
            rf"\caption{{{escape(table.title)}. {escape(table.note)}}}",
            r"\begin{adjustbox}{max width=\linewidth}",
            rf"\begin{{tabular}}{{{alignment}}}",
            r"\toprule",
            line(table.header),
            r"\midrule",
            *map(line, table.lines),
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{adjustbox}",
            r"\end{table}",
            "",
        ]
    )
