"""Universal Anaphora's CONLLUA: `(EntityID=1|MarkableID=m1` opens a markable, and `)` closes the latest open one."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from storage.document import Document
from storage.formats.columns import brackets, lookalikes
from storage.formats.columns.blocks import WORD_ID, Block, comment_value, first_row, read_blocks
from storage.formats.columns.carried import one_cell, own_names
from storage.formats.columns.markup import Markable, Markup
from storage.formats.columns.sentences import STANDARD_COLUMNS, Dialect, layer
from storage.formats.reader import Reader
from storage.formats.textfile import TextFile
from storage.formats.writer import FileWriter

_DIALECT = Dialect("conllua", by_turn=True)
_LAYERS = ("BRIDGING", "DISCOURSE_DEIXIS", "REFERENCE", "NOM_SEM")
_BRACKET = re.compile(r"\((?P<opens>[^()]*)|(?P<closes>[^()]*)\)|[^()]+")
_NAME = r"[^\s()|,]+"
_NON_REFERRING = "-Pseudo"


class ConlluaReader(Reader):
    name = "conllua"
    extensions = (".conllua",)

    def recognises(self, start: str) -> bool:
        return len(first_row(start)) > 10

    def read(self, file: TextFile) -> Iterator[Document]:
        for name, blocks in read_blocks(file, columns=11):
            declared = (comment_value(blocks[0].comments, "global.columns") or "IDENTITY").upper().split()
            if len(declared) > 1 and declared[10:11] != ["IDENTITY"]:
                raise file.error(blocks[0].rows[0][0], "global.columns must have IDENTITY as column 11. Move it there.")
            lookalikes.refuse_documents_as_sentences(file, blocks)
            _refuse_other_columns(file, blocks)
            layers = [
                {column: [(cells[at:] or "_")[0] for _, cells in block.rows] for at, column in enumerate(_LAYERS, 11)}
                for block in blocks
            ]
            yield _markup(file, blocks).annotate(_DIALECT.document(file, name, blocks, layers))


def _refuse_other_columns(file: TextFile, blocks: Sequence[Block]) -> None:
    """Other tables have eleven columns too, such as those of CoNLL-2009."""
    filled = [(line, cells[10]) for block in blocks for line, cells in block.rows if cells[10] not in "_-"]
    if any("(" in cell for _, cell in filled):
        return
    if filled and not file.format_is_given:
        line, cell = filled[0]
        raise file.error(
            line,
            f"column 11 holds '{cell[:40]}', where CONLLUA has markables such as (EntityID=1|MarkableID=m1). "
            "Convert the file, or give --format conllua to read the words alone.",
        )
    lookalikes.refuse_tagged_spans(file, blocks, _DIALECT.format)


def _markup(file: TextFile, blocks: Sequence[Block]) -> Markup:
    markup, position = Markup(file), 0
    markables: dict[str, Markable] = {}
    for line, cells in (row for block in blocks for row in block.rows):
        end = position + bool(WORD_ID.fullmatch(cells[0]))
        for bracket in _BRACKET.finditer("" if cells[10] in "_-" else cells[10]):
            if bracket["opens"] is not None:
                markable = _markable(file, line, bracket["opens"], markup)
                if "id" in markable.meta:  # the parts of a discontinuous markable repeat its id
                    markable = markables.setdefault(markable.meta["id"], markable)
                markup.open(markable, position)
            elif bracket["closes"] is not None:
                markup.close(line, end, markable=markables.get(bracket["closes"]))
            else:
                file.fault(line, f"'{bracket[0][:40]}' is outside any bracket, and is ignored")
        position = end
    return markup


def _markable(file: TextFile, line: int, text: str, markup: Markup) -> Markable:
    known, others = {}, []
    for attribute in text.split("|"):
        key, _, value = attribute.partition("=")
        if key.lower() in ("entityid", "markableid", "elementof"):
            known[key.lower()] = value
        else:
            others.append(attribute)
    entity = known.get("entityid")
    meta = {"id": known.get("markableid"), "entity": entity, "attributes": "|".join(others)}
    if not entity:
        file.fault(line, "the markable has no EntityID, and is read as a singleton")
        entity = f"({line} {text}"
    for plural in filter(None, known.get("elementof", "").split(",")):
        markup.add_member(line, plural, entity)
    referring = not entity.lower().endswith(_NON_REFERRING.lower())
    return Markable(line, entity, referring, {key: value for key, value in meta.items() if value})


class ConlluaWriter(FileWriter):
    name = "conllua"
    extensions = (".conllua",)
    holds = (
        "clusters",
        "speakers",
        "split antecedents",
        "discontinuous mentions",
        "non-referring mentions",
        "provenance",
    )

    def render(self, documents: Sequence[Document], lost: Counter[str]) -> str:
        lines = [f"# global.columns = {' '.join([*STANDARD_COLUMNS, 'IDENTITY', *_LAYERS])}"]
        for document in documents:
            lines += _lines(document, lost)
        return "\n".join(lines) + "\n"


def _lines(document: Document, lost: Counter[str]) -> Iterator[str]:
    lost["spaces in words, which become _"] += sum(word != one_cell(word) for word in document.words)
    entities = brackets.entity_numbers(document)
    entities = {index: entities[index] for index in brackets.nestable(document, entities, lost)}
    labels, own = _labels(document, entities, lost)
    cells = brackets.cells(document, entities)
    for sentence, (comments, rows) in zip(document.sentences, _DIALECT.blocks(document), strict=True):
        yield from comments
        layers = [layer(sentence, column, len(rows)) if own else ["_"] * len(rows) for column in _LAYERS]
        for (word, standard), *others in zip(rows, *layers, strict=True):
            cell = brackets.Cell() if word is None else cells[word]
            identity = ")" * len(cell.closing) + "".join(f"({labels[each.mention]}" for each in cell.opening)
            identity += "".join(f"({labels[each.mention]})" for each in cell.single)
            yield "  ".join([*map(one_cell, standard), identity or "_", *others])
        yield ""


def _labels(document: Document, entities: dict[int, int], lost: Counter[str]) -> tuple[dict[int, str], bool]:
    """What each mention's opening bracket says, and whether these are the file's own ids, which other layers cite."""
    mentions = document.mentions
    names = own_names(document, _DIALECT.format, entities, _NAME)
    ids = {index: str(mentions[index].meta.get("id", "")) for index in entities}
    own = (
        bool(names)
        and len(set(ids.values())) == len(ids)
        and all(
            re.fullmatch(_NAME, ids[index]) and names[entity].endswith(_NON_REFERRING) != mentions[index].referring
            for index, entity in entities.items()
        )
    )
    if not own:
        suffixes = {entity: "" if mentions[index].referring else _NON_REFERRING for index, entity in entities.items()}
        names = {entity: f"{entity + 1}{suffix}" for entity, suffix in suffixes.items()}
        ids = {index: f"markable_{index + 1}" for index in entities}
    plurals = defaultdict(list)
    for plural, member in brackets.writable_plurals(document, set(names), lost):
        plurals[member].append(names[plural])
    labels = {}
    for index, entity in entities.items():
        attributes = re.sub(r"[\s()]", "", str(mentions[index].meta.get("attributes", ""))) if own else ""
        element_of = f"ElementOf={','.join(plurals.pop(entity))}" if entity in plurals else ""
        parts = f"EntityID={names[entity]}", f"MarkableID={ids[index]}", attributes, element_of
        labels[index] = "|".join(filter(None, parts))
    return labels, own
