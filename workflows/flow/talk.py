"""Views leave out talk, but a step may refer into it: `I've got two leeks`, and later `slice them`."""

from collections import defaultdict
from dataclasses import replace

from storage.document import Document, Link, Mention
from storage.lexicon import DEMONSTRATIVES, THING_PRONOUNS

_MOST_ANTECEDENTS = 50
"""Of one mention in talk, as many as a view names."""


def past_talk(document: Document) -> Document:
    """The document with only the links of its steps. Each ends in a step, or at a phrase that talk brought in.

    A link to talk that itself refers back goes on to where that leads.
    """
    if not document.has_talk:
        return document
    mentions = document.mentions
    onward: defaultdict[int, dict[int, Link]] = defaultdict(dict)  # For each anaphor, its links by their antecedent.
    for link in sorted(document.links, key=lambda link: mentions[link.anaphor].start):
        antecedent = mentions[link.antecedent]
        if _is_in_talk(document, antecedent) and onward[link.antecedent]:
            further = list(onward[link.antecedent].values())[-_MOST_ANTECEDENTS:]
            onward[link.anaphor] |= {second.antecedent: _joined(link, second) for second in further}
        elif not _is_in_talk(document, antecedent) or _names_something(document, antecedent):
            onward[link.anaphor][link.antecedent] = link

    in_steps = [anaphor for anaphor in onward if not _is_in_talk(document, mentions[anaphor])]
    return replace(document, links=tuple(link for anaphor in in_steps for link in onward[anaphor].values()))


def home_sentences(document: Document) -> list[int]:
    """For each mention, its sentence. A phrase of talk counts as part of the first step that links to it.

    The document is one that `past_talk` gave.
    """
    homes = [document.sentence_index(mention.start) for mention in document.mentions]
    for link in sorted(document.links, key=lambda link: homes[link.anaphor]):
        if homes[link.antecedent] not in document.step_numbers:
            homes[link.antecedent] = homes[link.anaphor]
    return homes


def _is_in_talk(document: Document, mention: Mention) -> bool:
    return document.sentence_index(mention.start) not in document.step_numbers


def _names_something(document: Document, mention: Mention) -> bool:
    wording = " ".join(document.words[mention.start : mention.end]).lower()
    return mention.kind == "phrase" and wording not in THING_PRONOUNS["en"] and wording not in DEMONSTRATIVES


def _joined(first: Link, second: Link) -> Link:
    """One link for two in a row. Coreference changes nothing, so the other's relation holds."""
    relation = second.relation if first.relation == "coreference" else first.relation
    probabilities = [link.probability for link in (first, second) if link.probability is not None]
    return Link(first.anaphor, second.antecedent, relation, probability=min(probabilities, default=None))
