"""Write a document as the files that brat opens."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from unicodedata import normalize

from storage.document import ENTITY_TYPE, Document, Link, Mention, Range
from storage.formats.brat import markers
from storage.formats.brat.configuration import SAME_ENTITY, configuration
from storage.formats.brat.offsets import INVISIBLE
from storage.formats.brat.original import place
from storage.formats.brat.reading import NON_REFERRING, UNTYPED, BratReader, on_text
from storage.formats.decoding import tidy
from storage.formats.jsonl import JsonlWriter
from storage.formats.linking import ranges
from storage.formats.recipe_vtt.arguments import RELATIONS
from storage.formats.tokenizer import prose_document
from storage.formats.writer import FolderWriter

_WITHIN_LINE = re.compile(r"\S(?:[^\n]*\S)?")


class BratWriter(FolderWriter):
    name = BratReader.name
    extensions = BratReader.extensions
    companions = BratReader.companions
    holds = ("links", "clusters")

    def losses(self, documents: Iterable[Document]) -> Counter[str]:
        """None of whole kinds, since the `.words` file holds all that brat does not show."""
        return Counter()

    def render(self, document: Document, stem: str, lost: Counter[str]) -> dict[str, str]:
        """A `.words` file, which brat ignores, is added unless the other two say all."""
        document = _as_brat_spells_it(document, lost)
        if markers.needs_markers(document):
            shown = _on_lines(markers.with_markers(document))
            spans = [markers.ranges_among_markers(document, mention) for mention in document.mentions]
        else:
            shown = on_text(document, normalize("NFC", tidy(document.text or ""))) or _on_lines(document)
            spans = [markers.merged(ranges(mention)) for mention in document.mentions]
        text = shown.text or ""
        files = {".txt": text, ".ann": "".join(_annotation_lines(document, shown, spans))}
        if not _is_plain(document, stem, text):
            files[".words"] = JsonlWriter().render([document], lost)
        return files

    def shared_files(self, documents: Sequence[Document]) -> dict[str, str]:
        """Brat's configuration. For recipes it offers steps, nulls and the usual labels, even before they occur."""
        documents = [_as_brat_spells_it(document, Counter()) for document in documents]
        entity_types = {UNTYPED} | {_type_of(mention) for document in documents for mention in document.mentions}
        labels = {link.relation for document in documents for link in document.links}
        has_recipes = any(map(markers.needs_markers, documents))
        has_clusters = any(document.clusters for document in documents) or not (labels or has_recipes)
        if has_recipes:
            entity_types.update(markers.ENTITY_TYPES.values())
        if not has_clusters and labels.issubset(RELATIONS.values()):
            labels.update(RELATIONS.values())
        return configuration(entity_types, labels, has_clusters=has_clusters)


def _as_brat_spells_it(document: Document, lost: Counter[str]) -> Document:
    """The document with only such words, types and links as brat's files can hold."""
    words = tuple(normalize("NFC", INVISIBLE.sub(" ", word)).strip() or "_" for word in document.words)
    changed = sum(new != old for new, old in zip(words, document.words, strict=True))
    lost["tabs, line ends and control characters in words"] += changed

    reserved_types = set(markers.ENTITY_TYPES.values()) if markers.needs_markers(document) else set()
    mentions = []
    for mention in document.mentions:
        if mention.meta.get(ENTITY_TYPE):
            entity_type = _label(str(mention.meta[ENTITY_TYPE]), lost)
            if entity_type in reserved_types:
                lost["the types Step and Null of a recipe's phrases, which get a final _"] += 1
                entity_type += "_"
            mention = replace(mention, meta={**mention.meta, ENTITY_TYPE: entity_type})
        mentions.append(mention)
    places = [place(mention) for mention in mentions]
    lost["second mentions of the same words"] += len(places) - len(set(places))

    links: dict[Hashable, Link] = {}
    for link in document.links:
        label = _label(link.relation, lost)
        key = places[link.anaphor], places[link.antecedent], label
        if places[link.anaphor] == places[link.antecedent] or key in links:
            lost["links that repeat another, or join the same words"] += 1
        else:
            links[key] = replace(link, relation=label)
    return replace(document, words=words, mentions=tuple(mentions), links=tuple(links.values()))


def _on_lines(document: Document) -> Document:
    """The document with a text that has a sentence on each line."""
    lines = [" ".join(document.words[sentence.start : sentence.end]) for sentence in document.sentences]
    on_lines = on_text(document, "".join(f"{line}\n" for line in lines))
    assert on_lines
    return on_lines


def _is_plain(document: Document, stem: str, text: str) -> bool:
    """Whether the text, the annotation and their name would be read as this very document."""
    has_details = (
        any(mention.probability is not None or mention.meta.keys() - {ENTITY_TYPE} for mention in document.mentions)
        or any(link.probability is not None or link.subtype for link in document.links)
        or any(len(members) == 1 for members in document.clusters)
        or document.meta.keys() - {"format"}
    )
    if has_details or document.text not in (None, text) or markers.without_markers(stem, text):
        return False
    rest = replace(document, mentions=(), links=(), clusters=(), meta={}, text=text, offsets=())
    return rest == replace(prose_document(stem, text), offsets=())


def _annotation_lines(document: Document, shown: Document, spans: Sequence[Sequence[Range]]) -> Iterator[str]:
    """`spans` has each mention's ranges among the words of `shown`."""
    by_place: dict[Hashable, str] = {}
    for mention, own_spans in zip(document.mentions, spans, strict=True):
        if place(mention) not in by_place:
            number = len(by_place) + 1
            by_place[place(mention)] = f"T{number}"
            yield f"T{number}\t{_type_of(mention)} {_offsets_and_quote(shown, own_spans)}\n"
            if not mention.referring:
                yield f"A{number}\t{NON_REFERRING} T{number}\n"

    ids = [by_place[place(mention)] for mention in document.mentions]
    for number, link in enumerate(document.links, start=1):
        yield f"R{number}\t{link.relation} Arg1:{ids[link.anaphor]} Arg2:{ids[link.antecedent]}\n"
    for cluster in document.clusters:
        members = dict.fromkeys(ids[index] for index in cluster)
        if len(members) > 1:
            yield f"*\t{SAME_ENTITY} {' '.join(members)}\n"


def _type_of(mention: Mention) -> str:
    return markers.ENTITY_TYPES.get(mention.kind) or mention.meta.get(ENTITY_TYPE) or UNTYPED


def _offsets_and_quote(shown: Document, spans: Sequence[Range]) -> str:
    """Brat parts an entity at each line end."""
    pieces: list[re.Match[str]] = []
    for start, end in spans:
        pieces += _WITHIN_LINE.finditer(shown.text or "", shown.offsets[start][0], shown.offsets[end - 1][1])
    offsets = ";".join(f"{piece.start()} {piece.end()}" for piece in pieces)
    return f"{offsets}\t{' '.join(piece[0] for piece in pieces)}"


def _label(label: str, lost: Counter[str]) -> str:
    written = INVISIBLE.sub("_", label)
    if written != label:
        lost["spaces in labels, which become _"] += 1
    return written
