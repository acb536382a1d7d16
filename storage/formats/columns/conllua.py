"""Universal Anaphora's CONLLUA: `(EntityID=1|MarkableID=m1` opens a markable, and `)` closes the latest open one."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from storage.document import Document
from storage.formats.clustering import ClusteredMentions, Markable
from storage.formats.columns import brackets
from storage.formats.columns.blocks import Block, comment_value, first_row, is_word, read_documents, refuse_tagged_spans
from storage.formats.columns.carried import as_cell, carried_layer, carried_names
from storage.formats.columns.sentences import STANDARD_COLUMNS, Dialect, Layers
from storage.formats.reader import Reader
from storage.formats.textfile import TextFile
from storage.formats.writer import FileWriter

_DIALECT = Dialect("conllua", by_turn=True)
_IDENTITY = 10
"""The column of the markables, which the `_LAYERS` follow."""

_LAYERS = ("BRIDGING", "DISCOURSE_DEIXIS", "REFERENCE", "NOM_SEM")
_EMPTY = ("_", "-")
_BRACKET = re.compile(r"\((?P<opens>[^()]*)|(?P<closes>[^()]*)\)|[^()]+")
_NAME = r"[^\s()|,]+"
_NON_REFERRING = "-Pseudo"


class ConlluaReader(Reader):
    name = _DIALECT.format
    extensions = (".conllua",)

    def recognises(self, start: str) -> bool:
        return len(first_row(start)) > _IDENTITY

    def read(self, file: TextFile) -> Iterator[Document]:
        for id, blocks in read_documents(file, columns=_IDENTITY + 1):
            _refuse_other_columns(file, blocks)
            document = _DIALECT.document(file, id, blocks, [_layers(block) for block in blocks])
            yield _clustered(file, blocks).annotate(document)


def _refuse_other_columns(file: TextFile, blocks: Sequence[Block]) -> None:
    """Other tables have eleven columns too, such as those of CoNLL-2009."""
    declared = (comment_value(blocks[0].comments, "global.columns") or "").upper().split()
    if len(declared) > 1 and declared[_IDENTITY : _IDENTITY + 1] != ["IDENTITY"]:
        raise file.error(blocks[0].first_line, "global.columns must have IDENTITY as column 11. Move it there.")
    filled = [(line, row[_IDENTITY]) for block in blocks for line, row in block.rows if row[_IDENTITY] not in _EMPTY]
    if any("(" in cell for _, cell in filled):
        return
    if filled and not file.format_is_given:
        line, cell = filled[0]
        raise file.error(
            line,
            f"column 11 holds '{cell[:40]}', where CONLLUA has markables such as (EntityID=1|MarkableID=m1). "
            "Convert the file, or give --format conllua to read the words alone.",
        )
    refuse_tagged_spans(file, blocks, _DIALECT.format)


def _layers(block: Block) -> Layers:
    layers = {}
    for column, name in enumerate(_LAYERS, _IDENTITY + 1):
        layers[name] = [row[column] if column < len(row) else "_" for _, row in block.rows]
    return layers


def _clustered(file: TextFile, blocks: Sequence[Block]) -> ClusteredMentions:
    clustered = ClusteredMentions(file)
    by_id: dict[str, Markable] = {}
    start = 0
    for line, row in (row for block in blocks for row in block.rows):
        end = start + 1 if is_word(row) else start
        for bracket in _BRACKET.finditer("" if row[_IDENTITY] in _EMPTY else row[_IDENTITY]):
            if bracket["opens"] is not None:
                markable = _markable(file, line, bracket["opens"], clustered)
                if "id" in markable.meta:  # The parts of a discontinuous markable repeat its id.
                    markable = by_id.setdefault(markable.meta["id"], markable)
                clustered.open(markable, start)
            elif bracket["closes"] is not None:
                clustered.close(line, end, markable=by_id.get(bracket["closes"]))
            else:
                file.fault(line, f"'{bracket[0][:40]}' is outside any bracket, and is ignored")
        start = end
    return clustered


def _markable(file: TextFile, line: int, attributes: str, clustered: ClusteredMentions) -> Markable:
    """The plurals of which it is a member are added to `clustered`."""
    known = {}
    others = []
    for attribute in attributes.split("|"):
        key, _, value = attribute.partition("=")
        if key.lower() in ("entityid", "markableid", "elementof"):
            known[key.lower()] = value
        else:
            others.append(attribute)
    entity = known.get("entityid")
    meta = {"id": known.get("markableid"), "entity": entity, "attributes": "|".join(others)}
    if not entity:
        file.fault(line, "the markable has no EntityID, and is read as a singleton")
        entity = f"({line} {attributes}"  # No EntityID can have a bracket.
    for plural in filter(None, known.get("elementof", "").split(",")):
        clustered.add_member(line, plural, entity)
    referring = not entity.lower().endswith(_NON_REFERRING.lower())
    return Markable(line, entity, referring, {key: value for key, value in meta.items() if value})


class ConlluaWriter(FileWriter):
    name = ConlluaReader.name
    extensions = ConlluaReader.extensions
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


class _Ids(NamedTuple):
    """Those of the entities and of the markables. The file's own ones `are_carried`, and its other layers cite them."""

    entities: dict[int, str]
    markables: dict[int, str]
    are_carried: bool


def _lines(document: Document, lost: Counter[str]) -> Iterator[str]:
    lost["spaces in words, which become _"] += sum(word != as_cell(word) for word in document.words)
    all_entities = brackets.entity_numbers(document)
    # A closing bracket has no label, so no two mentions may cross.
    kept = brackets.nestable(document, dict.fromkeys(all_entities), lost, may_touch=True)
    entities = {mention: all_entities[mention] for mention in kept}
    ids = _ids(document, entities)
    labels = _labels(document, entities, ids, lost)
    cells = brackets.cells(document, entities)
    for sentence, (comments, rows) in zip(document.sentences, _DIALECT.blocks(document), strict=True):
        yield from comments
        layers = [carried_layer(sentence, name, len(rows)) for name in _LAYERS]
        for index, row in enumerate(rows):
            identity = "" if row.word is None else _identity(cells[row.word], labels)
            others = [layer[index] if ids.are_carried else "_" for layer in layers]
            yield "  ".join([*map(as_cell, row.cells), identity or "_", *others])
        yield ""


def _ids(document: Document, entities: Mapping[int, int]) -> _Ids:
    mentions = document.mentions
    names = carried_names(document, _DIALECT.format, entities, _NAME)
    markables = {index: str(mentions[index].meta.get("id", "")) for index in entities}
    are_sound = len(set(markables.values())) == len(markables) and all(
        re.fullmatch(_NAME, id) for id in markables.values()
    )
    if names and are_sound:
        marked_non_referring = {index for index, entity in entities.items() if names[entity].endswith(_NON_REFERRING)}
        if marked_non_referring == {index for index in entities if not mentions[index].referring}:
            return _Ids(names, markables, are_carried=True)
    names = {}
    for index, entity in entities.items():
        names[entity] = f"{entity + 1}" if mentions[index].referring else f"{entity + 1}{_NON_REFERRING}"
    return _Ids(names, {index: f"markable_{index + 1}" for index in entities}, are_carried=False)


def _labels(document: Document, entities: Mapping[int, int], ids: _Ids, lost: Counter[str]) -> dict[int, str]:
    """What each mention's opening bracket says. An entity's first mention names the plurals that it is part of."""
    plurals = defaultdict(list)
    for plural, member in brackets.writable_plurals(document, set(ids.entities), lost):
        plurals[member].append(ids.entities[plural])
    labels = {}
    for index, entity in entities.items():
        attributes = [f"EntityID={ids.entities[entity]}", f"MarkableID={ids.markables[index]}"]
        others = re.sub(r"[\s()]", "", str(document.mentions[index].meta.get("attributes", "")))
        if others and ids.are_carried:
            attributes.append(others)
        if entity in plurals:
            attributes.append(f"ElementOf={','.join(plurals.pop(entity))}")
        labels[index] = "|".join(attributes)
    return labels


def _identity(cell: brackets.Cell, labels: Mapping[int, str]) -> str:
    closing = ")" * len(cell.closing)
    opening = "".join(f"({labels[bracket.mention]}" for bracket in cell.opening)
    single = "".join(f"({labels[bracket.mention]})" for bracket in cell.single)
    return closing + opening + single
