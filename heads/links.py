"""From the spans and pairs that a head found to a document's mentions and links."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from heads.scheme import SpanKey, key_of, step_keys
from heads.thresholds import shown
from storage.document import KINDS, Document, Link, Mention
from storage.model_folder import Scheme

FoundMentions = Mapping[SpanKey, float | None]
"""The probability of each mention, or None for one that is given."""


class FoundLink(NamedTuple):
    """`label` indexes the scheme's classes, which also say which end is the anaphor."""

    later: SpanKey
    earlier: SpanKey
    label: int
    probability: float

    def directed(self, scheme: Scheme) -> tuple[SpanKey, SpanKey, str]:
        """(anaphor, antecedent, relation)."""
        relation, points_forward = scheme.classes[self.label]
        if points_forward:
            return self.earlier, self.later, relation
        return self.later, self.earlier, relation


def with_links(
    document: Document,
    scheme: Scheme,
    found_mentions: FoundMentions,
    found_links: Sequence[FoundLink],
    given: Sequence[Mention] | None,
) -> Document:
    """The annotated document. If mentions were `given`, they are kept as they came."""
    mentions = _worth_keeping(found_mentions, found_links, scheme) if given is None else list(given)
    if scheme.steps:
        mentions += [Mention(*key) for key in step_keys(document)]
    mentions.sort(key=lambda mention: (mention.start, -mention.end, KINDS.index(mention.kind), mention.parts))

    indexes: dict[SpanKey, int] = {}
    for index, mention in enumerate(mentions):
        indexes.setdefault(key_of(mention), index)
    links = []
    for found in found_links:
        anaphor, antecedent, relation = found.directed(scheme)
        links.append(Link(indexes[anaphor], indexes[antecedent], relation, probability=shown(found.probability)))
    links.sort(key=lambda link: (link.anaphor, link.antecedent, link.relation))
    return replace(document, mentions=tuple(mentions), links=tuple(links))


def _worth_keeping(mentions: FoundMentions, links: Sequence[FoundLink], scheme: Scheme) -> list[Mention]:
    """Where the corpus annotates only mentions that have a link, so does the model."""
    linked = {end for link in links for end in (link.later, link.earlier)}
    return [
        Mention(*key, probability=probability)
        for key, probability in mentions.items()
        if scheme.unlinked or key in linked
    ]
