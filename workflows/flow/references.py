"""Each anaphor's antecedents as a reader wants them: each once, and in words."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from features.language import ingredients
from features.language.objects import Object, find_verb, object_after, shares_object, step_words
from storage.document import ENTITY_TYPE, Document, Link, Mention
from storage.lexicon import PRONOUNS, language_of, word_set
from storage.spelling import Spelling
from workflows.flow.agreement import Agreement
from workflows.flow.links import is_identity, shown_links, with_clusters_as_links
from workflows.flow.talk import home_sentences, past_talk
from workflows.flow.waste import Waste

MOST_NAMED = 50
"""An anaphor is spelled out with its latest antecedents alone. In a long run of `add salt to it`, each `it` stands for
all that came before, so naming them all would take the square of the length. Annotated recipes reach 15."""

_PRONOUNS = word_set("all both everything").union(*PRONOUNS.values())
_WORDS_BEFORE_A_MENTION = 20


class References:
    """What the mentions of a document stand for. A mention is given by its index, and a step by its sentence's."""

    def __init__(self, document: Document) -> None:
        self.document = past_talk(document) if document.links else with_clusters_as_links(document)
        mentions = document.mentions

        self.texts = _spelled_mentions(document)
        """For each mention its words, which a null and a whole step lack."""
        self.steps = home_sentences(self.document)
        """For each mention, the step in which it is, or which takes it up from talk."""

        self.types = [_type_of(mention, text) for mention, text in zip(mentions, self.texts, strict=True)]
        """For each phrase one of `MENTION_TYPES`."""

        self.in_step: list[list[int]] = [[] for _ in document.sentences]
        """For each step, its null and then its phrases in order. Talk has none."""
        for index in sorted(range(len(mentions)), key=lambda i: (mentions[i].start, mentions[i].kind != "null")):
            if mentions[index].kind != "step" and self.steps[index] in document.step_numbers:
                self.in_step[self.steps[index]].append(index)
        self.in_order = [index for step in self.in_step for index in step]
        """The nulls and phrases of all the steps."""

        self.waste = Waste(self.document, self.texts, self.in_step)
        self.anaphors = {link.anaphor for link in self.document.links}
        """The mentions that refer to something, though none of their links may be left."""
        self._agreement = Agreement(self.document, self.texts, self.types, self.steps) if document.flow else None
        if self._agreement:
            self.document = replace(self.document, links=tuple(filter(self._agreement.allows, self.document.links)))

        self.links: defaultdict[int, list[Link]] = defaultdict(list)
        """For each anaphor, its links that are shown."""
        for link in shown_links(self.document):
            self.links[link.anaphor].append(link)

        self._meant: dict[int, list[int]] = {}
        for index in self.in_order:  # Each one builds on those before it.
            self._meant[index] = self._follow_links(index)

    def credible_links(self) -> dict[Link, list[Link]]:
        """The links to show, less those of a recipe's predicted links that its own words contradict."""
        shown = shown_links(self.document)
        if not any(mention.kind == "step" for mention in self.document.mentions):
            return shown
        credible = {}
        for link, included in shown.items():
            if link.probability is None or not self._is_contradicted(link):
                credible[link] = [part for part in included if not self._is_contradicted(part)]
        return credible

    def is_spoken(self, index: int) -> bool:
        """Whether a mention names what it stands for, as a pronoun, a null and a step do not."""
        text = self.texts[index]
        return bool(text) and not _PRONOUNS.issuperset(text.lower().split())

    def meant(self, index: int) -> list[int]:
        """The spoken mentions that an anaphor stands for, behind any pronouns, nulls and steps."""
        return self._meant.get(index, [])

    def behind(self, link: Link) -> list[int]:
        """The spoken mentions that a link's antecedent is or stands for. A step stands for its foods.

        `the top` stands for the food whose top it is, and what has been thrown away stands for nothing.
        """
        is_step = self.document.mentions[link.antecedent].kind == "step"
        foods = self._foods_in(self.steps[link.antecedent]) if is_step else [link.antecedent]
        return self._spoken_for(foods, self.steps[link.anaphor])

    def names(self, mentions: Sequence[int]) -> list[str]:
        """The words of these mentions, each once. An ellipsis stands for those before the last `MOST_NAMED`."""
        texts = [ingredients.without_region(self.texts[index]) for index in mentions[-MOST_NAMED:]]
        names = list(dict.fromkeys(texts))
        return ["…", *names] if len(mentions) > MOST_NAMED else names

    def handled(self, step: int) -> list[int]:
        """A step's mentions that may be food."""
        return [index for index in self.in_step[step] if self._may_be_food(index)]

    def is_tool(self, index: int) -> bool:
        """A word such as `dish` is food if it refers to food, and `it` is a tool if it refers to one."""
        earlier = self.meant(index)
        if self.is_spoken(index):
            return self.types[index] == "tool" and self._are_all_tools(earlier)
        return bool(earlier) and self._are_all_tools(earlier)

    def is_part(self, index: int) -> bool:
        """Whether a mention is only a part or a by-product of what it refers to, as `the seeds` and `the juice` are."""
        links = self.links[index]
        text = self.texts[index]
        has_its_name = text and any(ingredients.have_same_head(text, self.texts[whole]) for whole in self.meant(index))
        if has_its_name:
            return False
        if index in self.waste.named and (self.is_spoken(index) or not any(map(is_identity, links))):
            return True
        if self.types[index] == "preparation":
            return False
        bridges_to_one = len(links) == 1 and not is_identity(links[0])
        if bridges_to_one and self.document.mentions[links[0].antecedent].kind != "step":
            return self.is_spoken(index) or not text  # `it` and `them` are never parts.
        return self.is_spoken(index) and ingredients.is_region(text)

    def words_before(self, index: int) -> Sequence[str]:
        """The words of a mention's step that lead up to it."""
        start = self.document.mentions[index].start
        step_start = self.document.sentences[self.document.sentence_index(start)].start
        return self.document.words[max(step_start, start - _WORDS_BEFORE_A_MENTION) : start]

    def place_of_null(self, step: int) -> int | None:
        """The verb after which a step's unspoken object can be said, if there is one."""
        start = self.document.sentences[step].start
        if language_of(self.document.language) not in ("en", None):
            return start
        verb = find_verb(step_words(self.document, step))
        return start + verb if verb is not None and self._object_of(step) == "unspoken" else None

    def _object_of(self, step: int) -> Object:
        document = self.document
        words = step_words(document, step)
        verb = find_verb(words)
        if verb is None or language_of(document.language) not in ("en", None):
            return "unclear"
        is_closed = Spelling(document).after(document.sentences[step].end - 1) not in ("", ",")
        goes_on = step + 1 < len(document.sentences) and not is_closed
        if goes_on and shares_object(words, step_words(document, step + 1)):
            return "spoken"
        return object_after(words, verb)

    def _is_contradicted(self, link: Link) -> bool:
        """Nothing refers to what was thrown away, and a verb that has its object has no unspoken one."""
        step = self.steps[link.anaphor]
        is_null = self.document.mentions[link.anaphor].kind == "null"
        is_false_null = is_null and self._object_of(step) in ("spoken", "forbidden")
        discarded = self._discarded_by(link.anaphor)
        discards_more = bool(discarded) and link.antecedent not in discarded
        has_gone = self.waste.has_gone(link.antecedent, step) or bool(self._discarded_by(link.antecedent))
        return is_false_null or discards_more or has_gone

    def _discarded_by(self, index: int) -> list[int]:
        """For `them` in `scoop out the seeds and discard them`, the seeds."""
        is_pronoun_or_null = not self.is_spoken(index) and self.document.mentions[index].kind != "step"
        return self.waste.just_removed.get(self.steps[index], []) if is_pronoun_or_null else []

    def _foods_in(self, step: int) -> list[int]:
        return [food for food in self.handled(step) if self.links[food] or self._names_food(food)]

    def _spoken_for(self, foods: Sequence[int], step: int) -> list[int]:
        """The spoken mentions that these are or stand for, as far as they are left in a step."""
        spoken = []
        for food in foods:
            is_own_name = self.is_spoken(food) and not ingredients.is_region(self.texts[food])
            is_cut_away = self.waste.has_gone(food, step) and self.is_part(food)
            spoken += [food] if is_own_name and not is_cut_away else self.meant(food)
        return [food for food in spoken if not self.waste.has_gone(food, step)]

    def _foods_by_the_flow(self, index: int) -> list[int]:
        """For `the coffee mixture` or `the mash` without a link, the foods of the one step that gives such a thing."""
        if self._agreement is None or self.links[index] or self.types[index] != "preparation":
            return []
        step = self.steps[index]
        namesakes = set(ingredients.namesakes(self.texts[index]))
        fitting = []
        for giver in self._agreement.predicted_givers(step):
            foods = self._spoken_for(self._foods_in(giver), step)
            words = step_words(self.document, giver)
            verb = find_verb(words)
            clues = [self.texts[food] for food in foods if self.types[food] == "food"]
            if verb is not None:
                clues.append(words[verb])
            if not namesakes.isdisjoint(ingredients.stems(" ".join(clues))):
                fitting.append(foods)
        return fitting[0] if len(fitting) == 1 else []

    def _follow_links(self, anaphor: int) -> list[int]:
        discarded = self._discarded_by(anaphor)
        if discarded:
            return discarded
        found = set(self._foods_by_the_flow(anaphor))
        for link in self.links[anaphor]:
            for index in self.behind(link):
                found.update(self._wholes_named_by(anaphor, index) or [index])
        found = {index for index in found if self.types[index] != "other"} or found
        # A food that several antecedents lead back to keeps its latest name.
        former_names: set[int] = set()
        for index in found:
            if not self.is_part(index):
                former_names.update(self.meant(index))
        latest_names = (found - former_names) or found
        ordered = sorted(latest_names, key=lambda index: self.document.mentions[index].start)
        return ordered[-(MOST_NAMED + 1) :]  # One more, so that `names` can tell that some are left out.

    def _wholes_named_by(self, anaphor: int, antecedent: int) -> list[int]:
        """After `remove the bones`, `the chicken` is the chicken again, though its link may lead to the bones."""
        if not (self.is_spoken(anaphor) and self.is_part(antecedent)):
            return []
        text = self.texts[anaphor]
        return [whole for whole in self.meant(antecedent) if ingredients.have_same_head(text, self.texts[whole])]

    def _may_be_food(self, index: int) -> bool:
        return not (self.is_tool(index) or (self.is_spoken(index) and self.types[index] == "other"))

    def _names_food(self, index: int) -> bool:
        return self.is_spoken(index) and self.types[index] != "part"

    def _are_all_tools(self, mentions: Iterable[int]) -> bool:
        return all(self.types[index] == "tool" for index in mentions)


def _type_of(mention: Mention, text: str) -> str:
    """What a type head gave it, or else what its words show. Those also know some tools that the head misses."""
    if mention.kind != "phrase":
        return ""
    by_words = ingredients.mention_type(text)
    given = mention.meta.get(ENTITY_TYPE)
    return str(given) if given in ingredients.MENTION_TYPES and by_words != "tool" else by_words


def _spelled_mentions(document: Document) -> list[str]:
    spelling = Spelling(document)
    texts = [spelling.mention(mention) if mention.kind == "phrase" else "" for mention in document.mentions]
    return [text.lstrip(":;, ") or text for text in texts]
