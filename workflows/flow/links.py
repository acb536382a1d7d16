"""The links that a view shows of a document, whether it has links or clusters."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from storage.document import Document, Link

_SAME_THING = ("coref", "ident", "transformed")
"""Found in the labels of relations whose anaphor is its antecedent, though it may have been cut or cooked since."""


def shown_links(document: Document) -> dict[Link, list[Link]]:
    """The links to show, each with those that it includes: a link to a step includes those to the step's mentions."""
    mentions = document.mentions

    def anaphor_and_step(link: Link) -> tuple[int, int]:
        return link.anaphor, document.sentence_index(mentions[link.antecedent].start)

    to_steps = {anaphor_and_step(link): link for link in document.links if mentions[link.antecedent].kind == "step"}
    shown: dict[Link, list[Link]] = {}
    included_in: dict[Link, Link] = {}
    for link in document.links:
        link_to_step = to_steps.get(anaphor_and_step(link), link)
        if link_to_step == link:
            shown[link] = []
        else:
            included_in[link] = link_to_step
    for link, link_to_step in included_in.items():
        shown[link_to_step].append(link)
    return shown


def is_identity(link: Link) -> bool:
    return any(word in link.relation.lower() for word in _SAME_THING)


def split_antecedent_mentions(document: Document) -> Iterator[tuple[int, int]]:
    """For each member of a plural: the plural's first mention, and the member's latest before it, or else its first."""

    def in_order(cluster: int) -> list[int]:
        return sorted(document.clusters[cluster], key=lambda index: (document.mentions[index].start, index))

    for plural, member in document.split_antecedents:
        anaphor = in_order(plural)[0]
        candidates = in_order(member)
        earlier = [index for index in candidates if document.mentions[index].start < document.mentions[anaphor].start]
        yield anaphor, earlier[-1] if earlier else candidates[0]


def with_clusters_as_links(document: Document) -> Document:
    """Each member of a cluster points to the one before it."""
    links = []
    for cluster in document.clusters:
        members = sorted(cluster, key=lambda index: document.mentions[index].start)
        links += [Link(later, earlier, "coreference") for earlier, later in pairwise(members)]
    return replace(document, links=tuple(links))
