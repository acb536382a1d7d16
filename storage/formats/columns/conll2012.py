"""CoNLL-2012: the word is column 4, the speaker column 10, and the last column has `(7`, `7)` and `(7)`.

OntoGUM has the word in column 2 of 3, no `|` between brackets, and entities such as `person-7`.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from storage.document import ENTITY_TYPE, Document, Sentence
from storage.formats import provenance
from storage.formats.columns import brackets
from storage.formats.columns.blocks import single_spaced
from storage.formats.columns.carried import one_cell, one_line, own_names, strings
from storage.formats.columns.markup import Markable, Markup
from storage.formats.reader import Reader
from storage.formats.textfile import TextFile
from storage.formats.writer import FileWriter

_WORD, _SPEAKER = 3, 9
_BEGIN = re.compile(r"^[^\S\n]*#\s*begin\s+document\b(.*)", re.I | re.M)
_END = re.compile(r"#\s*end\s+document", re.I)
_ENTITY = r"(?:[A-Za-z][A-Za-z_]{0,30}-)?\d+"
_BRACKET = re.compile(rf"\((?P<opens>{_ENTITY})(?P<single>\))?|(?P<closes>{_ENTITY})\)|[^|]")

_Line = tuple[int, str]


@dataclass
class _Part:
    """The lines from `#begin document` to `#end document`, and the comment on provenance above them."""

    first_line: int
    name: str
    provenance: _Line | None
    lines: list[_Line] = field(default_factory=list)


class Conll2012Reader(Reader):
    name = "conll2012"
    extensions = (".conll",)

    def recognises(self, start: str) -> bool:
        first = next((line for line in start.split("\n") if line.strip()), "")
        return first.lstrip().startswith("#") and bool(_BEGIN.search(start))

    def read(self, file: TextFile) -> Iterator[Document]:
        for part in _parts(file):
            words = sum(bool(line.strip()) for _, line in part.lines)
            if not words:
                file.fault(part.first_line, f"the document '{part.name}' has no words, and is left out")
                continue
            file.require_short(part.name, words)
            document = _document(file, part.name, part.lines)
            if not document.mentions:
                _report_misplaced_brackets(file, part.lines)
            yield provenance.with_comment(document, file, *part.provenance) if part.provenance else document


def _parts(file: TextFile) -> Iterator[_Part]:
    part: _Part | None = None
    comment: _Line | None = None
    for number, line in single_spaced(file):
        begin = _BEGIN.match(line)
        if part and (begin or _END.match(line.strip())):
            if begin:
                file.fault(number, "a document begins before the last one has ended")
            yield part
            part = None
        if begin:
            part = _Part(number, begin[1].strip() or file.stem, comment)
            comment = None
        elif line.lstrip().startswith("#"):
            if provenance.is_comment(line):
                comment = number, line
        elif part:
            part.lines.append((number, line))
        elif line.strip():
            raise file.error(number, "the row is outside any document. Put '#begin document NAME' above it.")
    if part:
        file.fault(part.first_line, "the document has no '#end document', so the file may be cut short")
        yield part


def _report_misplaced_brackets(file: TextFile, lines: Sequence[_Line]) -> None:
    """For a document without mentions, which may have them in another column than the last."""
    for number, line in lines:
        for column, cell in enumerate(_cells(line)[_WORD + 1 : -1], _WORD + 2):
            if re.fullmatch(rf"(?:\|?\({_ENTITY}\)?)+", cell):
                file.fault(number, f"column {column} holds '{cell[:40]}', but mentions are read from the last column")
                return


def _document(file: TextFile, name: str, lines: Sequence[_Line]) -> Document:
    widest = max(len(_cells(line)) for _, line in lines if line.strip())
    column = _WORD if widest > _WORD else _narrow_word_column([_cells(line) for _, line in lines if line.strip()])
    words: list[str] = []
    sentences, markup = [], Markup(file)
    for is_blank, group in groupby(lines, key=lambda line: not line[1].strip()):
        if is_blank:
            continue
        start, rows = len(words), []
        for number, line in group:
            cells = _cells(line)
            if column is not None and len(cells) <= column:
                raise file.error(
                    number, f"the row is too short to have a word, which is column {column + 1}. Correct it."
                )
            if len(cells) - 1 != column and _ends_with_coreference(line, cells, widest):
                _add_brackets(file, number, cells.pop(), len(words), markup)
            words.append("_" if column is None else cells[column])
            rows.append(cells)
            if len(cells) != len(rows[0]):
                file.fault(number, "the row has other columns than its sentence's first, so a bracket may be missed")
        meta = {"rows": ["\t".join(cells) for cells in rows]}
        sentences.append(Sentence(start, len(words), speaker=_speaker(rows), meta=meta))
    return markup.annotate(Document(name, tuple(words), tuple(sentences), meta={"format": Conll2012Reader.name}))


def _cells(line: str) -> list[str]:
    """Only among OntoGUM's three columns may a word hold a space."""
    return re.split(r"\t" if re.fullmatch(r"\d+\t[^\t]+\t\S+", line.strip()) else r"[ \t]+", line.strip())


def _narrow_word_column(rows: Sequence[Sequence[str]]) -> int | None:
    """Before the brackets may stand a name, a word's number and the word. The scorer's files have no word."""
    for column in (1, 0):
        cells = [row[column] for row in rows if len(row) > column]
        is_bare = all(re.fullmatch(rf"[-_\d]+|(?:\|?(?:\({_ENTITY}\)?|{_ENTITY}\)))++", cell) for cell in cells)
        if not is_bare and (len(set(cells)) > 1 or (column and len(cells) == 1)):
            return column
    return None


def _ends_with_coreference(line: str, cells: Sequence[str], widest: int) -> bool:
    """LitBank leaves the column empty for a word with no bracket, and a file to be predicted may lack it."""
    if len(cells) == 1:
        return False
    if cells[-1] == "_":
        return len(cells) == widest and not line.rstrip(" ").endswith("\t")
    return cells[-1] == "-" or bool(re.search(rf"\({_ENTITY}|\d\)", cells[-1]))


def _add_brackets(file: TextFile, line: int, cell: str, word: int, markup: Markup) -> None:
    for bracket in _BRACKET.finditer("" if cell in "-_" else cell):
        if entity := bracket["opens"]:
            kind, _, number = entity.rpartition("-")
            meta = {"entity": number, ENTITY_TYPE: kind} if kind else {"entity": number}
            markup.open(Markable(line, number, meta=meta), word, label=entity)
        if bracket["single"] or bracket["closes"]:
            markup.close(line, word + 1, label=entity or bracket["closes"])
        elif not entity:
            file.fault(line, f"'{cell[:40]}' is not made of brackets like (7, 7) and (7); the rest is ignored")
            return


def _speaker(rows: Sequence[Sequence[str]]) -> str | None:
    return rows[0][_SPEAKER] if len(rows[0]) > _SPEAKER and rows[0][_SPEAKER] not in ("-", "_") else None


class Conll2012Writer(FileWriter):
    name = "conll2012"
    extensions = (".conll",)
    holds = ("clusters", "speakers", "provenance")

    def render(self, documents: Sequence[Document], lost: Counter[str]) -> str:
        return "".join(f"{line}\n" for document in documents for line in _lines(document, lost))


def _lines(document: Document, lost: Counter[str]) -> Iterator[str]:
    entities = {
        index: entity
        for index, entity in brackets.entity_numbers(document).items()
        if document.mentions[index].referring and not document.mentions[index].parts
    }
    names = own_names(document, Conll2012Reader.name, entities, r"[0-9]+") or {
        entity: str(entity) for entity in entities.values()
    }
    labels = {index: names[entity] for index, entity in entities.items()}
    # The reference scorer reads a row's opening brackets first, so mentions of one entity may not even touch.
    cells = brackets.cells(document, brackets.nestable(document, labels, lost, label=labels.get, may_touch=False))
    speakers = {each.speaker for each in document.sentences if each.speaker}
    lost["spaces in words, which become _"] += sum(word != one_cell(word) for word in document.words)
    lost["spaces in speakers, which become _"] += sum(name != one_cell(name) for name in speakers)
    # The reference scorer would count a comment inside a document as a word.
    yield from provenance.comment_lines(provenance.record_of(document))
    yield f"#begin document {one_line(document.id)}"
    for sentence in document.sentences:
        for word, row in enumerate(_rows(document, sentence), sentence.start):
            marks = [f"({labels[each.mention]}" for each in cells[word].opening]
            marks += [f"({labels[each.mention]})" for each in cells[word].single]
            marks += [f"{labels[each.mention]})" for each in cells[word].closing]
            yield "\t".join([*row, "|".join(marks) or "-"])
        yield ""
    yield "#end document"


def _rows(document: Document, sentence: Sentence) -> list[list[str]]:
    """The carried columns while they still say what the document does, or else bare ones."""
    words = list(map(one_cell, document.words[sentence.start : sentence.end]))
    rows = [
        row.split("\t") for row in strings(sentence.meta, "rows") if document.meta.get("format") == Conll2012Reader.name
    ]
    carried = [(row[_WORD:] or "_")[0] for row in rows], [row[-1] for row in rows if len(row) < _WORD]
    if words in carried and _speaker(rows) == sentence.speaker:
        return rows
    name, speaker = one_cell(document.id.lstrip("#")), one_cell(sentence.speaker or "-")
    return [[name, "0", str(index), word, "-", "*", "-", "-", "-", speaker, "*"] for index, word in enumerate(words)]
