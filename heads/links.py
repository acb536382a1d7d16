"""From the spans and pairs that a head found to a document's mentions and links."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from heads.scheme import SpanKey, key_of, step_keys
from storage.document import KINDS, Document, Link, Mention
from storage.model_folder import Scheme


class Found(NamedTuple):
    """`label` indexes the scheme's classes."""

    later: SpanKey
    earlier: SpanKey
    label: int
    probability: float

    def directed(self, scheme: Scheme) -> tuple[SpanKey, SpanKey, str]:
        """(anaphor, antecedent, relation)."""
        relation, forward = scheme.classes[self.label]
        return (self.earlier, self.later, relation) if forward else (self.later, self.earlier, relation)


def annotated(
    document: Document,
    scheme: Scheme,
    spans: Mapping[SpanKey, float | None],
    links: Sequence[Found],
    given: Sequence[Mention] | None,
) -> Document:
    """`spans` holds each one's probability. If mentions were `given`, they are kept as they came."""
    linked = {end for link in links for end in (link.later, link.earlier)}
    found = [Mention(*key, probability=chance) for key, chance in spans.items() if scheme.unlinked or key in linked]
    steps = [Mention(*key) for key in step_keys(document) if scheme.steps]
    mentions = [*(found if given is None else given), *steps]
    mentions.sort(key=lambda mention: (mention.start, -mention.end, KINDS.index(mention.kind), mention.parts))
    index = {key_of(mention): number for number, mention in reversed(list(enumerate(mentions)))}
    rows = sorted(
        (index[anaphor], index[antecedent], relation, round(link.probability, 4))
        for link in links
        for anaphor, antecedent, relation in [link.directed(scheme)]
    )
    made = tuple(Link(i, j, name, probability=p) for i, j, name, p in rows)
    return replace(document, mentions=tuple(mentions), links=made)
