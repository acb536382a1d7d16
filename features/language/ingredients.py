"""Tell a recipe's foods from its tools, times and shapes, and find a mention's line in the ingredient list."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from functools import lru_cache
from typing import NamedTuple

from storage.lexicon import PREPOSITIONS, RECIPE_FUNCTION_WORDS, word_set

MENTION_TYPES = ("food", "preparation", "part", "tool", "other")
"""A model with a type head tells these apart. The lists below serve for documents that no such model has read."""

# Tools are named in the singular, as `stems` makes it. A word that is a dish or a food as often as a tool (tagine,
# terrine, roll, wrap) counts only in a pair.
_TOOLS = word_set(
    """airfryer aluminium aluminum appliance bag baller banneton barbecue basin basket baster bath beaker beater blade
    blender blowtorch board boiler bottle bowl box briquette broiler brush bucket bundt burner cafetiere canister canner
    carafe casserole cauldron cellophane charcoal cheesecloth chinoi chopper chopstick cleaver clingfilm clingwrap cloth
    coal cocotte colander collander comal container cooker cooktop cookware cooler corer corkscrew counter countertop
    cover crock crockpot cup cutter decanter dehydrator dish dishcloth drain film filter finger fingertip
    flask foil fork form freezer fridge fryer frypan funnel glass glove grater grid griddle grill grinder hand hob hook
    hotplate instrument iron jar jigger jug juicer kadai karahi kettle knife knive ladle lid liner machine maker mallet
    mandolin mandoline masher mat microplane microwave mill mitt mixer molcajete mold mortar mould muddler mug muslin
    napkin opener oven pan paper parchment peeler pestle pin pipette pitcher plancha plastic plate platter
    pot probe processor rack rail ramekin reamer refrigerator ricer rotisserie ruler saucepan saucer scale scissor
    scooper scraper shaker shear sheet shredder sieve sifter silpat sink skewer skillet skimmer slicer smoker spatula
    spinner spiralizer spoon springform squeezer steamer stockpot stone stove stovetop strainer surface syringe table
    tamis tandoor tawa teapot thermometer thermos timer tin tinfoil toaster tong tool toothpick torch towel tray trivet
    tub tumbler tupperware tureen tweezer twine utensil vessel whisk whisker wok workbench worktop zester ziploc ziplock
    """
)
_PAIRED_TOOLS = {
    "band": word_set("elastic rubber"),
    "can": word_set("the"),
    "case": word_set("cupcake muffin paper"),
    "grate": word_set("cooking grill"),
    "peel": word_set("pizza"),
    "press": word_set("citrus french garlic panini potato sandwich tofu tortilla"),
    "roll": word_set("kitchen paper"),
    "scoop": word_set("cookie cream"),
    "steel": word_set("baking pizza"),
    "stick": word_set("cocktail lollipop popsicle wooden"),
    "string": word_set("butcher cotton kitchen"),
    "support": word_set("skewer"),
    "tenderiser": word_set("meat"),
    "tenderizer": word_set("meat"),
    "top": word_set("counter stove table work"),
    "weight": word_set("baking fermentation pie"),
    "wrap": word_set("cling plastic saran"),
}
"""By the last word of a tool, the words before it that make it one."""
_FOOD_FORMS = {
    "barbecue": word_set("beef chicken pork"),
    "cup": word_set("butter filo lettuce phyllo"),
    "finger": word_set("biscuit chicken chocolate fish lady shortbread sponge"),
    "paper": word_set("edible nori rice seaweed wafer"),
    "rack": word_set("lamb pork rib sparerib veal"),
    "sheet": word_set(
        """dough filo gelatin gelatine kombu lasagna lasagne noodle nori pasta pastry phyllo puff rice roll seaweed
        tofu wonton yuba yufka"""
    ),
    "skewer": word_set("beef chicken lamb pork prawn shrimp vegetable"),
}
"""Tools whose word is a form of these foods, as in `lasagne sheets`."""

_TIMES = word_set("day degree hour hr min minute month sec second week")
_ABSTRACT = word_set(
    """air amount angle batch boil c care celsius centimeter centimetre cm color colour condition consistency couple
    diameter direction distance end f fahrenheit fire flame flavor flavour function gas h heat height high inch length
    level liking low mark medium method mm mode moisture moment motion night pattern place point position power
    preference pressure process recipe room setting shape simmer size smoke speed spot steam step stir storage taste
    temp temperature texture thickness time turn way while width"""
)
_PARTS = word_set(
    """back ball bit block bottom center centre chunk circle clump cone corner cube cut dice disc disk edge floret half
    hole inside layer line middle one other outside part piece portion quarter rectangle remainder rest ring round
    section serving side skin slice slit square stem strip third top triangle wedge"""
)
_REGIONS = word_set("back bottom center centre corner edge hole indentation inside middle outside side top well")
_REGION_OF = re.compile(rf"(?:\S+ ){{0,3}}(?:{'|'.join(sorted(_REGIONS))}|surface|\w+est part)s? of (?=\S)", re.I)
_SIZES = word_set("bite equal even fine flat long rough same single size smaller thick thin tiny uniform very wide x")
_MIXTURES = word_set("batter content crust dough dry everything filling food ingredient liquid mixture result wet")
_PRODUCTS = word_set("bouillon broth extract fat flour juice oil paste powder puree sauce stock syrup vinegar")
_MEANT: dict[tuple[str, ...], list[str]] = {("yolk",): ["egg"], ("white",): ["egg"], ("pepper",): ["black", "pepper"]}
"""What a word alone stands for, if the list has that."""
_KINDS = {
    "cheese": word_set("cheddar emmental feta gouda gruyere mozzarella parmesan pecorino"),
    "fish": word_set("cod haddock halibut mackerel salmon sardine tilapia trout tuna"),
    "meat": word_set("beef brisket chicken chuck lamb mince mutton pork steak turkey veal"),
    "pasta": word_set("farfalle fettuccine fusilli linguine macaroni penne rigate rigatoni spaghetti tagliatelle"),
}
_UNITS = word_set(
    """block bottle bowl box bunch can cl clove cm cup dash dl dollop drizzle drop g glass gr gram half handful head
    inch jar kg knob l lb liter litre mg ml mm mug ounce oz pack package packet piece pinch pint pound quart slice
    splash spoon spoonful sprig stalk stick tablespoon tb tbs tbsp tea teaspoon tin tsp"""
)
_SPOONFULS = word_set("pinch tablespoon tbsp teaspoon tsp")
_UNTELLING = RECIPE_FUNCTION_WORDS | word_set(
    """about additional another any anything approx around as big bigger bit cold diced dried each enough extra few
    finely four fresh freshly good hot if large larger little medium more one optional or other per remaining rest small
    taste three two warm whole your"""
)
_SEASONINGS = word_set("herb seasoning spice")
_SHAPING = word_set("break chop cut dice divide fold form roll separate shape slice split tear thin")
_AMOUNT = re.compile(r"[\d¼-¾⅓⅔][\d¼-¾⅓⅔/.,]* ?\w?")
_ASIDE = re.compile(r"\([^()]*\)")
_AFTER_HEAD = re.compile(rf" of (?:your )?choice| (?:{'|'.join(sorted(PREPOSITIONS - {'of'}))}) (?!\d)", re.I)
_PLURAL_ENDINGS = {
    r"(?<=chil)l?(?:ies|y|i|es?)$": "i",  # every spelling of chili
    r"(?<=[^k])ies$": "y",
    r"(?<=[al])ves$": "f",
    r"(?<=o|x)es$|(?<=[cs]h)es$|(?<=ss)es$|(?<![su])s$": "",
}
_AFTER_NAME = re.compile(rf"[,;:]| [-–—] |(?<!tbsp)(?<!tsp)(?<!oz)(?<!lb)(?<!lbs)\. |{_AFTER_HEAD.pattern}", re.I)


@lru_cache(maxsize=4096)
def stems(text: str) -> tuple[str, ...]:
    """Its words in lower case, without accents and plural endings."""
    bare = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))
    return tuple(map(_singular, re.findall(r"[^\W\d_]+", bare)))


def _singular(word: str) -> str:
    if word in _UNTELLING or (len(word) < 4 and word != "lbs"):
        return word
    for plural, singular in _PLURAL_ENDINGS.items():
        word = re.sub(plural, singular, word)
    return word


def food_words(text: str) -> list[str]:
    """What names the food in a mention or an ingredient's line, its head last: `2 cloves of garlic` has `garlic`."""
    for part in _AFTER_NAME.split(_ASIDE.sub(" ", text)):
        telling = [word for word in stems(part) if _tells(word)]
        if telling:
            # In `3 cloves`, the unit is the food.
            return [word for word in telling if word not in _UNITS] or telling[-1:]
    return []


def have_same_head(text: str, other: str) -> bool:
    """As `the leek` and `2 large leeks` have."""
    return food_words(text)[-1:] == food_words(other)[-1:]


def namesakes(text: str) -> list[str]:
    """The stems after which something is named: `coffee` in `the coffee mixture`, and `mash` in `the mash`.

    What is new, as `a thick sauce` is, is named after nothing earlier.
    """
    if stems(text)[:1] in (("a",), ("an",)):
        return []
    return [word for word in food_words(text) if word not in _MIXTURES]


def _tells(word: str) -> bool:
    is_participle = len(word) > 5 and word.endswith("ed") and not word.endswith("eed")
    return word not in _UNTELLING and not is_participle


def is_tool(text: str) -> bool:
    words = words_up_to_head(text)
    head = _head(text)
    is_form_of_food = any(word in _FOOD_FORMS.get(head, ()) for word in words[-3:])  # as `lasagne sheets`
    is_paired_tool = len(words) > 1 and words[-2] in _PAIRED_TOOLS.get(head, ())  # as `garlic press`
    return (head in _TOOLS and not is_form_of_food) or is_paired_tool


def is_abstract(text: str) -> bool:
    """A time, a temperature, a manner or a bare number."""
    words = stems(text)
    head = _head(text)
    return not words or head in _ABSTRACT or head in _TIMES or not _TIMES.isdisjoint(words[:3])


def is_shape(text: str) -> bool:
    """Such as `thin slices` or `both sides`, which name no food."""
    words = food_words(text)
    return not words or (_head(text) in _PARTS and all(word in _PARTS or word in _SIZES for word in words))


def may_be_ingredient(text: str) -> bool:
    """Whether a mention names a food that was bought, and not one that the cook has made or cut."""
    return not (is_tool(text) or is_abstract(text) or is_shape(text) or _head(text) in _MIXTURES)


def mention_type(text: str) -> str:
    """One of `MENTION_TYPES`, from the words alone."""
    if is_tool(text):
        return "tool"
    if is_abstract(text):
        return "other"
    if is_shape(text):
        return "part"
    return "preparation" if _head(text) in _MIXTURES else "food"


def is_region(text: str) -> bool:
    """Such as `the top` or `both sides`, which stay on the food that has them."""
    return _head(text) in _REGIONS and (_REGIONS | _PARTS | _SIZES).issuperset(food_words(text))


def without_region(text: str) -> str:
    """`the fish` of `both sides of the fish`."""
    region = _REGION_OF.match(text)
    return text[region.end() :] if region else text


def is_result(before: Sequence[str], text: str) -> bool:
    """Whether the words of its step before a mention say that it is made there: `cut the ham into [sticks]`."""
    words = [word.lower() for word in before]
    last = words[-1] if words else ""
    is_shaped = last in ("into", "in", "to") and not _SHAPING.isdisjoint(words)
    is_definite = stems(text)[:1] == ("the",)
    return (is_shaped or last in ("make", "form")) and not is_definite


def is_equipment(line: str) -> bool:
    """Some ingredient lists have it too. What is spooned, as `1 tsp meat tenderizer` is, is food."""
    is_spooned = not _SPOONFULS.isdisjoint(stems(line)[:1])
    return is_tool(line) and is_tool(" ".join(food_words(line)[-2:])) and not is_spooned


def may_include(text: str, line: str) -> bool:
    """Whether a mention may stand for a line that it does not name, as `the spices` does for a spoonful of cumin."""
    return _head(text) in ("ingredient", "everything") or may_season([_head(text)], line)


def may_season(words: Collection[str], line: str) -> bool:
    """Whether these stems speak of spices, and the line has as little as a spice's."""
    is_little = any(word in _SPOONFULS or word == "dash" for word in stems(line))
    return is_little and not _SEASONINGS.isdisjoint(words)


class _Fit(NamedTuple):
    """How well a line fits a mention. The least is the best, and each field outweighs those after it."""

    words_not_shared: int
    has_other_head: bool
    is_product: bool  # `chicken stock`, for `the chicken`
    has_other_amount: bool
    is_under_other_subheading: bool
    is_used: bool
    words_of_its_own: int
    line: int


def matching_line(
    text: str, lines: Sequence[str], used: Collection[int], preferred: Collection[int] = ()
) -> int | None:
    """The line that shares most of a mention's words.

    Of several alike, it is one with its amount, then one that is `preferred`, and then the first not yet `used`.
    """
    words = _words_to_match(text, lines)
    if not words:
        return None
    amount = amount_of(text)
    fits = []
    for index, line in enumerate(lines):
        name = food_words(line)
        shared = set(words) & set(name)
        has_every_word = set(words) <= set(stems(line))
        # `pasta water` is not the pasta, and `black pepper` is not the red pepper.
        has_head = words[-1] in name and (has_every_word or len(shared) >= min(2, len(name)))
        # `the beef` is `beef mince`, but `a glass` is no glass of wine.
        is_shortened = has_every_word and index not in used and not is_tool(text)
        if not (has_head or is_shortened):
            continue
        lists_several = re.search(r" (?:and|or|&) |/", line)
        has_other_head = name[-1:] != words[-1:] and not lists_several
        is_product = has_other_head and not _PRODUCTS.isdisjoint(name[-1:])
        fit = _Fit(
            words_not_shared=len(set(words) - shared),
            has_other_head=has_other_head,
            is_product=is_product,
            has_other_amount=bool(amount) and amount_of(line) != amount,
            is_under_other_subheading=index not in preferred,
            is_used=index in used,
            words_of_its_own=len(set(name) - shared),
            line=index,
        )
        fits.append(fit)
    return min(fits).line if fits else _line_of_kind(words, lines)


def _line_of_kind(words: Sequence[str], lines: Sequence[str]) -> int | None:
    """The one line that `the pasta` may be, such as the penne."""
    members = _KINDS.get(" ".join(words), frozenset())
    fitting = [index for index, line in enumerate(lines) if not members.isdisjoint(food_words(line)[-1:])]
    return fitting[0] if len(fitting) == 1 else None


def amount_of(text: str) -> str:
    """Its first number, with the first letter of the unit."""
    found = _AMOUNT.search(text)
    return "".join(found[0].lower().split()) if found else ""


def is_measured(text: str) -> bool:
    """Whether it starts with an amount, as `100 g cake mix` does, and is no share of something known."""
    return bool(_AMOUNT.match(text)) and "of" not in stems(text) and may_be_ingredient(text)


def _words_to_match(text: str, lines: Sequence[str]) -> list[str]:
    """A mention's food words as the list would have them, or none if it cannot name a line."""
    words = [word for word in food_words(text) if word not in _PARTS]
    if not words or is_abstract(text) or words[-1] == "mixture":
        return []
    if may_be_ingredient(text):
        words = [_as_listed(word, lines) for word in words]
    meant = _MEANT.get(tuple(words), words)
    is_vegetable = text.lower() in ("the pepper", "peppers", "the peppers")
    return meant if not is_vegetable and any(food_words(line) == meant for line in lines) else words


def _as_listed(word: str, lines: Sequence[str]) -> str:
    """The list's spelling of a long word. Any looser, and `custard` would be `mustard`, and `twine` `wine`."""
    if len(word) <= 5:
        return word
    listed = {stem for line in lines for stem in stems(line) if len(stem) > 5}
    if word in listed:
        return word
    nearest = get_close_matches(word, listed, n=1, cutoff=0.87)
    return nearest[0] if nearest else word


def _head(text: str) -> str:
    """That of `a pan of water` is the water, and that of `the bottom of the pan` the pan."""
    words = words_up_to_head(text)
    return words[-1] if words else ""


def words_up_to_head(text: str) -> tuple[str, ...]:
    return stems(_AFTER_HEAD.split(_ASIDE.sub(" ", text))[0])
