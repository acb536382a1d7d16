"""A document's clusters as they are scored: each span once, and plurals with the entities that they stand for."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any

from storage.document import Document, Mention, Range

Span = tuple[Range, ...]


@dataclass(frozen=True)
class Entities:
    """`of` gives each span's entity. `members` gives a plural's split antecedent, which counts towards its size."""

    of: Mapping[Any, int]
    members: Mapping[int, frozenset[int]]
    sizes: Mapping[int, int]


def span(mention: Mention) -> Span:
    """The ranges of a mention's words: one, unless it is discontinuous."""
    return tuple(sorted(mention.parts)) or ((mention.start, mention.end),)


def entities(
    document: Document, *, singletons: bool, split_antecedents: bool, key: Callable[[Mention], Hashable] = span
) -> Entities:
    """A span that is repeated stays in the first cluster that has it. A referring phrase in none is a singleton."""
    entity_of: dict[Hashable, int] = {}
    for entity, cluster in enumerate(document.clusters):
        for index in cluster:
            entity_of.setdefault(key(document.mentions[index]), entity)
    for entity, mention in enumerate(document.mentions, start=len(document.clusters)):
        if mention.referring and mention.kind == "phrase":
            entity_of.setdefault(key(mention), entity)

    # Plurals that stand for the same entities are one entity, whether or not the annotation says so.
    members = _members(document, set(entity_of.values())) if split_antecedents else {}
    first_plural = {parts: plural for plural, parts in reversed(members.items())}
    for mention_key, entity in entity_of.items():
        if entity in members:
            entity_of[mention_key] = first_plural[members[entity]]

    sizes: dict[int, int] = Counter([*entity_of.values(), *first_plural.values()])
    if not singletons:
        sizes = {entity: size for entity, size in sizes.items() if size > 1}
        entity_of = {mention_key: entity for mention_key, entity in entity_of.items() if entity in sizes}
    return Entities(entity_of, {plural: parts for parts, plural in first_plural.items()}, sizes)


def _members(document: Document, present: set[int]) -> dict[int, frozenset[int]]:
    """The entities that each plural stands for. A member that is itself a plural is replaced by its own members."""
    direct = defaultdict(set)
    for plural, member in document.split_antecedents:
        if plural != member and {plural, member} <= present:
            direct[plural].add(member)
    members = {}
    for plural in sorted(direct):
        reached: set[int] = set()
        waiting = [plural]
        while waiting:
            fresh = direct.get(waiting.pop(), set()) - reached
            reached |= fresh
            waiting += fresh
        singular = reached - direct.keys()
        if singular:
            members[plural] = frozenset(singular)
    return members
