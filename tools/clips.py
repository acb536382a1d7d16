"""Turn the start of a written recipe into what a cook says in a short clip.

The narrations are long, and a word's vector depends on its context. From them alone, a model takes the terse steps of a
short video for talk, and its announced dish for food.
"""

import random
from dataclasses import replace

from features.language.objects import object_after, step_words
from features.language.verbs import SURE
from pipeline import Document, Link, Mention, Sentence

_STEP_COUNTS = range(2, 7)
_ANNOUNCEMENTS = (
    "today I'm cooking a {}",
    "this week we're doing {}",
    "I'm going to show you my {}",
    "let's make a {}",
    "we are going to prepare {} today",
    "here's how I make a {}",
    "tonight I'm making the best {}",
)
_LEADS = (
    *("", "", "", "now", "first ,", "next", "I'll", "we'll", "we", "let's", "we will", "you want to"),
    *("I'm going to", "we're going to", "now we are going to", "now I'm gonna", "you just"),
)
_REMARKS = ("that smells great", "it doesn't take long", "look at that", "you can see it's ready", "I love it", "easy")
_FAREWELLS = ("that's it", "see you next time", "bye", "there you have it", "thank you for joining me", "enjoy")
_REMARK_SHARE = 0.15
_PRONOUN_SHARE = 0.7
"""Of the unspoken objects, so many are spoken."""


def as_clip(recipe: Document, number: int, draw: random.Random) -> Document:
    """The labels are the recipe's own, and `number` tells its clips apart."""
    clip = _Clip()
    if draw.random() > _REMARK_SHARE:
        clip.add_talk(draw.choice(_ANNOUNCEMENTS).format(_dish_of(recipe)))
    for step in range(min(draw.choice(_STEP_COUNTS), len(recipe.sentences))):
        clip.add_step(recipe, step, draw)
        if draw.random() < _REMARK_SHARE:
            clip.add_talk(draw.choice(_REMARKS))
    clip.add_talk(draw.choice(_FAREWELLS))

    places = {index: place for place, index in enumerate(clip.mentions)}
    kept = [link for link in recipe.links if link.anaphor in places and link.antecedent in places]
    links = [Link(places[link.anaphor], places[link.antecedent], link.relation) for link in kept]
    mentions = tuple(clip.mentions.values())
    return Document(f"{recipe.id}.clip-{number}", tuple(clip.words), tuple(clip.sentences), mentions, tuple(links))


def _dish_of(recipe: Document) -> str:
    """The last two words of its title, less any side dish."""
    title = recipe.id.removeprefix("written-").partition("-with-")[0]
    return " ".join(title.split("-")[-2:])


class _Clip:
    """`mentions` has each one by its index in the recipe."""

    def __init__(self) -> None:
        self.words: list[str] = []
        self.sentences: list[Sentence] = []
        self.mentions: dict[int, Mention] = {}

    def add_talk(self, talk: str) -> None:
        start = len(self.words)
        self.words += talk.split()
        self.sentences.append(Sentence(start, len(self.words), instruction=False))

    def add_step(self, recipe: Document, step: int, draw: random.Random) -> None:
        """A step that starts with its verb gets words that lead up to it, and perhaps a pronoun for its null."""
        written = recipe.sentences[step]
        own = {
            index: mention
            for index, mention in enumerate(recipe.mentions)
            if written.start <= mention.start < written.end
        }
        verb, *rest = step_words(recipe, step)
        lead = draw.choice(_LEADS).split() if verb in SURE else []
        has_null = any(mention.kind == "null" for mention in own.values())
        lacks_object = has_null and verb in SURE and object_after([verb, *rest], 0) == "unspoken"
        pronoun = [draw.choice(("it", "it", "them"))] if lacks_object and draw.random() < _PRONOUN_SHARE else []

        start = len(self.words)
        self.words += [*lead, verb, *pronoun, *rest]
        self.sentences.append(Sentence(start, len(self.words)))
        after_verb = start + len(lead) + 1
        shift = len(self.words) - written.end
        for index, mention in own.items():
            if mention.kind == "phrase":
                self.mentions[index] = replace(mention, start=mention.start + shift, end=mention.end + shift)
            elif mention.kind == "null" and pronoun:
                self.mentions[index] = Mention(after_verb, after_verb + 1)
            else:
                self.mentions[index] = Mention(start, len(self.words), mention.kind)
