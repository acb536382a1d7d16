"""Find where an English instruction throws something away or takes it out. All words are in lower case."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from features.language.ingredients import food_words, stems
from storage.lexicon import word_set

Manner = Literal["discarded", "saved", "poured off", "removed"]
"""What is `saved` is kept for another dish. What is only `removed` may well be used later."""

_DISCARDING = word_set("aspirate discard discarding rid")
_BEFORE_A_VERB = word_set(", ( - – ; : and can carefully get just may now or simply then to")
_THROWING = word_set("chuck throw throwing toss")
_POURING = word_set("drain draining pour pouring skim skimming spoon tip wipe")
_REMOVING = word_set("remove removing trim trimming")
_REMOVING_WITH_PARTICLE = word_set(
    "break chop chopping cut cutting fish lift peel pick pull scoop scooping scrape slice snap snip strain take"
)
_SAVING = word_set("freeze keep refrigerate reserve reserving save saving store use")
_OTHER_USES = word_set("dish purpose purposes recipe recipes use uses")
_PARTICLES = word_set("away off out")
_NEGATIONS = word_set("don't dont n't never not without")
_WORDS_TO_A_PARTICLE = 6

_WASTE = word_set(
    """backbone beard bone cartilage casing core end eye fat foam giblet gill gristle gut hull husk innard membrane
    offal peel pip pit pith rind root scale scum seed shell silverskin sinew skin stalk stem stone string vein"""
)
_FLAVOURINGS = word_set("bay bouquet cinnamon kombu sachet sprig teabag")
"""They are cooked in the dish, and taken out before it is served."""
_SOME_OF_IT = word_set("any but excess extra half most outer remaining rest some tough unopened")
_USES = word_set("boiling cooking soaking")


class Removal(NamedTuple):
    """The index of its `verb`, and of the word at which an object would start."""

    verb: int
    object: int
    manner: Manner


def find_removals(words: Sequence[str]) -> Iterator[Removal]:
    for index in range(len(words)):
        manner = _manner(words, index)
        if manner and _NEGATIONS.isdisjoint(words[max(index - 2, 0) : index]):
            start = index + 1
            while start < len(words) and (words[start] in _PARTICLES or words[start] == "of"):
                start += 1
            yield Removal(index, start, manner)


def _manner(words: Sequence[str], index: int) -> Manner | None:
    word = words[index]
    following = words[index + 1 : index + 1 + _WORDS_TO_A_PARTICLE]
    particle = following[0] if following else ""
    if word in _DISCARDING or (word == "dispose" and particle == "of"):
        # Bakers also have `the sourdough discard`.
        return "discarded" if index == 0 or word == "discarding" or words[index - 1] in _BEFORE_A_VERB else None
    if word in _THROWING and ("away" in following or "out" in following[:2]):
        return "discarded"
    if word in _SAVING and _is_for_another_dish(words[index:]):
        return "saved"
    if word in _POURING and (particle in ("away", "off") or (word == "skim" and particle in ("any", "the"))):
        return "poured off"
    if word in _REMOVING or (word in _REMOVING_WITH_PARTICLE and particle in _PARTICLES):
        return "removed"
    return None


def _is_for_another_dish(words: Sequence[str]) -> bool:
    for first, second, third in zip(words, words[1:], words[2:], strict=False):
        is_another = second in ("another", "other") and third in _OTHER_USES and (first, third) != ("in", "dish")
        if first in ("for", "in") and (is_another or (second, third) == ("something", "else")):
            return True
    return False


def is_waste(text: str) -> bool:
    """Whether a mention names a part that is seldom eaten, as `the seeds of the melon` does."""
    return not _WASTE.isdisjoint(food_words(text.partition(" of ")[0])[-1:])


def is_flavouring(text: str) -> bool:
    return not _FLAVOURINGS.isdisjoint(stems(text))


def names_all_of(text: str, earlier: str) -> bool:
    """`the cooking water` is all of `salted water`, and `any excess oil` is not all of `oil`."""
    own = [word for word in food_words(text) if word not in _USES]
    other = food_words(earlier)
    is_same_food = bool(own) and own[-1:] == other[-1:] and set(own) <= set(other)
    return is_same_food and _SOME_OF_IT.isdisjoint(text.lower().split())
