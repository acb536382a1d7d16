"""The links of documents as a CSV table that a spreadsheet opens safely."""

import csv
import io
import re
from collections.abc import Iterator, Sequence

from pipeline.render.entities import Entities
from storage.document import Document, Link
from storage.spelling import Spelling, one_line
from workflows.flow.links import split_antecedent_mentions
from workflows.flow.references import References

_COLUMNS = (
    "document",
    "step",
    "anaphor",
    "relation",
    "antecedent_step",
    "antecedent",
    "refers_to",
    "includes",
    "probability",
)
_MEMBER = "split antecedent"
_NOT_TEXT = re.compile(r"\s*[-=+@＝＋－＠']|[\W\d]+\Z")
"""What a spreadsheet would take for a formula, a number or a date."""
_BYTE_ORDER_MARK = "\ufeff"


def links_table(documents: Sequence[Document]) -> str:
    file = io.StringIO()
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(_COLUMNS)
    for document in documents:
        for row in _rows(document):
            writer.writerow(map(_cell, row))
    table = file.getvalue()
    return table if table.isascii() else _BYTE_ORDER_MARK + table  # Excel takes a file for UTF-8 only after the mark.


def _rows(given: Document) -> Iterator[list[object]]:
    """A row for each link, in the order of the text, and then one for each member of a plural."""
    references = References(given)
    entities = None if given.links else Entities(given)
    document, steps = references.document, references.steps
    spelling = Spelling(document)

    def name(index: int) -> str:
        mention = document.mentions[index]
        return "(unspoken)" if mention.kind == "null" else spelling.mention(mention)

    def number(index: int) -> int | None:
        return document.step_numbers.get(document.sentence_index(document.mentions[index].start))

    def refers_to(link: Link) -> list[str]:
        if entities is None:
            return references.names(references.behind(link))
        if link.relation == _MEMBER:
            return entities.called(link.antecedent)
        return entities.names(link.anaphor)

    def row(link: Link, included: Sequence[Link]) -> list[object]:
        return [
            document.id,
            number(link.anaphor),
            name(link.anaphor),
            link.relation,
            number(link.antecedent),
            name(link.antecedent),
            ", ".join(refers_to(link)),
            ", ".join(name(part.antecedent) for part in included),
            link.probability,
        ]

    shown = references.credible_links()
    for link in sorted(shown, key=lambda link: (steps[link.anaphor], link.anaphor, link.antecedent)):
        yield row(link, shown[link])
    for plural, member in split_antecedent_mentions(document):
        yield row(Link(plural, member, _MEMBER), ())


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = one_line(value)
    return f"'{text}" if _NOT_TEXT.match(text) else text
