"""Language tags, and the pronouns and function words that rules, models and metrics go by. All are in lower case.

Saved models and published scores depend on these sets, and on the order of the classes. Add a set; change none.
"""

from functools import cache


@cache
def language_of(tag: str | None) -> str | None:
    """`en` for `en-GB`, `EN_us` or `eng`, and None where no one language is stated. What is no tag stays as it is."""
    tag = (tag or "").strip().lower()
    if not tag:
        return None
    import langcodes  # Its tables take a while to load, and many corpora state no language.

    try:
        language = langcodes.get(tag).language
    except ValueError:
        return "en" if tag == "english" else tag
    return None if language in ("mul", "zxx") else language


def word_set(listing: str) -> frozenset[str]:
    return frozenset(listing.split())


DEMONSTRATIVES = word_set("this that these those")
POSSESSIVES = word_set("my our your his her its their")
PERSONAL_PRONOUNS = {
    "speaker": word_set("i me my mine myself im"),
    "speakers": word_set("we us our ours ourselves 's s"),
    "addressee": word_set("you your yours yourself yourselves u ur ya thou thee thy"),
    "he": word_set("he him his himself"),
    "she": word_set("she her hers herself"),
    "it": word_set("it its itself"),
    "they": word_set("they them their theirs themselves em 'em"),
}
"""With `im` and `s`, as transcripts without apostrophes spell `I'm` and the end of `let's`."""

PRONOUN_CLASSES = PERSONAL_PRONOUNS | {
    "demonstrative": DEMONSTRATIVES,
    "place": word_set("here there"),
    "relative": word_set("who whom whose which what where"),
}
DETERMINER_CLASSES = {
    "definite": word_set("the"),
    "pointing": DEMONSTRATIVES,
    "indefinite": word_set("a an some any another no many"),
    "possessed": POSSESSIVES,
}

THING_PRONOUNS = {
    "en": DEMONSTRATIVES | word_set("it they them"),
    "de": word_set("es er sie ihn ihm ihr ihnen das dies diese"),
    "tr": word_set("o onu ona onun onlar onları onlara onların bunu bunları"),
}
"""Those that stand for food and tools, by language."""

PRONOUNS = {
    "en": DEMONSTRATIVES.union(*PERSONAL_PRONOUNS.values()) - {"im", "s"},
    "de": THING_PRONOUNS["de"]
    | word_set(
        """ich mich mir wir uns du dich dir euch sich diesem diesen dieser dieses
        daran darauf daraus darin darüber damit davon dazu"""
    ),
    "tr": THING_PRONOUNS["tr"]
    | word_set(
        """ben beni bana sen seni sana biz bizi bize siz sizi size onda ondan
        bu buna bunun bunda bundan bunlar bunlara bunların şu şunu şunlar şunları"""
    ),
}
"""Personal, possessive and demonstrative pronouns, by language."""

_COMMON_PREPOSITIONS = word_set("of in on for with from to")
PREPOSITIONS = _COMMON_PREPOSITIONS | word_set("at by inside into onto over through under using without")
AFTER_HEAD = _COMMON_PREPOSITIONS | word_set("at by about like that which who where when called , (")
"""What ends the part of a noun phrase that holds its head."""

RECIPE_FUNCTION_WORDS = (
    THING_PRONOUNS["en"] | _COMMON_PREPOSITIONS | word_set("everything all both the a an some and into")
)
DIALOGUE_FUNCTION_WORDS = AFTER_HEAD.union(
    *PRONOUN_CLASSES.values(), *DETERMINER_CLASSES.values(), word_set("and or uh um is are .")
)

ONLY_ENGLISH = word_set("the and with this that they then")
"""Among the commonest English words, and rare in any other language."""
