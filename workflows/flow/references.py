"""Each anaphor's antecedents as a reader wants them: each once, and in words."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

from features.language import ingredients
from features.language.actions import starts_with_verb
from features.language.verbs import VERBS
from storage.document import Document, Link
from storage.lexicon import PRONOUNS, word_set
from storage.spelling import Spelling

_PRONOUNS = word_set("all both everything").union(*PRONOUNS.values())


def shown_links(document: Document) -> dict[Link, list[Link]]:
    """The links to show, each with those that it includes: a link to a step includes those to the step's mentions."""
    mentions = document.mentions

    def place(link: Link) -> tuple[int, int]:
        return link.anaphor, document.sentence_index(mentions[link.antecedent].start)

    to_steps = {place(link): link for link in document.links if mentions[link.antecedent].kind == "step"}
    included = {x: to_steps[place(x)] for x in document.links if to_steps.get(place(x), x) != x}
    shown: dict[Link, list[Link]] = {link: [] for link in document.links if link not in included}
    for link, step in included.items():
        shown[step].append(link)
    return shown


def _chained(document: Document) -> Document:
    """Each member of a cluster points to the one before it."""
    chains = (sorted(each, key=lambda at: document.mentions[at].start) for each in document.clusters)
    return replace(document, links=tuple(Link(b, a, "coreference") for each in chains for a, b in pairwise(each)))


class References:
    """Mentions go by their indexes. `texts` spells each, and `in_step` lists a step's phrases and nulls in order."""

    def __init__(self, document: Document) -> None:
        document = document if document.links else _chained(document)
        self.document, spelling, mentions = document, Spelling(document), document.mentions
        spelled = (spelling.mention(each) if each.kind == "phrase" else "" for each in mentions)
        self.texts = [text.lstrip(":;, ") or text for text in spelled]
        self.steps = [document.sentence_index(each.start) for each in mentions]
        self.in_step: list[list[int]] = [[] for _ in document.sentences]
        for index in sorted(range(len(mentions)), key=lambda at: (mentions[at].start, mentions[at].kind != "null")):
            if mentions[index].kind != "step":
                self.in_step[self.steps[index]].append(index)
        self.links: defaultdict[int, list[Link]] = defaultdict(list)
        for link in shown_links(document):
            self.links[link.anaphor].append(link)
        self._meant: dict[int, list[int]] = {}
        for step in self.in_step:
            for index in step:
                self._meant[index] = self._follow(index)

    def is_spoken(self, index: int) -> bool:
        """Whether a mention names what it stands for."""
        return bool(self.texts[index]) and not _PRONOUNS.issuperset(self.texts[index].lower().split())

    def meant(self, index: int) -> list[int]:
        """The spoken mentions that an anaphor stands for, behind any pronouns, nulls and steps."""
        return self._meant.get(index, [])

    def handled(self, step: int) -> list[int]:
        """A step's mentions that may be food."""
        spoken = ((index, self.texts[index]) for index in self.in_step[step])
        return [at for at, text in spoken if not text or not (self.is_tool(at) or ingredients.is_abstract(text))]

    def is_tool(self, index: int) -> bool:
        """A word such as `dish` is food if it refers to food."""
        earlier = self.meant(index)
        if self.is_spoken(index):
            return ingredients.is_tool(self.texts[index]) and (not earlier or self._are_tools(earlier))
        return bool(earlier) and self._are_tools(earlier)

    def _are_tools(self, mentions: Iterable[int]) -> bool:
        return all(ingredients.is_tool(self.texts[index]) for index in mentions)

    def behind(self, index: int) -> list[int]:
        """The spoken mentions that an antecedent is or stands for. A step stands for its foods."""
        foods = [index]
        if self.document.mentions[index].kind == "step":
            foods = [at for at in self.handled(self.steps[index]) if self.links[at] or self._is_food(at)]
        return [at for food in foods for at in ([food] if self.is_spoken(food) else self.meant(food))]

    def before(self, index: int) -> Sequence[str]:
        """The words of a mention's step up to it."""
        start = self.document.mentions[index].start
        return self.document.words[max(self.document.sentences[self.steps[index]].start, start - 20) : start]

    def verb(self, step: int) -> int:
        """The word after which a step's unspoken object belongs."""
        start, end = self.document.sentences[step].start, self.document.sentences[step].end
        words = [word.lower() for word in self.document.words[start : min(end, start + 40)]]
        verbs = (at for at, word in enumerate(words) if word in VERBS and (at == 0 or starts_with_verb(words[at:])))
        return start + next(verbs, 0)

    def _follow(self, index: int) -> list[int]:
        found = {at for link in self.links[index] for at in self.behind(link.antecedent)}
        # A food that several antecedents lead back to keeps its latest name.
        earlier = {at for index in found for at in self.meant(index)}
        return sorted(found - earlier or found, key=lambda at: self.document.mentions[at].start)

    def _is_food(self, index: int) -> bool:
        return self.is_spoken(index) and not ingredients.is_shape(self.texts[index])
