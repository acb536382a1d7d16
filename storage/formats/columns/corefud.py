"""CorefUD's CoNLL-U: in the MISC column, `Entity=(e1-person-1` opens a mention of e1 and `Entity=e1)` closes it.

Its brackets count nodes, which are the words and the empty nodes between them. `nodes.py` converts.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from storage.document import Document, Mention
from storage.formats.clustering import ClusteredMentions, Markable
from storage.formats.columns import brackets, chains
from storage.formats.columns.blocks import (
    Block,
    comment_parts,
    comment_value,
    first_row,
    read_documents,
    refuse_tagged_spans,
)
from storage.formats.columns.carried import as_line, carried_layer, carried_lines, carried_names
from storage.formats.columns.nodes import Nodes, is_node
from storage.formats.columns.sentences import Dialect
from storage.formats.reader import Reader
from storage.formats.textfile import TextFile
from storage.formats.writer import FileWriter
from storage.unlabelled import without_labels

_DIALECT = Dialect("corefud", by_turn=False)
_MISC = 9
_DECLARATION = "# global.Entity = eid-etype-head-other"
_ANAPHORA_KEYS = ("entity", "splitante", "split", "bridge")
_BRACKET = re.compile(r"\((?P<opens>[^()]+)(?P<single>\))?|(?P<closes>[^()]+)\)|[^()]+|.")
_OTHER_COREFERENCE = re.compile(r"(?:^|\|)(\w*(?:coref|cluster|mention|chain)\w*)=", re.I)
_PART = re.compile(r"(?P<entity>.*)\[(?P<part>\d{1,4})/(?P<parts>\d{1,4})\]")
_NAME = r"[^\s()|,<\[\]-]+"


class _Anaphora(NamedTuple):
    """What a row's MISC says of anaphora."""

    line: int
    is_node: bool
    entity: str
    split_antecedents: str
    bridge: str


class CorefudReader(Reader):
    name = _DIALECT.format
    extensions = (".conllu",)

    def recognises(self, start: str) -> bool:
        return len(first_row(start)) == 10

    def read(self, file: TextFile) -> Iterator[Document]:
        for id, blocks in read_documents(file, columns=10):
            chains.rewrite_as_entities(file, blocks)
            anaphora: list[_Anaphora] = []
            layers = []
            for block in blocks:
                taken = [_take_anaphora(file, line, row) for line, row in block.rows]
                anaphora += taken
                layers.append({"Bridge": [row.bridge or "_" for row in taken]})
            if not any(row.entity for row in anaphora):
                refuse_tagged_spans(file, blocks, self.name)
                _report_other_coreference(file, blocks)
            nodes = Nodes(_DIALECT.document(file, id, blocks, layers))
            yield nodes.annotated_as(_clustered(file, anaphora).annotate(nodes.as_words()))


def _take_anaphora(file: TextFile, line: int, row: list[str]) -> _Anaphora:
    """Remove the attributes of anaphora from a row's MISC, and return them."""
    if len(row) > 10:
        raise file.error(line, "the row has more than 10 columns. Part the columns by single tabs.")
    taken = dict.fromkeys(_ANAPHORA_KEYS, "")
    others = []
    for attribute in row[_MISC].split("|"):
        key, _, value = attribute.partition("=")
        if key.lower() in taken:
            taken[key.lower()] = value
        else:
            others.append(attribute)
    row[_MISC] = "|".join(others) or "_"
    return _Anaphora(line, is_node(row), taken["entity"], taken["splitante"] or taken["split"], taken["bridge"])


def _report_other_coreference(file: TextFile, blocks: Sequence[Block]) -> None:
    """Some tools and early versions of CorefUD mark mentions by other attributes."""
    for block in blocks:
        for line, row in block.rows:
            if found := _OTHER_COREFERENCE.search(row[_MISC]):
                file.fault(line, f"coreference is marked by {found[1]}=, which is not read. CorefUD has Entity=")
                return


def _clustered(file: TextFile, rows: Sequence[_Anaphora]) -> ClusteredMentions:
    clustered = ClusteredMentions(file)
    awaited: defaultdict[str, list[Markable]] = defaultdict(list)
    start = 0
    for row in rows:
        end = start + 1 if row.is_node else start
        for bracket in _BRACKET.finditer(row.entity):
            label, _, attributes = (bracket["opens"] or bracket["closes"] or "").partition("-")
            if bracket["opens"]:
                clustered.open(_markable(row.line, label, attributes, awaited), start, label=label)
            if bracket["single"] or bracket["closes"]:
                clustered.close(row.line, end, label=label)
            elif not bracket["opens"]:
                file.fault(row.line, f"'{bracket[0][:40]}' is not a bracket with an entity, and is ignored")
        for pair in filter(None, row.split_antecedents.split(",")):
            member, _, plural = pair.partition("<")
            clustered.add_member(row.line, plural.partition(":")[0], member)
        start = end
    return clustered


def _markable(line: int, label: str, attributes: str, awaited: defaultdict[str, list[Markable]]) -> Markable:
    """`awaited` has the discontinuous mentions so far, by the label of their next part, such as `e4[2/2]`."""
    part = _PART.fullmatch(label)
    entity = part["entity"] if part else label
    if awaited[label]:
        markable = awaited[label].pop()
    else:
        markable = Markable(line, entity, meta={"entity": entity, "attributes": attributes})
    if part:
        awaited[f"{entity}[{int(part['part']) + 1}/{part['parts']}]"].append(markable)
    return markable


class CorefudWriter(FileWriter):
    name = CorefudReader.name
    extensions = CorefudReader.extensions
    holds = (
        "clusters",
        "step and null mentions",
        "speakers",
        "split antecedents",
        "discontinuous mentions",
        "provenance",
    )

    def render(self, documents: Sequence[Document], lost: Counter[str]) -> str:
        # An entity's id holds for the whole file, so fresh ones run on from document to document.
        taken = {str(mention.meta.get("entity")) for document in documents for mention in document.mentions}
        fresh_names = (f"e{number}" for number in count(1) if f"e{number}" not in taken)
        return "".join(f"{line}\n" for document in documents for line in _lines(document, fresh_names, lost))


def _lines(document: Document, fresh_names: Iterator[str], lost: Counter[str]) -> Iterator[str]:
    lost["tabs and line ends in words"] += sum(word != as_line(word) for word in document.words)
    nodes = Nodes(document)
    in_nodes = nodes.as_words()
    lost["step and null mentions"] += sum(mention.kind != "phrase" for mention in in_nodes.mentions)
    entities = _writable(in_nodes, lost)
    names = carried_names(document, _DIALECT.format, entities, _NAME)
    # A file's own attributes mean nothing without the comment that names their fields.
    if names and comment_value(carried_lines(document.sentences[0].meta, "comments"), "global.entity"):
        attributes = {index: _carried_attributes(document.mentions[index]) for index in entities}
        blocks = list(_DIALECT.blocks(document))
    else:
        names = {entity: next(fresh_names) for entity in sorted(set(entities.values()))}
        attributes = {index: f"-{nodes.head(document.mentions[index]) + 1}" for index in entities}
        document = replace(without_labels(document), source=document.source)
        blocks = list(_DIALECT.blocks(document))
        first_comments, _ = blocks[0]
        keys = [comment_parts(comment)[0] for comment in first_comments]
        first_comments.insert(keys.index("newdoc id") + 1, _DECLARATION)

    mention_names = {index: names[entity] for index, entity in entities.items()}
    cells = brackets.cells(in_nodes, entities)
    plurals = _plurals_by_node(in_nodes, entities, names, lost)
    node = 0
    for sentence, (comments, rows) in zip(document.sentences, blocks, strict=True):
        yield from comments
        for row, bridge in zip(rows, carried_layer(sentence, "Bridge", len(rows)), strict=True):
            anaphora = {"Bridge": bridge.strip("_")}
            if is_node(row.cells):
                anaphora["Entity"] = _entity_value(cells[node], mention_names, attributes)
                anaphora["SplitAnte"] = ",".join(plurals[node])
                node += 1
            yield "\t".join([*row.cells[:_MISC], _misc(row.cells[_MISC], anaphora)])
        yield ""


def _writable(document: Document, lost: Counter[str]) -> dict[int, int]:
    """The entity of each mention that the format can hold."""
    entities = {}
    for index, entity in brackets.entity_numbers(document).items():
        mention = document.mentions[index]
        if not mention.referring:
            continue
        if document.sentence_index(mention.start) == document.sentence_index(mention.end - 1):
            entities[index] = entity
        else:
            lost["mentions that run across sentences"] += 1
    kept = {}
    discontinuous: defaultdict[int, list[Mention]] = defaultdict(list)
    for index in brackets.nestable(document, entities, lost, may_touch=True):
        mention = document.mentions[index]
        others = discontinuous[entities[index]]
        # Parts are labelled by their entity alone, so those of two interleaved mentions could not be told apart.
        if any(_has_part_within(mention, other) and _has_part_within(other, mention) for other in others):
            lost["mentions that cross another"] += 1
            continue
        kept[index] = entities[index]
        if mention.parts:
            others.append(mention)
    return kept


def _has_part_within(mention: Mention, other: Mention) -> bool:
    return any(start < other.end and other.start < end for start, end in mention.parts)


def _carried_attributes(mention: Mention) -> str:
    return re.sub(r"[\t\n\r()|]", "", str(mention.meta.get("attributes", "")))


def _plurals_by_node(
    in_nodes: Document, entities: Mapping[int, int], names: Mapping[int, str], lost: Counter[str]
) -> defaultdict[int, list[str]]:
    """Pairs such as `e1<e4`, at the first node of the plural's first mention."""
    first_nodes: dict[int, int] = {}
    for index, entity in entities.items():
        first_nodes.setdefault(entity, in_nodes.mentions[index].start)
    plurals: defaultdict[int, list[str]] = defaultdict(list)
    for plural, member in brackets.writable_plurals(in_nodes, set(names), lost):
        plurals[first_nodes[plural]].append(f"{names[member]}<{names[plural]}")
    return plurals


def _entity_value(cell: brackets.Cell, names: Mapping[int, str], attributes: Mapping[int, str]) -> str:
    def label(bracket: brackets.Bracket) -> str:
        name = names[bracket.mention]
        return f"{name}[{bracket.part}/{bracket.parts}]" if bracket.parts > 1 else name

    def opened(bracket: brackets.Bracket) -> str:
        details = attributes[bracket.mention]
        return f"({label(bracket)}-{details}" if details else f"({label(bracket)}"

    closing = "".join(f"{label(bracket)})" for bracket in cell.closing)
    opening = "".join(opened(bracket) for bracket in cell.opening)
    single = "".join(f"{opened(bracket)})" for bracket in cell.single)
    return closing + opening + single if opening else single + closing


def _misc(others: str, anaphora: Mapping[str, str]) -> str:
    """Put each attribute where the alphabet has it, and leave the order of the others alone."""
    attributes = [] if others == "_" else others.split("|")
    for key, value in anaphora.items():
        if value:
            later = (index for index, attribute in enumerate(attributes) if attribute.lower() > key.lower())
            attributes.insert(next(later, len(attributes)), f"{key}={value}")
    return "|".join(attributes) or "_"
