"""Split English speech into clauses, by its words alone. All words are in lower case.

A recogniser leaves out most stops or all, and a cook chains actions and remarks with `and`. So a clause starts at a
new subject or imperative, together with the `so now` or `and then` that leads up to it.
"""

from collections.abc import Iterator, Sequence
from typing import Literal

from features.language.actions import is_adverb, starts_with_verb
from features.language.kitchen import COOKS_VERB_FORMS
from features.language.verbs import CHANGES, LIKELY, SURE, VERBS
from storage.document import Range
from storage.lexicon import PREPOSITIONS, word_set

_Opening = Literal["subject", "imperative", "condition"]
"""A `condition`, such as `once it boils`, belongs to the clause after it."""

_JOINERS = word_set(", ; : - – — -- & alright and anyway but now oh ok okay right so then yeah")
_LEADS = _JOINERS | word_set("also basically finally first just lastly meanwhile next simply today")
"""They stand before a clause's subject or verb."""
_MOVES_ON = word_set("alright anyway now ok okay")
"""A clause starts after these, even if its verb was misheard."""
_IDLE = (_JOINERS - {"now"}) | word_set("all well")
"""A clause says the same without these at its start."""
_PAIRS_WITHOUT_LEAD = word_set(
    "for_now for_today it's_ok it's_okay just_right like_so or_so right_now that's_okay the_first the_next the_right"
)

_SPEAKERS = word_set("i i'd i'll i'm i've let's we we'd we'll we're we've you'll you're you've")
_WITH_VERB = word_set("he's here's it'll it's she's that'll that's there's they'll they're")
_SUBJECTS_OR_OBJECTS = word_set("here it that there these they this you")
_FINITE_VERBS = word_set(
    """are can can't could does doesn't don't gives goes has have helps is looks makes may might must need needs should
    smells takes tastes want wanna was will won't would"""
)
_OPENING_PAIRS = word_set(
    """be_careful be_sure feel_free here_we hope_you in_go in_goes let_me let_us look_at make_sure see_you thank_you
    thanks_for thanks_so there_we there_you welcome_back welcome_to"""
)
_OPEN_A_REMARK = word_set("bye don't please")
_CONDITIONS = word_set("after if once when while")
_WISHES = word_set("can have like need prefer want wish")
_QUESTIONS = word_set("all what")
"""As in `what I do is` and `all you need is`."""

_TAKES_A_CLAUSE = word_set(
    """after all as because before cause everything guess hope how if is know like means once say see since sure than
    that thing things think though till unless until way what whatever when where whether which while why"""
)
_TAKES_A_VERB = (
    _SPEAKERS
    | (PREPOSITIONS - {"in", "on"})
    | word_set(
        """a also an big can could didn't do doesn't don't final gonna good gotta have he help is it'll just kinda let
        little may me medium must my never nice not or our please quick she should slow some the they wanna will won't
        would you your"""
    )
)
"""The word after one of these is no imperative of its own."""
_DANGLING = (_TAKES_A_VERB | word_set("and are going if that's when")) - {"over", "please"}
_OBJECTS = word_set("a all an everything it my our some that the them these this those your")
_AFTER_A_VERB = _OBJECTS | word_set("about for in off one two three until well with")
_GOES_ON_WITH_AND = word_set("ahead come go try")

# How far the rules look, in words.
_MOST_LEADS = 12
_LET_TO_VERB = 4
_OPENING_WORDS = 5
_SHORTEST_CLAUSE = 3
_LONGEST_SUBJECT = 4
_LONGEST_CONDITION = 14

_LEAST_CUES = 4
_LEAST_OPENING_SHARE = 0.4
_MOST_DANGLING_SHARE = 0.1
"""Of cues that were cut by length, about one in six opens a clause, and nearly half end in a word that needs more."""


def clause_ranges(words: Sequence[str], cue_starts: Sequence[int] = ()) -> list[Range]:
    """The words of each clause, without those that only join it to its neighbours, and without a closing stop.

    `cue_starts` are the first words of all cues but the first. They count only if the cues were cut by their sense.
    """
    starts = list(_clause_starts(words))
    if _are_cut_by_sense(words, cue_starts, set(starts)):
        starts = _with_cues(words, cue_starts, starts)
    return [_trimmed(words, start, end) for start, end in zip(starts, [*starts[1:], len(words)], strict=True)]


def _are_cut_by_sense(words: Sequence[str], cue_starts: Sequence[int], clause_starts: set[int]) -> bool:
    opening = sum(start in clause_starts or _is_lead(words, start) for start in cue_starts)
    dangling = sum(words[start - 1] in _DANGLING for start in cue_starts)
    count = len(cue_starts)
    return count >= _LEAST_CUES and opening >= _LEAST_OPENING_SHARE * count and dangling <= _MOST_DANGLING_SHARE * count


def _with_cues(words: Sequence[str], cue_starts: Sequence[int], clause_starts: Sequence[int]) -> list[int]:
    """The start of a cue takes the place of a clause's start among the leading words around it."""
    by_head = {_after_leads(words, start): start for start in clause_starts}
    by_head |= {_after_leads(words, start): start for start in cue_starts if words[start - 1] not in _DANGLING}
    return sorted({0, *by_head.values()})


def _clause_starts(words: Sequence[str]) -> Iterator[int]:
    yield 0
    head = _after_leads(words, 0)
    awaits_main_clause = _at(words, head) in _CONDITIONS
    for index in range(head + 1, len(words)):
        start = _start_of_leads(words, index)
        opening = _opening(words, index, words[start:index]) if start > head else None
        if opening is None or (words[index - 1] in _TAKES_A_CLAUSE and opening == "subject"):
            continue
        if awaits_main_clause and index - head <= _LONGEST_CONDITION:
            awaits_main_clause = opening == "condition"
        elif start - head > 1 or words[head] in VERBS:
            yield start
            awaits_main_clause = opening == "condition"
        head = index


def _opening(words: Sequence[str], index: int, leads: Sequence[str]) -> _Opening | None:
    """How a clause starts at this word, if one does."""
    word = words[index]
    is_joined = not _JOINERS.isdisjoint(leads)
    if word in _CONDITIONS:
        return "condition" if _opens_condition(words, index, leads) else None
    if word in _QUESTIONS and _at(words, index + 1) in _SPEAKERS | {"you"}:
        return "subject" if is_joined else None
    if _is_subject(words, index, leads):
        return "subject"
    if not _MOVES_ON.isdisjoint(leads) and not _is_lead(words, index) and index + _SHORTEST_CLAUSE <= len(words):
        return "subject"
    if is_joined:
        return "imperative" if _is_joined_verb(words, index, leads) else None
    return "imperative" if _is_bare_imperative(words, index, before=words[index - len(leads) - 1]) else None


def _opens_condition(words: Sequence[str], index: int, leads: Sequence[str]) -> bool:
    """`if you like` closes the clause before it. `once` nearly always opens one, unless it is `all at once`."""
    if any(lead != "," for lead in leads):
        return True
    if words[index] == "once":
        return words[index - 1] != "at" and _at(words, index + 1) not in ("", ".", "more", "again", "or")
    if words[index] == "if":
        return _at(words, index + 1) == "you" and _at(words, index + 2) not in _WISHES
    if words[index] == "after":
        return _at(words, index + 1) in ("about", "that", "a", "you")
    return _at(words, index + 1) in ("it's", "that's", "they're", "the", "you're")


def _is_subject(words: Sequence[str], index: int, leads: Sequence[str]) -> bool:
    word, after = words[index], _at(words, index + 1)
    if f"{word}_{after}" in _OPENING_PAIRS or word in _OPEN_A_REMARK:
        return bool(leads) or words[index - 1] not in _TAKES_A_VERB
    if (words[index - 1], after) in (("here", "go"), ("there", "go"), ("there", "have")):
        return False
    if word in _SPEAKERS:
        is_relative_clause = not leads and word in ("i", "i've", "we", "we've") and _is_past(words, index + 1)
        return not is_relative_clause and (word, after) != ("i", "mean")
    if word == "you":
        acts = after in _FINITE_VERBS or after in SURE or after in ("do", "gotta", "just", "see")
        return acts or (after in VERBS and bool(leads))
    if word in ("my", "our", "the", "your") and leads:
        return _names_new_subject(words, index)
    tells_purpose = bool(leads) and leads[-1] == "so" and word.startswith(("it", "they")) and "and" not in leads
    has_verb = word in _WITH_VERB or (word in _SUBJECTS_OR_OBJECTS and after in _FINITE_VERBS)
    may_be_relative = word.startswith("that") and not leads and after not in ("it", "all", "going", "gonna")
    return has_verb and not tells_purpose and not may_be_relative


def _names_new_subject(words: Sequence[str], index: int) -> bool:
    """As in `and the soup is ready`, but not in `until it boils and the rice is soft` or `so the rice is soft`."""
    ends_a_wait = "until" in words[max(0, index - _LONGEST_CONDITION) : index]
    has_verb = not {"is", "are"}.isdisjoint(words[index + 2 : index + _LONGEST_SUBJECT + 1])
    return has_verb and words[index - 1] == "and" and not ends_a_wait


def _is_past(words: Sequence[str], index: int) -> bool:
    """As in `the onions we chopped` and `the stock I just made`."""
    if _at(words, index) in ("already", "have", "just"):
        index += 1
    word = _at(words, index)
    return (word.endswith("ed") and word != "need") or word in ("cut", "had", "made", "set")


def _is_joined_verb(words: Sequence[str], index: int, leads: Sequence[str]) -> bool:
    word, after = words[index], _at(words, index + 1)
    if words[index - len(leads) - 1] in _GOES_ON_WITH_AND and leads[0] == "and":
        return False
    if word == "gonna" or (word, after) in (("going", "to"), ("go", "ahead")):
        return True
    if word.endswith("ing") and word not in VERBS:
        return word in COOKS_VERB_FORMS and after in _OBJECTS and "and" in leads
    tells_change = word in CHANGES - {"boil", "cook", "give", "set"} and after not in _OBJECTS
    may_be_food = word in LIKELY and after not in _AFTER_A_VERB and "then" not in leads and leads[-1] == ","
    return not tells_change and not may_be_food and starts_with_verb(words[index : index + _OPENING_WORDS])


def _is_bare_imperative(words: Sequence[str], index: int, *, before: str) -> bool:
    """As `add` in `chop the leek add some salt`, where nothing but the verb shows a new clause."""
    word = words[index]
    verb = index + 1 if is_adverb(word) and word not in _LEADS else index
    is_tied = before in _TAKES_A_VERB or (is_adverb(before) and _at(words, index - 2) in _TAKES_A_VERB)
    if is_tied or before in ("deep", "pan", "stir") or "let" in words[max(0, index - _LET_TO_VERB) : index]:
        return False
    verb_word, after = _at(words, verb), _at(words, verb + 1)
    if verb_word in ("add", "pour", "put", "sprinkle"):
        return after not in ("", ".")
    if verb_word in CHANGES and before in _SUBJECTS_OR_OBJECTS | {"them"}:
        return False
    return (verb_word in SURE and after in _AFTER_A_VERB) or (verb_word in LIKELY and after in _OBJECTS | {"well"})


def _is_lead(words: Sequence[str], index: int) -> bool:
    word = words[index]
    before = words[index - 1] if index else ""
    if word == "all":
        return _at(words, index + 1) == "right"
    if word == "well":
        return index == 0
    is_all_right = word == "now" and index > 1 and words[index - 2] == "all"
    return word in _LEADS and (is_all_right or f"{before}_{word}" not in _PAIRS_WITHOUT_LEAD)


def _start_of_leads(words: Sequence[str], index: int) -> int:
    start = index
    while start > max(0, index - _MOST_LEADS) and _is_lead(words, start - 1):
        start -= 1
    return start


def _after_leads(words: Sequence[str], index: int) -> int:
    while index < len(words) and _is_lead(words, index):
        index += 1
    return index


def _trimmed(words: Sequence[str], start: int, end: int) -> Range:
    """One word always stays."""
    while end - start > 1 and (words[end - 1] in (",", "and") or not words[end - 1].strip(".!?…")):
        end -= 1
    while end - start > 1 and words[start] in _IDLE and _is_lead(words, start):
        start += 1
    return start, end


def _at(words: Sequence[str], index: int) -> str:
    return words[index] if 0 <= index < len(words) else ""
