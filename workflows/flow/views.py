"""Formats that are written for people: text with its references spelled out, a table of links, graphs and histories."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from features.language.ingredients import food_words
from storage.document import TITLE, Document, Link
from storage.formats.format import Format
from storage.spelling import Spelling, one_line
from workflows.flow.graph import FlowGraph
from workflows.flow.references import References, shown_links
from workflows.flow.tracing import flow_graph

_COLUMNS = "document step anaphor relation antecedent_step antecedent refers_to includes probability"
_SPEAKER = ("i", "me", "my", "mine", "myself")
_NOT_TEXT = re.compile(r"\s*[-=+@＝＋－＠']|[\W\d]+\Z")
"""What a spreadsheet would take for a formula, a number or a date."""


def resolved_text(document: Document) -> str:
    """A line for each step or sentence, with what an anaphor stands for in brackets: `fry it [the leek]`."""
    references, spelling = References(document), Spelling(document)
    members = _members(references)
    after: dict[int, str] = {}
    for index in (index for step in references.in_step for index in step):
        names, mention = _names(references, index) or members.get(index, []), document.mentions[index]
        is_repeated = len(names) == 1 and food_words(names[0])[-1:] == food_words(references.texts[index])[-1:]
        if names and not (references.is_spoken(index) and is_repeated):
            word = mention.end - 1 if mention.kind == "phrase" else references.verb(references.steps[index])
            after[word] = f"{after.get(word, '')} [{', '.join(names)}]"
    lines = []
    for number, step in enumerate(document.sentences, 1):
        words = (spelling.before(at) + spelling.word(at) + after.get(at, "") for at in range(step.start, step.end))
        speaker = f"{step.speaker}: " if step.speaker else ""
        lines.append(one_line(f"{number}. {speaker}{''.join(words)}{spelling.after(step.end - 1)}") + "\n")
    return "".join(lines)


def _names(references: References, index: int) -> list[str]:
    return list(dict.fromkeys(references.texts[at] for at in references.meant(index)))


def _members(references: References) -> dict[int, list[str]]:
    """For each pronoun of a plural with split antecedents, what its members are called."""
    document, names = references.document, dict[int, list[str]]()
    cluster_of = {index: cluster for cluster in document.clusters for index in cluster}
    for plural, member in sorted(_split_antecedents(document), key=lambda pair: document.mentions[pair[0]].start):
        text, speaker = references.texts[member], document.sentences[references.steps[member]].speaker
        called = [references.texts[at] for at in references.behind(member)] or names.get(member)
        called = called or [speaker if speaker and text.lower() in _SPEAKER else text]
        for index in (index for index in cluster_of[plural] if not references.is_spoken(index)):
            names[index] = list(dict.fromkeys([*names.get(index, []), *called]))
    return names


def _histories(document: Document) -> str:
    lines = []
    for ingredient in flow_graph(document).ingredients:
        lines.append(ingredient.name + "  (found in no step)" * (not ingredient.history))
        for state in ingredient.history:
            lines.append(f"  {state.step + 1:3}. {state.action}" + (f"  (as {state.called})" if state.called else ""))
    return "".join(f"{one_line(line)}\n" for line in lines)


def _table(documents: Sequence[Document], lost: Counter[str]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(_COLUMNS.split())
    writer.writerows(map(_cell, row) for document in documents for row in _rows(document))
    # Excel takes a file for UTF-8 only after a byte order mark.
    return "\ufeff" * (not text.getvalue().isascii()) + text.getvalue()


def _rows(document: Document) -> Iterator[list[object]]:
    references = References(document)
    document = references.document

    def name(index: int) -> str:
        mention = document.mentions[index]
        return "(unspoken)" if mention.kind == "null" else Spelling(document).mention(mention)

    def place(link: Link) -> tuple[int, int, int]:
        return references.steps[link.anaphor], link.anaphor, link.antecedent

    def pair(anaphor: int, relation: str, antecedent: int) -> list[object]:
        step, earlier = references.steps[anaphor] + 1, references.steps[antecedent] + 1
        meant = ", ".join(dict.fromkeys(references.texts[at] for at in references.behind(antecedent)))
        return [document.id, step, name(anaphor), relation, earlier, name(antecedent), meant]

    for link, included in sorted(shown_links(document).items(), key=lambda each: place(each[0])):
        includes = ", ".join(name(each.antecedent) for each in included)
        yield [*pair(link.anaphor, link.relation, link.antecedent), includes, link.probability]
    for plural, member in _split_antecedents(document):
        yield [*pair(plural, "split antecedent", member), "", None]


def _split_antecedents(document: Document) -> Iterator[tuple[int, int]]:
    """A plural's first mention, and each member's latest mention before it, or else its first."""
    for plural, member in document.split_antecedents:
        start, anaphor = min((document.mentions[at].start, at) for at in document.clusters[plural])
        places = sorted((document.mentions[at].start, at) for at in document.clusters[member])
        yield anaphor, max((each for each in places if each[0] < start), default=places[0])[1]


def _cell(value: object) -> object:
    return "'" * bool(_NOT_TEXT.match(one_line(value))) + one_line(value) if isinstance(value, str) else value


def _listing(name: str, text_of: Callable[[Document], str], holds: tuple[str, ...]) -> Format:
    def render(documents: Sequence[Document], lost: Counter[str]) -> str:
        return "\n".join(f"{one_line(str(each.meta.get(TITLE) or each.id))}\n{text_of(each)}" for each in documents)

    return Format(name=name, extensions=(".txt",), render=render, holds=holds, is_view=True)


def _drawing(name: str, extensions: tuple[str, ...], draw: Callable[[FlowGraph], str]) -> Format:
    def render(document: Document, stem: str, lost: Counter[str]) -> dict[str, str]:
        return {extensions[0]: draw(flow_graph(document))}

    return Format(name=name, extensions=extensions, render_one=render, holds=("links",), is_view=True)


VIEWS = (
    _listing("text", resolved_text, ("links", "clusters")),
    Format(name="csv", extensions=(".csv",), render=_table, holds=("links", "clusters"), is_view=True),
    _drawing("dot", (".dot",), FlowGraph.to_dot),
    _drawing("svg", (".svg",), FlowGraph.to_svg),
    _listing("history", _histories, ("links",)),
)
