"""CorefUD's CoNLL-U: in the MISC column, `Entity=(e1-person-1` opens a mention of e1 and `Entity=e1)` closes it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count

from storage.document import Document, Mention
from storage.formats.columns import brackets, lookalikes
from storage.formats.columns.blocks import Block, comment_parts, comment_value, first_row, read_blocks
from storage.formats.columns.carried import one_line, own_names, strings
from storage.formats.columns.markup import Markable, Markup
from storage.formats.columns.nodes import Nodes, is_node
from storage.formats.columns.sentences import Dialect, layer
from storage.formats.reader import Reader
from storage.formats.textfile import TextFile
from storage.formats.writer import FileWriter
from storage.unlabelled import without_labels

_DIALECT = Dialect("corefud", by_turn=False)
_DECLARATION = "# global.Entity = eid-etype-head-other"
_ANAPHORA_KEYS = ("entity", "splitante", "split", "bridge")
_BRACKET = re.compile(r"\((?P<opens>[^()]+)(?P<single>\))?|(?P<closes>[^()]+)\)|[^()]+|.")
_OTHER_COREFERENCE = re.compile(r"(?:^|\|)(\w*(?:coref|cluster|mention|chain)\w*)=", re.I)
_PART = re.compile(r"(.*)\[(\d{1,4})/(\d{1,4})\]")
_NAME = r"[^\s()|,<\[\]-]+"


class CorefudReader(Reader):
    name = "corefud"
    extensions = (".conllu",)

    def recognises(self, start: str) -> bool:
        return len(first_row(start)) == 10

    def read(self, file: TextFile) -> Iterator[Document]:
        for name, blocks in read_blocks(file, columns=10):
            lookalikes.refuse_documents_as_sentences(file, blocks)
            anaphora = [[_take_anaphora(file, line, cells) for line, cells in block.rows] for block in blocks]
            layers = [{"Bridge": [row.get("bridge") or "_" for row in rows]} for rows in anaphora]
            if not any(row.get("entity") for rows in anaphora for row in rows):
                lookalikes.refuse_tagged_spans(file, blocks, _DIALECT.format)
                _report_other_coreference(file, blocks)
            nodes = Nodes(_DIALECT.document(file, name, blocks, layers))
            yield nodes.annotated_as(_markup(file, blocks, anaphora).annotate(nodes.as_words()))


def _report_other_coreference(file: TextFile, blocks: Sequence[Block]) -> None:
    """Stanza and early versions of CorefUD mark mentions by other attributes."""
    for block in blocks:
        for line, cells in block.rows:
            if found := _OTHER_COREFERENCE.search(cells[9]):
                file.fault(line, f"coreference is marked by {found[1]}=, which is not read. CorefUD has Entity=")
                return


def _take_anaphora(file: TextFile, line: int, cells: list[str]) -> dict[str, str]:
    """Remove the anaphora attributes from a row's MISC, and return them."""
    if len(cells) > 10:
        raise file.error(line, "the row has more than 10 columns. Part the columns by single tabs.")
    attributes = [attribute.partition("=") for attribute in cells[9].split("|")]
    cells[9] = "|".join("".join(each) for each in attributes if each[0].lower() not in _ANAPHORA_KEYS) or "_"
    return {key.lower(): value for key, _, value in attributes if key.lower() in _ANAPHORA_KEYS}


def _markup(file: TextFile, blocks: Sequence[Block], anaphora: Sequence[Sequence[dict[str, str]]]) -> Markup:
    markup, position = Markup(file), 0
    awaited: defaultdict[str, list[Markable]] = defaultdict(list)  # discontinuous mentions, by their next part's label
    rows = (pair for block, each in zip(blocks, anaphora, strict=True) for pair in zip(block.rows, each, strict=True))
    for (line, cells), attributes in rows:
        end = position + is_node(cells)
        for bracket in _BRACKET.finditer(attributes.get("entity", "")):
            if bracket["opens"]:
                label, _, rest = bracket["opens"].partition("-")
                part = _PART.fullmatch(label)
                entity = part[1] if part else label
                meta = {"entity": entity, "attributes": rest}
                markable = awaited[label].pop() if awaited[label] else Markable(line, entity, meta=meta)
                if part:
                    awaited[f"{entity}[{int(part[2]) + 1}/{part[3]}]"].append(markable)
                markup.open(markable, position, label=label)
                if bracket["single"]:
                    markup.close(line, end, label=label)
            elif bracket["closes"]:
                markup.close(line, end, label=bracket["closes"].partition("-")[0])
            else:
                file.fault(line, f"'{bracket[0][:40]}' is not a bracket with an entity, and is ignored")
        for pair in filter(None, (attributes.get("splitante") or attributes.get("split", "")).split(",")):
            member, _, plural = pair.partition("<")
            markup.add_member(line, plural.partition(":")[0], member)
        position = end
    return markup


class CorefudWriter(FileWriter):
    name = "corefud"
    extensions = (".conllu",)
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
        fresh = (name for name in map("e{}".format, count(1)) if name not in taken)
        return "".join(f"{line}\n" for document in documents for line in _lines(document, fresh, lost))


def _lines(document: Document, fresh: Iterator[str], lost: Counter[str]) -> Iterator[str]:
    lost["tabs and line ends in words"] += sum(word != one_line(word) for word in document.words)
    nodes = Nodes(document)
    spread = nodes.as_words()
    lost["step and null mentions"] += sum(mention.kind != "phrase" for mention in spread.mentions)
    entities = _writable(spread, lost)
    names = own_names(document, _DIALECT.format, entities, _NAME)
    # A file's own attributes mean nothing without the comment that names their fields.
    if names and comment_value(strings(document.sentences[0].meta, "comments"), "global.entity"):
        text, blocks = document, list(_DIALECT.blocks(document))
        details = {index: _attributes(document.mentions[index]) for index in entities}
    else:
        text = replace(without_labels(document), source=document.source)
        blocks = list(_DIALECT.blocks(text))
        names = {entity: next(fresh) for entity in sorted(set(entities.values()))}
        details = {index: f"-{nodes.head(document.mentions[index]) + 1}" for index in entities}
        comments = blocks[0][0]
        comments.insert([comment_parts(line)[0] for line in comments].index("newdoc id") + 1, _DECLARATION)
    labels = {index: names[entity] for index, entity in entities.items()}
    values = {word: _entity_value(cell, labels, details) for word, cell in brackets.cells(spread, entities).items()}
    first_words = {entity: spread.mentions[index].start for index, entity in reversed(entities.items())}
    plurals: defaultdict[int | None, list[str]] = defaultdict(list)
    for plural, member in brackets.writable_plurals(document, set(names), lost):
        plurals[first_words[plural]].append(f"{names[member]}<{names[plural]}")
    places = count()
    for sentence, (comments, rows) in zip(text.sentences, blocks, strict=True):
        yield from comments
        for (_, cells), bridge in zip(rows, layer(sentence, "Bridge", len(rows)), strict=True):
            word = next(places) if is_node(cells) else None
            entity = "" if word is None else values.get(word, "")
            anaphora = {"Bridge": bridge.strip("_"), "Entity": entity, "SplitAnte": ",".join(plurals[word])}
            yield "\t".join([*cells[:9], _misc(cells[9], anaphora)])
        yield ""


def _writable(document: Document, lost: Counter[str]) -> dict[int, int]:
    """The entity of each mention that the format can hold."""
    entities = {i: entity for i, entity in brackets.entity_numbers(document).items() if document.mentions[i].referring}
    within = [
        index
        for index in entities
        if document.sentence_index(document.mentions[index].start)
        == document.sentence_index(document.mentions[index].end - 1)
    ]
    lost["mentions that run across sentences"] += len(entities) - len(within)
    kept = {}
    discontinuous: defaultdict[int, list[Mention]] = defaultdict(list)
    for index in brackets.nestable(document, within, lost, label=entities.get):
        mention, others = document.mentions[index], discontinuous[entities[index]]
        # Parts are labelled by their entity alone, so those of two interleaved mentions could not be told apart.
        if mention.parts and any(_interleave(mention, other) and _interleave(other, mention) for other in others):
            lost["mentions that cross another"] += 1
            continue
        kept[index] = entities[index]
        if mention.parts:
            others.append(mention)
    return kept


def _interleave(mention: Mention, other: Mention) -> bool:
    return any(start < other.end and other.start < end for start, end in mention.parts)


def _attributes(mention: Mention) -> str:
    return re.sub(r"[\t\n\r()|]", "", str(mention.meta.get("attributes", "")))


def _entity_value(cell: brackets.Cell, names: Mapping[int, str], details: Mapping[int, str]) -> str:
    def label(each: brackets.Bracket) -> str:
        return names[each.mention] + (f"[{each.part}/{each.parts}]" if each.parts > 1 else "")

    def opened(each: brackets.Bracket) -> str:
        return "(" + "-".join(filter(None, (label(each), details[each.mention])))

    closing = "".join(f"{label(each)})" for each in cell.closing)
    single = "".join(f"{opened(each)})" for each in cell.single)
    return closing + "".join(map(opened, cell.opening)) + single if cell.opening else single + closing


def _misc(others: str, anaphora: Mapping[str, str]) -> str:
    """Put each attribute where the alphabet has it, and leave the order of the others alone."""
    attributes = [] if others == "_" else others.split("|")
    for key, value in anaphora.items():
        if value:
            place = next((at for at, each in enumerate(attributes) if each.lower() > key.lower()), len(attributes))
            attributes.insert(place, f"{key}={value}")
    return "|".join(attributes) or "_"
