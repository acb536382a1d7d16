"""Read brat's entities as mentions, its relations as links from `Arg1` to `Arg2`, and its equivalences as clusters.

Brat's text has no words or sentences. They are cut from the text alone, so that gold and predictions share them,
unless a `.words` file of our own states them, or the text is a recipe with our markers.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import NamedTuple

from storage.document import ENTITY_TYPE, KINDS, Document, Mention
from storage.formats.brat import markers
from storage.formats.brat.offsets import Quote, locate, visible
from storage.formats.brat.original import as_corrected, read_original, with_new_words
from storage.formats.linking import LinkedMentions, mention_of, text_order
from storage.formats.reader import Reader
from storage.formats.textfile import TextFile
from storage.formats.tokenizer import prose_document

UNTYPED = "Untyped"
"""The type that is written for a mention that has none."""
NON_REFERRING = "Non-referring"
"""The attribute of a markable that names no entity."""

_SPAN = r"(\d{1,12})\s+(\d{1,12})"
_LINE = re.compile(
    rf"(?P<entity>T\S*)\s+(?P<type>\S+)\s+(?P<spans>{_SPAN}(?: *; *{_SPAN})*)(?:\s+(?P<text>.*))?"
    r"|(?P<relation>R\S*)\s+(?P<label>\S+)\s+(?P<role>[^\s:]+):(?P<first>\S+)\s+[^\s:]+:(?P<second>\S+)"
    r"|(?P<event>E\S*)\s+\S+:(?P<trigger>\S+)(?P<arguments>.*)"
    r"|\*\s+(?P<equivalence>\S+)\s+(?P<members>.+)"
    rf"|[AM]\d+\s+{NON_REFERRING}\s+(?P<non_referring>\S+)"
    r"|(?P<other>[AMN]\d+|#\S*)(?:\s.*)?"
)
_SECOND_ROLES = ("arg2", "antecedent")
_IDENTITY = re.compile(r"coref|equiv|ident|same|alias|anaph", re.I)
_UNHELD = {"A": "attributes", "M": "attributes", "N": "normalisations", "#": "notes"}

_Line = tuple[int, re.Match[str]]


@dataclass
class _Annotations:
    """The lines of an `.ann` file that a document can hold. `triggers` gives each event's entity."""

    entities: dict[str, _Line] = field(default_factory=dict)
    triggers: dict[str, str] = field(default_factory=dict)
    relations: list[_Line] = field(default_factory=list)
    equivalences: list[_Line] = field(default_factory=list)
    non_referring: set[str] = field(default_factory=set)


class _Text(NamedTuple):
    """A document before its `.ann` file is read, and whether its `.txt` file has the markers of steps and nulls."""

    document: Document
    is_marked: bool


class BratReader(Reader):
    name = "brat"
    extensions = (".ann",)
    companions = (".txt", ".words")
    owns_extension = True
    one_document = True

    def read(self, file: TextFile) -> Iterator[Document]:
        text = file.beside.get(".txt")
        if not text or not text.raw.strip():
            state = "empty" if text else "not beside it"
            file.fault(1, f"its text, {file.stem}.txt, is {state}, so the file is left out")
            return
        as_written = _text(file, text.text)
        original = as_written.document
        annotations = _annotations(file)
        mentions = _mentions(file, text.verbatim or "", as_written, annotations)
        in_order = tuple(sorted(set(mentions.values()), key=_reading_order))
        clusters = _clusters(file, annotations, mentions, in_order)
        annotated = Document(original.id, original.words, original.sentences, in_order, clusters=clusters)
        document = as_corrected(file, original, _links(file, annotations, mentions).annotate(annotated))
        yield replace(document, meta={"format": self.name, **document.meta})


def _text(file: TextFile, text: str) -> _Text:
    """The document as a `.words` file has it, unless there is none or the text has changed since."""
    stated = file.beside.get(".words")
    original = read_original(stated) if stated else None
    if original and (on_this_text := on_text(original, text)):
        return _Text(original if original.text else on_this_text, is_marked=False)
    if original and on_text(markers.with_markers(original), text):
        return _Text(original, is_marked=True)

    recipe = markers.without_markers(file.stem, text)
    document = recipe or prose_document(file.stem, text)
    if stated and original:
        if line := markers.line_that_lacks_markers(text):
            cause = f"this step lacks a marker. Write it as `[NUMBER] words {markers.NULL_SIGN}`, like the others."
            raise file.beside[".txt"].error(line, cause)
        stated.fault(1, "these are not the words of the .txt file, and are ignored")
        document = with_new_words(original, document)
    return _Text(document, is_marked=recipe is not None)


def on_text(document: Document, text: str) -> Document | None:
    """The document with this text, if that is its words and nothing else."""
    if visible(text) != visible("".join(document.words)):
        return None
    offsets = []
    end = 0
    for word in document.words:
        start = text.find(word, end)
        if start < 0:
            return None
        end = start + len(word)
        offsets.append((start, end))
    return replace(document, text=text, offsets=tuple(offsets))


def _annotations(file: TextFile) -> _Annotations:
    """All that a document cannot hold is counted."""
    annotations = _Annotations()
    for number, line in file.lines():
        match = _LINE.fullmatch(line)
        if not match:
            if line:
                file.fault(number, f"the line '{line[:40]}' is not understood, and is ignored")
        elif match["relation"]:
            annotations.relations.append((number, match))
        elif match["equivalence"]:
            annotations.equivalences.append((number, match))
        elif match["non_referring"]:
            annotations.non_referring.add(match["non_referring"])
        elif match["other"]:
            file.left_out[_UNHELD[line[0]]] += 1
        elif match["entity"] in annotations.entities or match["event"] in annotations.triggers:
            file.fault(number, f"the id {match['entity'] or match['event']} is used twice, and this line is left out")
        elif match["entity"]:
            annotations.entities[match["entity"]] = number, match
        else:
            annotations.triggers[match["event"]] = match["trigger"]
            file.left_out["events"] += 1
            file.left_out["arguments of events"] += len(match["arguments"].split())
    return annotations


def _mentions(file: TextFile, saved_text: str, text: _Text, annotations: _Annotations) -> dict[str, Mention]:
    """The mention of each entity that is found in the text, by the entity's id."""
    shown = markers.with_markers(text.document) if text.is_marked else text.document
    entities = list(annotations.entities.values())
    quotes = [_quote(entity) for _, entity in entities]
    # The visible characters before each word, and after the last.
    bounds = list(accumulate((len(visible(word)) for word in shown.words), initial=0))
    by_id = {}
    by_words: dict[Mention, Mention] = {}
    for (number, entity), quote, places in zip(entities, quotes, locate(saved_text, quotes), strict=True):
        name = f"{entity['entity']} '{quote.text[:40]}'"
        if not places:
            file.fault(number, f"{name} is not at {entity['spans'][:40]} in {file.stem}.txt, and is left out")
            continue
        spans = [(bisect_right(bounds, start) - 1, bisect_left(bounds, end)) for start, end in places]
        if [(bounds[start], bounds[end]) for start, end in spans] != places:
            file.fault(number, f"{name} starts or ends inside a word, and takes the whole word")
        if text.is_marked:
            words = markers.mention_among_markers(shown, spans, entity["type"])
        else:
            words = mention_of(markers.merged(spans))
        if words in by_words:
            file.left_out["second entities on the same words, which join the first"] += 1
        else:
            is_typed = words.kind == "phrase" and entity["type"] != UNTYPED
            meta = {ENTITY_TYPE: entity["type"]} if is_typed else {}
            by_words[words] = replace(words, referring=entity["entity"] not in annotations.non_referring, meta=meta)
        by_id[entity["entity"]] = by_words[words]
    return by_id


def _quote(entity: re.Match[str]) -> Quote:
    spans = [(int(start), int(end)) for start, end in re.findall(_SPAN, entity["spans"])]
    return Quote(spans, entity["text"] or "")


def _reading_order(mention: Mention) -> tuple[object, ...]:
    """A step comes before its null, although they cover the same words."""
    start, longer_first, parts = text_order(mention)
    return start, longer_first, KINDS.index(mention.kind), parts


def _clusters(
    file: TextFile, annotations: _Annotations, mentions: Mapping[str, Mention], in_order: Sequence[Mention]
) -> tuple[tuple[int, ...], ...]:
    """Equivalences that share a mention are one cluster. A mention that is in no equivalence is in no cluster."""
    indexes = {mention: index for index, mention in enumerate(in_order)}
    clusters: list[set[int]] = []
    for number, equivalence in _identities(file, annotations.equivalences):
        members = set()
        for id in equivalence["members"].split():
            entity = annotations.triggers.get(id, id)
            if entity not in mentions:
                file.fault(number, f"the equivalence names {id[:40]}, which is no entity that was read")
            elif not mentions[entity].referring:
                file.fault(number, f"the equivalence names {id[:40]}, which is {NON_REFERRING} and so stays out of it")
            else:
                members.add(indexes[mentions[entity]])
        overlapping = [cluster for cluster in clusters if cluster & members]
        clusters = [cluster for cluster in clusters if not cluster & members]
        if members:
            clusters.append(members.union(*overlapping))
    return tuple(sorted(tuple(sorted(cluster)) for cluster in clusters))


def _identities(file: TextFile, equivalences: Sequence[_Line]) -> Sequence[_Line]:
    """Brat saves any symmetric and transitive relation so. Of several kinds, only those named for identity count."""
    if len({match["equivalence"] for _, match in equivalences}) <= 1:
        return equivalences
    identities = []
    for number, match in equivalences:
        if _IDENTITY.search(match["equivalence"]):
            identities.append((number, match))
        else:
            file.left_out["equivalences of other kinds than identity"] += 1
    return identities


def _links(file: TextFile, annotations: _Annotations, mentions: Mapping[str, Mention]) -> LinkedMentions:
    linked = LinkedMentions(file)
    for number, relation in annotations.relations:
        name = f"the {relation['label']} relation {relation['relation']}"
        ends = [relation["first"], relation["second"]]
        if relation["role"].lower() in _SECOND_ROLES:
            ends.reverse()
        # An event has no words but those of its trigger, where brat draws its arrows too.
        entities = [annotations.triggers.get(end, end) for end in ends]
        lacking = [entity for entity in entities if entity not in mentions]
        if lacking:
            linked.leave_out(number, f"{name} ends at {lacking[0]}, which is no entity that was read")
            continue
        linked.link(number, name, mentions[entities[0]], mentions[entities[1]], relation["label"])
        if entities != ends:
            file.left_out["events as ends of relations, for which their triggers stand"] += 1
    return linked
