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
    return tuple(sorted(mention.parts)) or ((mention.start, mention.end),)


def entities(
    document: Document, *, singletons: bool, split_antecedents: bool, key: Callable[[Mention], Hashable] = span
) -> Entities:
    """A span that is repeated stays in the first cluster that has it. A referring phrase in none is a singleton."""
    of: dict[Hashable, int] = {}
    for entity, cluster in enumerate(document.clusters):
        for index in cluster:
            of.setdefault(key(document.mentions[index]), entity)
    for entity, mention in enumerate(document.mentions, len(document.clusters)):
        if mention.referring and mention.kind == "phrase":
            of.setdefault(key(mention), entity)
    members = _members(document, set(of.values())) if split_antecedents else {}
    # Plurals that stand for the same entities are one entity, whether or not the annotation says so.
    first = {parts: plural for plural, parts in reversed(members.items())}
    of = {each: first[members[entity]] if entity in members else entity for each, entity in of.items()}
    sizes = Counter([*of.values(), *first.values()])
    return Entities(
        {each: entity for each, entity in of.items() if singletons or sizes[entity] > 1},
        {plural: parts for parts, plural in first.items()},
        {entity: size for entity, size in sizes.items() if singletons or size > 1},
    )


def _members(document: Document, present: set[int]) -> dict[int, frozenset[int]]:
    """A member that is itself a plural is replaced by its own members."""
    direct = defaultdict(set)
    for plural, member in document.split_antecedents:
        if plural != member and {plural, member} <= present:
            direct[plural].add(member)
    members = {}
    for plural in sorted(direct):
        reached, waiting = set[int](), [plural]
        while waiting:
            fresh = direct.get(waiting.pop(), set()) - reached
            reached |= fresh
            waiting += fresh
        if singular := reached - direct.keys():
            members[plural] = frozenset(singular)
    return members
