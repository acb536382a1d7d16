"""The `.words` file holds the document as it was written, since brat has no place for its times, video and the like.

The `.ann` file alone says which mentions, links and clusters there are. The original adds what it knows of those.
"""

from collections.abc import Hashable
from dataclasses import replace
from difflib import SequenceMatcher

from storage.document import ENTITY_TYPE, Document, Link, Mention
from storage.formats import provenance
from storage.formats.brat.markers import merged
from storage.formats.jsonl import document_of_record
from storage.formats.jsontext import json_objects
from storage.formats.link_lines import text_of
from storage.formats.linking import ranges
from storage.formats.textfile import TextFile
from storage.unlabelled import RELATIONS_ALONE, UNRESOLVED_LINKS


def read_original(file: TextFile) -> Document:
    """It is a line of JSON Lines, or in earlier files a line of link JSON lines without annotation."""
    line, record = next(json_objects(file), (1, {"sentences": []}))
    if "words" in record:
        return document_of_record(file, line, record)
    document = Document(str(record.get("doc_key", file.stem)), *text_of(file, line, record))
    return provenance.with_record(document, file, line, record.get(provenance.KEY, {}))


def with_new_words(original: Document, edited: Document) -> Document:
    """For a text that has changed. It keeps its source, and the time of each step that stayed or was reworded."""
    sentences = list(edited.sentences)
    matcher = SequenceMatcher(a=_words_by_sentence(original), b=_words_by_sentence(edited), autojunk=False)
    for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if old_end - old_start == new_end - new_start:
            for index, old in enumerate(original.sentences[old_start:old_end], start=new_start):
                sentences[index] = replace(old, start=sentences[index].start, end=sentences[index].end, meta={})
    return replace(edited, id=original.id, sentences=tuple(sentences), **provenance.record_of(original))


def _words_by_sentence(document: Document) -> list[tuple[str, ...]]:
    return [document.words[sentence.start : sentence.end] for sentence in document.sentences]


def as_corrected(file: TextFile, original: Document, annotated: Document) -> Document:
    """The original with the annotation that was read from the `.ann` file. The two have the same words."""
    if _what_brat_shows(annotated) == _what_brat_shows(original) and UNRESOLVED_LINKS not in annotated.meta:
        return original

    known_mentions = {place(mention): mention for mention in original.mentions}
    mentions = tuple(_with_details(mention, known_mentions.get(place(mention))) for mention in annotated.mentions)
    known_links = {_link_key(original, link): link for link in original.links}
    links = []
    for link in annotated.links:
        known = known_links.get(_link_key(annotated, link), link)
        links.append(replace(link, subtype=known.subtype, probability=known.probability))

    meta = {key: value for key, value in original.meta.items() if key != RELATIONS_ALONE}
    if UNRESOLVED_LINKS in annotated.meta:
        earlier = meta.get(UNRESOLVED_LINKS)
        meta[UNRESOLVED_LINKS] = annotated.meta[UNRESOLVED_LINKS] + (earlier if isinstance(earlier, int) else 0)
    flow = original.flow
    if any(transfer.probability is not None for transfer in flow):
        file.left_out["predicted transfers of the flow, which the corrections outdate"] += len(flow)
        flow = ()

    has_singletons = any(len(members) == 1 for members in original.clusters)
    corrected = replace(
        original,
        mentions=mentions,
        links=tuple(links),
        clusters=_with_singletons(annotated) if has_singletons else annotated.clusters,
        split_antecedents=(),
        flow=flow,
        meta=meta,
    )
    return replace(corrected, split_antecedents=_split_antecedents(file, original, corrected))


def place(mention: Mention) -> Hashable:
    """Mentions of one place are one entity in brat."""
    return mention.kind, tuple(merged(ranges(mention)))


def _what_brat_shows(document: Document) -> tuple[set[Hashable], ...]:
    places = [place(mention) for mention in document.mentions]
    return (
        {(place(mention), mention.meta.get(ENTITY_TYPE), mention.referring) for mention in document.mentions},
        {_link_key(document, link) for link in document.links},
        {frozenset(places[index] for index in members) for members in document.clusters if len(members) > 1},
    )


def _link_key(document: Document, link: Link) -> Hashable:
    return place(document.mentions[link.anaphor]), place(document.mentions[link.antecedent]), link.relation


def _with_details(mention: Mention, known: Mention | None) -> Mention:
    if known is None:
        return mention
    details = {key: value for key, value in known.meta.items() if key != ENTITY_TYPE}
    return replace(mention, probability=known.probability, meta={**details, **mention.meta})


def _with_singletons(document: Document) -> tuple[tuple[int, ...], ...]:
    """Brat has no equivalence of one, so in a corpus that has singletons each other referring mention is one."""
    clustered = {index for members in document.clusters for index in members}
    referring = [index for index, mention in enumerate(document.mentions) if mention.referring]
    singletons = [(index,) for index in referring if index not in clustered]
    return tuple(sorted([*document.clusters, *singletons]))


def _split_antecedents(file: TextFile, original: Document, corrected: Document) -> tuple[tuple[int, int], ...]:
    """Each cluster is known again by the first of its mentions that is still in one."""
    cluster_at: dict[Hashable, int] = {}
    for number, members in enumerate(corrected.clusters):
        cluster_at |= {place(corrected.mentions[index]): number for index in members}

    def renumbered(cluster: int) -> int | None:
        places = [place(original.mentions[index]) for index in original.clusters[cluster]]
        return next((cluster_at[known] for known in places if known in cluster_at), None)

    pairs = []
    for old_plural, old_member in original.split_antecedents:
        plural, member = renumbered(old_plural), renumbered(old_member)
        if plural is None or member is None or plural == member:
            file.left_out["split antecedents whose clusters the corrections removed or joined"] += 1
        else:
            pairs.append((plural, member))
    return tuple(pairs)
