"""Each anaphor's antecedents as a reader wants them: each once, and in words."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from features.language import ingredients
from features.language.actions import starts_with_verb
from features.language.verbs import VERBS
from storage.document import Document, Link
from storage.lexicon import PRONOUNS, word_set
from storage.spelling import Spelling

MOST_NAMED = 50
"""An anaphor is spelled out with its latest antecedents alone. In a long run of `add salt to it`, each `it` stands for
all that came before, so naming them all would take the square of the length. Annotated recipes reach 15."""

_PRONOUNS = word_set("all both everything").union(*PRONOUNS.values())
_WORDS_BEFORE_A_MENTION = 20
_WORDS_SEARCHED_FOR_A_VERB = 40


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


def split_antecedent_mentions(document: Document) -> Iterator[tuple[int, int]]:
    """For each member of a plural: the plural's first mention, and the member's latest before it, or else its first."""

    def in_order(cluster: int) -> list[int]:
        return sorted(document.clusters[cluster], key=lambda index: (document.mentions[index].start, index))

    for plural, member in document.split_antecedents:
        anaphor = in_order(plural)[0]
        candidates = in_order(member)
        earlier = [index for index in candidates if document.mentions[index].start < document.mentions[anaphor].start]
        yield anaphor, earlier[-1] if earlier else candidates[0]


class References:
    """What the mentions of a document stand for. A mention is given by its index, and a step by its sentence's."""

    def __init__(self, document: Document) -> None:
        self.document = document if document.links else _with_clusters_as_links(document)
        mentions = document.mentions

        self.texts = _spelled_mentions(document)
        """For each mention its words, which a null and a whole step lack."""
        self.steps = [document.sentence_index(mention.start) for mention in mentions]
        """For each mention, the step in which it is."""

        self.in_step: list[list[int]] = [[] for _ in document.sentences]
        """For each step, its null and then its phrases in order."""
        for index in sorted(range(len(mentions)), key=lambda i: (mentions[i].start, mentions[i].kind != "null")):
            if mentions[index].kind != "step":
                self.in_step[self.steps[index]].append(index)
        self.in_order = [index for step in self.in_step for index in step]
        """The nulls and phrases of all the steps."""

        self.links: defaultdict[int, list[Link]] = defaultdict(list)
        """For each anaphor, its links that are shown."""
        for link in shown_links(self.document):
            self.links[link.anaphor].append(link)

        self._meant: dict[int, list[int]] = {}
        for index in self.in_order:  # Each one builds on those before it.
            self._meant[index] = self._follow_links(index)

    def is_spoken(self, index: int) -> bool:
        """Whether a mention names what it stands for, as a pronoun, a null and a step do not."""
        text = self.texts[index]
        return bool(text) and not _PRONOUNS.issuperset(text.lower().split())

    def meant(self, index: int) -> list[int]:
        """The spoken mentions that an anaphor stands for, behind any pronouns, nulls and steps."""
        return self._meant.get(index, [])

    def behind(self, index: int) -> list[int]:
        """The spoken mentions that an antecedent is or stands for. A step stands for its foods."""
        if self.document.mentions[index].kind == "step":
            foods = [food for food in self.handled(self.steps[index]) if self.links[food] or self._names_food(food)]
        else:
            foods = [index]
        spoken = []
        for food in foods:
            spoken += [food] if self.is_spoken(food) else self.meant(food)
        return spoken

    def names(self, mentions: Sequence[int]) -> list[str]:
        """The words of these mentions, each once. An ellipsis stands for those before the last `MOST_NAMED`."""
        names = list(dict.fromkeys(self.texts[index] for index in mentions[-MOST_NAMED:]))
        return ["…", *names] if len(mentions) > MOST_NAMED else names

    def handled(self, step: int) -> list[int]:
        """A step's mentions that may be food."""
        return [index for index in self.in_step[step] if self._may_be_food(index)]

    def is_tool(self, index: int) -> bool:
        """A word such as `dish` is food if it refers to food, and `it` is a tool if it refers to one."""
        earlier = self.meant(index)
        if self.is_spoken(index):
            return ingredients.is_tool(self.texts[index]) and self._are_all_tools(earlier)
        return bool(earlier) and self._are_all_tools(earlier)

    def words_before(self, index: int) -> Sequence[str]:
        """The words of a mention's step that lead up to it."""
        start = self.document.mentions[index].start
        step_start = self.document.sentences[self.steps[index]].start
        return self.document.words[max(step_start, start - _WORDS_BEFORE_A_MENTION) : start]

    def verb(self, step: int) -> int:
        """The word after which a step's unspoken object belongs."""
        sentence = self.document.sentences[step]
        end = min(sentence.end, sentence.start + _WORDS_SEARCHED_FOR_A_VERB)
        words = [word.lower() for word in self.document.words[sentence.start : end]]
        for position, word in enumerate(words):
            if word in VERBS and (position == 0 or starts_with_verb(words[position:])):
                return sentence.start + position
        return sentence.start

    def _follow_links(self, anaphor: int) -> list[int]:
        found: set[int] = set()
        for link in self.links[anaphor]:
            found.update(self.behind(link.antecedent))
        # A food that several antecedents lead back to keeps its latest name.
        former_names: set[int] = set()
        for index in found:
            former_names.update(self.meant(index))
        latest_names = (found - former_names) or found
        ordered = sorted(latest_names, key=lambda index: self.document.mentions[index].start)
        return ordered[-(MOST_NAMED + 1) :]  # One more, so that `names` can tell that some are left out.

    def _may_be_food(self, index: int) -> bool:
        text = self.texts[index]
        return not text or not (self.is_tool(index) or ingredients.is_abstract(text))

    def _names_food(self, index: int) -> bool:
        return self.is_spoken(index) and not ingredients.is_shape(self.texts[index])

    def _are_all_tools(self, mentions: Iterable[int]) -> bool:
        return all(ingredients.is_tool(self.texts[index]) for index in mentions)


def _spelled_mentions(document: Document) -> list[str]:
    spelling = Spelling(document)
    texts = [spelling.mention(mention) if mention.kind == "phrase" else "" for mention in document.mentions]
    return [text.lstrip(":;, ") or text for text in texts]


def _with_clusters_as_links(document: Document) -> Document:
    """Each member of a cluster points to the one before it."""
    links = []
    for cluster in document.clusters:
        members = sorted(cluster, key=lambda index: document.mentions[index].start)
        links += [Link(later, earlier, "coreference") for earlier, later in pairwise(members)]
    return replace(document, links=tuple(links))
