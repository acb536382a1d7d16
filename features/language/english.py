"""What the start and the end of an English line say about where an instruction starts and ends.

The labels of steps and sections are known in a few other languages too, as they need no grammar.
"""

import re
import unicodedata

from features.language.actions import starts_with_verb
from features.language.ingredients import food_words
from features.language.verbs import DOUBTFUL, LIKELY, SURE, VERBS
from storage.formats.tokenizer import split_words
from storage.formats.wording import Labels, Wording, starts_with_quantity
from storage.lexicon import word_set

_ABBREVIATIONS = word_set(
    """approx ca deg doz dr el fl gal gr hr hrs in kg lb lbs lg med min mins ml mr mrs no oz pkg pt qt sec secs sm sq st
    tb tbl tbls tbs tbsp tbsps temp tl tsp tsps vs etc cm mm bzw ggf evtl"""
)
_OPENERS = word_set(
    """a after afterwards and as at before but do don't finally first for here i i'm if in it it's just let's meanwhile
    next now okay on once so that the then there these they this to using we we'll we're when while with you you'll"""
)
_DANGLING = word_set(
    "a about an and at but for from into my of onto or our some the their then to until with your , & - ( /"
)
_KITCHEN_VERBS = VERBS - word_set(
    "allow apply check continue distribute get give let line open process run save set start store use work"
)

_STEP_HEADINGS = (
    r"(?:cooking |recipe )?(?:method|directions?|instructions?|steps)|preparation|procedure"
    r"|how to (?:make|cook|prepare)(?: \w+){0,4}|what to do|zubereitung|anleitung|yapılışı|hazırlanışı|préparation"
)
_INGREDIENT_HEADINGS = (
    r"(?:\w+ )?ingredients?(?: list| for(?: \w+){1,4})?|(?:what )?you(?:['’]ll| will)? need"
    r"|equipment|tools|utensils|shopping list|zutaten(?: für(?: \w+){1,4})?|malzemeler|ingrédients|ingredientes"
)
_NOTE_HEADINGS = r"(?:recipe |cook['’]s |chef['’]s )?(?:notes?|tips?)|variations?|nutrition(?:al)?(?: facts| info\w*)?"

_LABELS = Labels(
    step=(
        r"(?:step|schritt|adım|étape|paso)\s*#?(?:\d{1,3}|one|two|three|four|five|six|seven|eight|nine|ten)"
        r"(?-i:\b|(?=[A-Z][a-z]))"
    ),
    second_step=re.compile(r"^[^\w\n]*(?:step[^\S\n]*)?2[^\S\n]*[-.):]", re.I | re.M),
    section=re.compile(
        rf"(?:(?P<steps>{_STEP_HEADINGS})|(?P<ingredients>{_INGREDIENT_HEADINGS})|(?P<notes>{_NOTE_HEADINGS}))"
        r"\s*(?:\([^()]*\)\s*)?"  # a remark in brackets
        r"(?::\s*|$|(?=1[.)]))",  # a colon, the end of the line, or the first step
        re.I,
    ),
    single_note=re.compile(r"tip|note", re.I | re.A),
    equipment=re.compile(r"[^\w]*(?:equipment|tools|utensils)", re.I),
    aside=re.compile(
        r"(?:serves|servings?|makes|yields?|portions?|calories|ready in)\s*:?\s*(?:about )?\d"
        r"|(?:(?:prep|preparation|cook|cooking|bake|baking|total|active|rest|resting)\s+)?time\s*(?::|\d)"
        r"|(?:prep|preparation|cook|total)\s*:\s*\d+\s*(?:m|h)"
        r"|(?:author|by|category|course|cuisine|difficulty|recipe|serves|servings|source|title|yield)\s*:"
        r"|(?:(?:originally )?(?:published|adapted|taken) (?:at|on|from):?\s+)?(?:https?://|www\.)\S+$",
        re.I,
    ),
    yield_sentence=re.compile(r"(?:serves|makes|yields?|ready in)\b.{1,100}?[.!;] +(?=[^\W\d])", re.I),
    part=re.compile(
        r"(?:(?:for|to) \w[^:.,]{0,30}|assembly|base|batter|crust|dough|dressing|filling|frosting|glaze|icing|marinade"
        r"|salad|sauce|topping|first|second|third|next|then|finally|lastly)\s*:\s*",
        re.I,
    ),
    serving_lead=re.compile(
        r"\b(?:serve[ds]?|garnish(?:ed)?|top(?:ped)?|goes|pairs?)\b[^.:]{0,30}"
        r"\b(?:with|alongside)(?:[^.:]{0,25}:|\s*)\Z"
        r"|\A(?P<bare>to serve|for serving|serving suggestions?)\s*:?\Z",
        re.I,
    ),
    stated_title=re.compile(r"^[^\S\n]*title[^\S\n]*:(.+)", re.I | re.M),
    transcript_header=re.compile(
        r"(?:meeting )?(?:attendees|date|duration|location|participants|present|speakers|subject|time|title|topic)",
        re.I,
    ),
    prose_label=re.compile(
        r"abstract|author|background|breaking(?: news)?|by|cc|chapter \w+|conclusions?|correction|edit|example"
        r"|figure \d+|from|introduction|keywords|note|p\.?s\.?|published|re|results|sent|sources?|summary|to"
        r"|updated?|warning",
        re.I,
    ),
    numbered_speaker=re.compile(r"(?:speaker|spk|participant|guest)[ _-]?(?:\d{1,3}|(?<=[ _-])[a-z])", re.I),
    sound=re.compile(
        r"\b(?:applause|crosstalk|inaudible|laughter|music|noises?|silence|sounds?|unintelligible"
        r"|(?:beep|cheer|cough|gasp|laugh|sigh)(?:s|ing)|(?:chuckl|sizzl|continu)(?:es|ing)"
        r"|chopping|clapping|playing|ringing|singing|speaking|whispering)\b",
        re.I,
    ),
)
_SMALL_WORD = re.compile(r" (?:the|a|an|it|them|some|to|into) ")
_JOINING_WORD = re.compile(r" (?:and|for|to) ")
_TIME_WORD = re.compile(r"\b(?:later|before|after)\b")
_BEFORE_NUMBER = re.compile(r"\b(?:mark|step|number|no|level|setting|speed)\Z", re.I)


class English(Wording):
    """`Wording` says what each question means."""

    labels = _LABELS

    def is_instruction(self, text: str) -> bool:
        return starts_with_verb(_first_words(text))

    def holds_action(self, text: str) -> bool:
        words = _first_words(text)
        if not words or starts_with_quantity(text):
            return False
        has_verb = any(word in SURE or word in LIKELY for word in words)
        return starts_with_verb(words) or (words[0] in _OPENERS and has_verb)

    def is_kitchen_instruction(self, text: str) -> bool:
        return self.holds_action(text) and not _KITCHEN_VERBS.isdisjoint(_first_words(text))

    def starts_with_kitchen_word(self, text: str) -> bool:
        words = _first_words(text)
        return bool(words) and words[0] in DOUBTFUL

    def may_open_sentence(self, text: str) -> bool:
        words = _first_words(text)
        return bool(words) and (words[0] in _OPENERS or starts_with_verb(words))

    def dangles(self, text: str) -> bool:
        words = split_words(text[-20:].lower())
        return bool(words) and words[-1] in _DANGLING

    def ends_in_abbreviation(self, text: str) -> bool:
        ending = text[-12:]
        word = re.split(r"[\W\d_]", ending)[-1]
        if word.lower() == "in":  # only as inches
            return bool(re.search(r"\d[ -]?in\Z", ending))
        return len(word) == 1 or word.lower() in _ABBREVIATIONS

    def names_food(self, text: str) -> bool:
        return bool(food_words(text))

    def is_full_instruction(self, text: str) -> bool:
        return self.is_instruction(text) and bool(_SMALL_WORD.search(text))

    def is_compound(self, text: str) -> bool:
        return bool(_JOINING_WORD.search(text))

    def starts_with_purpose(self, text: str) -> bool:
        return text.startswith(("for ", "to "))

    def tells_when(self, text: str) -> bool:
        return bool(_TIME_WORD.search(text))

    def awaits_number(self, text: str) -> bool:
        return bool(_BEFORE_NUMBER.search(text[-12:]))

    def is_step_about_ingredients(self, heading: str, rest: str) -> bool:
        first, _, others = heading.lower().partition(" ")
        if others != "ingredients":
            return False
        if rest:
            return self.holds_action(rest)
        return self.is_instruction(f"{first} sugar")  # `mix sugar` is an instruction, and `dry sugar` is none.


ENGLISH = English()


def _first_words(text: str) -> list[str]:
    start = unicodedata.normalize("NFC", text[:120]).lower()
    return [word.replace("’", "'") for word in split_words(start)]
