"""CoNLL-2012: the word is column 4, the speaker column 10, and the last column has `(7`, `7)` and `(7)`.

OntoGUM has the word in column 2 of 3, no `|` between brackets, and entities such as `person-7`, or with
their name in Wikipedia, `place-2-Georgia_%28country%29`.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from storage.document import ENTITY_TYPE, Document, Sentence
from storage.formats import provenance
from storage.formats.clustering import ClusteredMentions, Markable
from storage.formats.columns import brackets
from storage.formats.columns.blocks import single_spaced
from storage.formats.columns.carried import as_cell, as_line, carried_lines, carried_names
from storage.formats.reader import Reader
from storage.formats.textfile import TextFile
from storage.formats.writer import FileWriter

_WORD = 3
_SPEAKER = 9
_BEGIN = re.compile(r"^[^\S\n]*#\s*begin\s+document\b(.*)", re.I | re.M)
_END = re.compile(r"#\s*end\s+document", re.I)
_TYPE = r"[A-Za-z][A-Za-z_]{0,30}"
_WIKIPEDIA_NAME = r"[^\s()|]{1,800}+"
_ENTITY = rf"(?:{_TYPE}-\d+(?:-{_WIKIPEDIA_NAME})?|\d+)"
_BRACKET = re.compile(rf"\((?P<opens>{_ENTITY})(?P<single>\))?|(?P<closes>{_ENTITY})\)|[^|]")

_NUMBER_OR_BRACKETS = re.compile(rf"[-_\d]+|(?:\|?(?:\({_ENTITY}\)?|{_ENTITY}\)))++")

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
    all_rows = [_cells(line) for _, line in lines if line.strip()]
    widest = max(map(len, all_rows))
    word_column = _WORD if widest > _WORD else _narrow_word_column(all_rows)
    words: list[str] = []
    sentences = []
    clustered = ClusteredMentions(file)
    for is_blank, group in groupby(lines, key=lambda line: not line[1].strip()):
        if is_blank:
            continue
        start = len(words)
        rows = []  # without their brackets
        for number, line in group:
            row = _cells(line)
            if word_column is not None and len(row) <= word_column:
                cause = f"the row is too short to have a word, which is column {word_column + 1}"
                raise file.error(number, f"{cause}. Correct it.")
            if len(row) - 1 != word_column and _ends_with_coreference(line, row, widest):
                _add_brackets(file, number, row.pop(), len(words), clustered)
            words.append("_" if word_column is None else row[word_column])
            rows.append(row)
            if len(row) != len(rows[0]):
                file.fault(number, "the row has other columns than its sentence's first, so a bracket may be missed")
        meta = {"rows": ["\t".join(row) for row in rows]}
        sentences.append(Sentence(start, len(words), speaker=_speaker(rows[0]), meta=meta))
    return clustered.annotate(Document(name, tuple(words), tuple(sentences), meta={"format": Conll2012Reader.name}))


def _cells(line: str) -> list[str]:
    """Only among OntoGUM's three columns may a word hold a space."""
    line = line.strip()
    return line.split("\t") if re.fullmatch(r"\d+\t[^\t]+\t\S+", line) else re.split(r"[ \t]+", line)


def _narrow_word_column(rows: Sequence[Sequence[str]]) -> int | None:
    """Before the brackets may stand a name, a word's number and the word. The scorer's files have no word."""
    for column in (1, 0):
        cells = [row[column] for row in rows if len(row) > column]
        if all(map(_NUMBER_OR_BRACKETS.fullmatch, cells)):
            continue
        # A document's name is the same in every row. In a document of one row, it can only be the first column.
        if len(set(cells)) > 1 or (len(cells) == 1 and column > 0):
            return column
    return None


def _ends_with_coreference(line: str, row: Sequence[str], widest: int) -> bool:
    """LitBank leaves the column empty for a word with no bracket, and a file to be predicted may lack it."""
    if len(row) == 1:
        return False
    if row[-1] == "_":
        return len(row) == widest and not line.rstrip(" ").endswith("\t")
    return row[-1] == "-" or bool(re.search(rf"\({_ENTITY}|\d(?:-{_WIKIPEDIA_NAME})?\)", row[-1]))


def _add_brackets(file: TextFile, line: int, cell: str, word: int, clustered: ClusteredMentions) -> None:
    if cell in ("-", "_"):
        return
    for bracket in _BRACKET.finditer(cell):
        entity = bracket["opens"] or bracket["closes"]
        if not entity:
            file.fault(line, f"'{cell[:40]}' is not made of brackets like (7, 7) and (7); the rest is ignored")
            return
        label = "-".join(entity.split("-")[:2])  # without the name, which only one of two brackets may have
        if bracket["opens"]:
            entity_type, _, number = label.rpartition("-")
            meta = {"entity": number, ENTITY_TYPE: entity_type} if entity_type else {"entity": number}
            clustered.open(Markable(line, number, meta=meta), word, label=label)
        if bracket["single"] or bracket["closes"]:
            clustered.close(line, word + 1, label=label)


def _speaker(row: Sequence[str]) -> str | None:
    return row[_SPEAKER] if len(row) > _SPEAKER and row[_SPEAKER] not in ("-", "_") else None


class Conll2012Writer(FileWriter):
    name = Conll2012Reader.name
    extensions = Conll2012Reader.extensions
    holds = ("clusters", "speakers", "provenance")

    def render(self, documents: Sequence[Document], lost: Counter[str]) -> str:
        return "".join(f"{line}\n" for document in documents for line in _lines(document, lost))


def _lines(document: Document, lost: Counter[str]) -> Iterator[str]:
    labels = _labels(document)
    # The reference scorer reads a row's opening brackets first, so mentions of one entity may not even touch.
    cells = brackets.cells(document, brackets.nestable(document, labels, lost, may_touch=False))
    speakers = {sentence.speaker for sentence in document.sentences if sentence.speaker}
    lost["spaces in words, which become _"] += sum(word != as_cell(word) for word in document.words)
    lost["spaces in speakers, which become _"] += sum(name != as_cell(name) for name in speakers)
    # The reference scorer would count a comment inside a document as a word.
    yield from provenance.comment_lines(provenance.record_of(document))
    yield f"#begin document {as_line(document.id)}"
    for sentence in document.sentences:
        for word, row in enumerate(_rows(document, sentence), sentence.start):
            yield "\t".join([*row, _coreference(cells[word], labels)])
        yield ""
    yield "#end document"


def _labels(document: Document) -> dict[int, str]:
    """The entity of each mention that the format can hold."""
    entities = {
        index: entity
        for index, entity in brackets.entity_numbers(document).items()
        if document.mentions[index].referring and not document.mentions[index].parts
    }
    names = carried_names(document, Conll2012Reader.name, entities, r"[0-9]+")
    return {index: names.get(entity, str(entity)) for index, entity in entities.items()}


def _coreference(cell: brackets.Cell, labels: Mapping[int, str]) -> str:
    marks = [f"({labels[bracket.mention]}" for bracket in cell.opening]
    marks += [f"({labels[bracket.mention]})" for bracket in cell.single]
    marks += [f"{labels[bracket.mention]})" for bracket in cell.closing]
    return "|".join(marks) or "-"


def _rows(document: Document, sentence: Sentence) -> list[list[str]]:
    """The carried columns while they still say what the document does, or else bare ones."""
    words = [as_cell(word) for word in document.words[sentence.start : sentence.end]]
    if document.meta.get("format") == Conll2012Reader.name:
        rows = [line.split("\t") for line in carried_lines(sentence.meta, "rows")]
        words_if_wide = [row[_WORD] if len(row) > _WORD else "_" for row in rows]
        words_if_narrow = [row[-1] for row in rows if len(row) < _WORD]
        if words in (words_if_wide, words_if_narrow) and _speaker(rows[0]) == sentence.speaker:
            return rows
    name = as_cell(document.id.lstrip("#"))
    speaker = as_cell(sentence.speaker or "-")
    return [[name, "0", str(index), word, "-", "*", "-", "-", "-", speaker, "*"] for index, word in enumerate(words)]
