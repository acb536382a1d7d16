"""Read brat's entities as mentions, and its relations as links from `Arg1` to `Arg2`."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from storage.document import ENTITY_TYPE, Document, Mention
from storage.formats.brat import words
from storage.formats.brat.offsets import Quote, locate
from storage.formats.brat.writing import UNTYPED
from storage.formats.linking import LinkedMentions, mention_of
from storage.formats.reader import Reader
from storage.formats.textfile import TextFile
from storage.formats.tokenizer import prose_document

_SPAN = r"(\d{1,12})\s+(\d{1,12})"
_LINE = re.compile(
    rf"(?P<entity>T\S*)\s+(?P<type>\S+)\s+(?P<spans>{_SPAN}(?: *; *{_SPAN})*)(?:\s+(?P<text>.*))?"
    r"|(?P<relation>R\S*)\s+(?P<label>\S+)\s+(?P<role>[^\s:]+):(?P<first>\S+)\s+[^\s:]+:(?P<second>\S+)"
    r"|(?P<event>E\S*)\s+\S+:(?P<trigger>\S+)(?P<arguments>.*)"
    r"|(?P<other>[AMN]\d+|\*|#\S*)(?:\s.*)?"
)
_SECOND_ROLES = ("arg2", "antecedent")
_UNHELD = {"A": "attributes", "M": "attributes", "N": "normalisations", "*": "equivalences", "#": "notes"}

_Line = tuple[int, re.Match[str]]


class BratReader(Reader):
    name = "brat"
    extensions = (".ann",)
    companions = (".txt", ".words")
    owns_extension = True
    one_document = True

    def read(self, file: TextFile) -> Iterator[Document]:
        text = file.beside.get(".txt")
        if not text or not text.raw.strip():
            file.fault(
                1, f"its text, {file.stem}.txt, is {'empty' if text else 'not beside it'}, so the file is left out"
            )
            return
        stated = file.beside.get(".words")
        document = words.stated(stated, text.text) if stated else prose_document(file.stem, text.text)
        defined, relations = _lines(file)
        entities = _entities(
            file, text.verbatim or "", document, [line for line in defined.values() if line[1]["entity"]]
        )
        linked = LinkedMentions(file)
        for number, relation in relations:
            ends = [relation["first"], relation["second"]][:: -1 if relation["role"].lower() in _SECOND_ROLES else 1]
            # An event has no words but those of its trigger, where brat draws its arrows too.
            places = [(defined[end][1]["trigger"] if end in defined else None) or end for end in ends]
            name = f"the {relation['label']} relation {relation['relation']}"
            if lacking := [end for end in places if end not in entities]:
                linked.leave_out(number, f"{name} ends at {lacking[0]}, which is no entity that was read")
            else:
                linked.link(number, name, entities[places[0]], entities[places[1]], relation["label"])
                file.left_out["events as ends of relations, for which their triggers stand"] += places != ends
        mentions = sorted(set(entities.values()), key=lambda each: (each.start, -each.end, each.parts))
        yield linked.annotate(replace(document, mentions=tuple(mentions), meta={"format": BratReader.name}))


def _lines(file: TextFile) -> tuple[dict[str, _Line], list[_Line]]:
    """The entities and events by their ids, and the relations. All else is counted."""
    defined: dict[str, _Line] = {}
    relations = []
    for number, line in file.lines():
        if not (match := _LINE.fullmatch(line)):
            if line:
                file.fault(number, f"the line '{line[:40]}' is not understood, and is ignored")
        elif match["relation"]:
            relations.append((number, match))
        elif match["other"]:
            file.left_out[_UNHELD[line[0]]] += 1
        elif (id := match["entity"] or match["event"]) in defined:
            file.fault(number, f"the id {id} is used twice, and this line is left out")
        else:
            defined[id] = number, match
            if match["event"]:
                file.left_out.update({"events": 1, "arguments of events": len(match["arguments"].split())})
    return defined, relations


def _entities(file: TextFile, saved: str, document: Document, lines: Sequence[_Line]) -> Mapping[str, Mention]:
    quotes = [
        Quote([(int(start), int(end)) for start, end in re.findall(_SPAN, match["spans"])], match["text"] or "")
        for _, match in lines
    ]
    bounds = words.word_bounds(document)
    entities, mentions = {}, dict[Mention, Mention]()
    for (number, match), places in zip(lines, locate(saved, quotes), strict=True):
        name = f"{match['entity']} '{(match['text'] or '')[:40]}'"
        if not places:
            file.fault(number, f"{name} is not at {match['spans'][:40]} in {file.stem}.txt, and is left out")
            continue
        spans = [(bisect_right(bounds, start) - 1, bisect_left(bounds, end)) for start, end in places]
        if [(bounds[start], bounds[end]) for start, end in spans] != places:
            file.fault(number, f"{name} starts or ends inside a word, and takes the whole word")
        bare = mention_of(words.merged(spans))
        file.left_out["second entities on the same words, which join the first"] += bare in mentions
        meta = {} if match["type"] == UNTYPED else {ENTITY_TYPE: match["type"]}
        entities[match["entity"]] = mentions.setdefault(bare, replace(bare, meta=meta))
    return entities
