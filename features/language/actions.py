"""Split English instructions into one action a step, as Chop and Change split YouCook2's captions.

That corpus starts a step at each imperative, also in `peel | chop the carrots`, and drops the `and`, `then` or comma
that joined it to the one before.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from features.language.verbs import CHANGES, DOUBTFUL, FOODS, LIKELY, SURE, VERBS
from storage.document import Document, Mention, Range, Sentence
from storage.lexicon import DEMONSTRATIVES, PREPOSITIONS, language_of, word_set
from storage.unlabelled import without_labels

_PAUSES = word_set("then ; . ! : – — --")
_JOINERS = _PAUSES | word_set(", and & but")
_ADVERBS = word_set("afterwards again also first just later meanwhile next now please second then")
_TWO_WORD_VERBS = frozenset(
    [(manner, "fry") for manner in ("air", "deep", "pan", "shallow", "stir")]
    + [("cling", "wrap"), ("dry", "roast"), ("pan", "sear"), ("pre", "heat"), ("pressure", "cook")]
)
_NOT_ADVERBS = word_set("belly chilly curly jelly lily only")
_CLAUSES = word_set("after as before if once till until when while")
_PRONOUNS = word_set("everything it them")
_DETERMINERS = DEMONSTRATIVES | word_set("a an another both each its some the their your")
_SUBJECTS = word_set("i i'm i'll so there they we we're we'll you you're you'll it's")
_OBJECTS = _PRONOUNS | word_set("the these your")
_AFTER_VERBS = _OBJECTS | word_set("a an both each some until well")
_PARTICLES = word_set("down in off on out over up")
_CANNOT_PRECEDE = (
    _DETERMINERS
    | _SUBJECTS
    | PREPOSITIONS
    | _CLAUSES
    | word_set("can don't gonna help let let's may must never not or should will would /")
    | word_set("good high low medium quick rolling sourdough")
)
_NOT_VERBS = _DETERMINERS | PREPOSITIONS | _PRONOUNS | _CLAUSES | _PARTICLES | _SUBJECTS | _JOINERS | _ADVERBS
_NOT_VERBS |= word_set("about across all along around between even half maybe not or")
_WITH_PREPOSITION = frozenset([("cut", "into"), ("garnish", "with"), ("roll", "out"), ("roll", "up")])
_ADJECTIVES = word_set(
    """airy brief clean cold cool dark draft-free draught-free dry final full generous gentle good large light low nice
    quick safe slow small steady thick thin thorough very warm"""
)
_LEVELS = word_set("gentle high low medium medium-high medium-low moderate")
_NOUNS_TOO = word_set("blend boil cut garnish mash peel wash")
_AMOUNTS = word_set("bit few little spoonful")
_AFTER_TRANSITIVE = _OBJECTS | word_set("for in off on with")

# How far the rules look, in words.
_MOST_ADJECTIVES = 6
_MOST_ADVERBS = 3
_LET_TO_VERB = 4
_CLAUSE_TO_VERB = 20


def split_actions(document: Document) -> Document:
    """The document with a step for each action, and no annotation. The steps of a sentence share its time.

    `Chop the onions and fry them.` becomes `Chop the onions` and `fry them`: joining words and closing punctuation
    leave `words`, but stay in `text`. Other languages than English are not split.
    """
    document = without_labels(document)
    kept: list[int] = []
    steps: list[Sentence] = []
    for sentence in document.sentences:
        for start, end in action_ranges(document.words[sentence.start : sentence.end], document.language):
            steps.append(Sentence(len(kept), len(kept) + end - start, sentence.time, sentence.speaker))
            kept += range(sentence.start + start, sentence.start + end)
    return replace(
        document,
        words=tuple(document.words[index] for index in kept),
        offsets=tuple(document.offsets[index] for index in kept) if document.offsets else (),
        sentences=tuple(steps),
        mentions=tuple(Mention(step.start, step.end, "step") for step in steps),
    )


def action_ranges(sentence: Sequence[str], language: str | None) -> list[Range]:
    """The words of each action of a sentence, without those that join or close them. Only English is split."""
    words = [word.lower().replace("’", "'") for word in sentence]
    if language_of(language) in ("en", None):
        return list(_actions(words))
    return [_trimmed(words, 0, len(words))]


def starts_with_verb(words: Sequence[str]) -> bool:
    """Whether words read as an instruction: `finely chop it` does, and `brown sugar` does not."""
    words = [word.lower() for word in words]
    return bool(words) and _is_imperative(words, _after_adverbs(words, 0), joint=["and"])


def _actions(words: Sequence[str]) -> Iterator[Range]:
    """Ranges of `words`, which are in lower case, as they are for all the functions below."""
    start = 0
    verb = _own_verb(words, start)
    open_brackets = 0
    in_clause = False  # within `until ...`, `let it ...` or `it will ...`, where a verb may tell what the food does
    for index, word in enumerate(words):
        if word in ("(", "["):
            open_brackets += 1
        elif word in (")", "]"):
            open_brackets = max(0, open_brackets - 1)
        may_be_verb = not open_brackets and word not in _JOINERS
        if verb is None:
            if may_be_verb and index > start and _is_awaited_verb(words, index, in_clause):
                verb = index
                in_clause = False
        elif may_be_verb and index > verb and _opens_action(words, index, in_clause):
            yield _trimmed(words, start, index)
            start = index
            verb = _own_verb(words, start)
            in_clause = False
        if word in _CLAUSES or word in ("let", "should", "will"):
            in_clause = True
    yield _trimmed(words, start, len(words))


def _own_verb(words: Sequence[str], start: int) -> int | None:
    """Where a step's verb is, unless something comes first: `in a bowl, ...`, `when it boils ...`, `we will ...`."""
    head = _after_adverbs(words, start)
    word = _at(words, head)
    is_participle = word.endswith("ing") and word not in VERBS
    is_label = _at(words, head + 1) == ":"
    if word in _NOT_VERBS or is_participle or is_label or not word[:1].isalpha():
        return None
    return head


def _is_awaited_verb(words: Sequence[str], index: int, in_clause: bool) -> bool:
    """Whether this is the verb of a step that began with something else."""
    before = words[index - 1]
    word = words[index]
    after = _at(words, index + 1)
    joint = _joint(words, index)
    if joint and joint[-1] not in ("and", "&"):
        return word in VERBS or _is_imperative(words, index, joint)
    if before in _DETERMINERS or _is_in_noun_phrase(words, index):
        return False
    if in_clause and (before == "to" or _tells_change(words, index)):
        return False
    # In `over medium-low heat, melt` and `with a whisk, beat`, a word that may be a noun ends the phrase.
    if word not in SURE and (after in (",", "surface") or before in _LEVELS):
        return False
    if word == "whisk" and after == ",":
        return False
    return _is_imperative(words, index, ["and"])


def _is_in_noun_phrase(words: Sequence[str], index: int) -> bool:
    """As `dry` and `place` in `a cool, dry place`."""
    start = index
    while start > max(0, index - _MOST_ADJECTIVES) and (
        words[start - 1] in _ADJECTIVES or words[start - 1] in (",", "and")
    ):
        start -= 1
    follows_adjective = words[index - 1] in _ADJECTIVES or words[index] in _ADJECTIVES
    return 0 < start < index and words[start - 1] in ("a", "an") and follows_adjective


def _opens_action(words: Sequence[str], index: int, in_clause: bool) -> bool:
    """Whether another step starts here, after one that has its verb."""
    if _is_in_noun_phrase(words, index):
        return False
    joint = _joint(words, index)
    head = _after_adverbs(words, index)
    stays_in_clause = in_clause and _PAUSES.isdisjoint(joint) and joint != [","]
    if stays_in_clause and _tells_change(words, head):
        return False
    if not joint:
        # Captions have no commas, so there a verb alone must show the next action.
        return not _is_tied_to_word_before(words, index) and _is_imperative(words, head, joint)
    opens_clause = words[index] in _CLAUSES - {"until", "till", "as"}
    opens_phrase = words[index] in PREPOSITIONS and not _PAUSES.isdisjoint(joint)
    if opens_clause or opens_phrase:
        return joint != [","] and _leads_to_action(words, index)
    return _is_imperative(words, head, joint)


def _leads_to_action(words: Sequence[str], start: int) -> bool:
    """Whether a clause or phrase belongs to an action after it: `when it boils, add`, but not `when cool and add`."""
    for index in range(start + 2, min(start + _CLAUSE_TO_VERB, len(words))):
        if _is_awaited_verb(words, index, in_clause=True):
            return _joint(words, index) in ([], [","])
    return False


def _is_tied_to_word_before(words: Sequence[str], index: int) -> bool:
    """As the last word of `the mix`, `gently stir`, `deep fry` and `let it cook`."""
    before = words[index - 1]
    first_verb = _after_adverbs(words, 0)
    follows_first_verb = before in VERBS and index <= first_verb + 1
    return (
        before in _CANNOT_PRECEDE
        or is_adverb(before)
        or follows_first_verb
        or (before, words[index]) in _TWO_WORD_VERBS
        or "let" in words[max(0, index - _LET_TO_VERB) : index]
    )


def _is_imperative(words: Sequence[str], head: int, joint: Sequence[str]) -> bool:
    """The less surely a word is a verb, the more its `joint` and the words after it must show that it is one."""
    word = _at(words, head)
    after = _at(words, head + 1)
    if after == "of":
        return False
    if not joint:
        return _is_verb_without_joint(word, after)
    if word in SURE or word in LIKELY:
        return True
    if word in FOODS:
        return _is_food_used_as_verb(words, head, joint)
    if word in DOUBTFUL:
        return _is_doubtful_word_a_verb(words, head, joint)
    return _may_be_unlisted_verb(word) and after in _OBJECTS


def _is_verb_without_joint(word: str, after: str) -> bool:
    """As `add` in `chop the leek add salt`. A word that may be a noun needs an object or the like after it."""
    if word in SURE and word not in _NOUNS_TOO:
        return True
    takes_object = after in _OBJECTS or after in ("well", "until") or (word, after) in _WITH_PREPOSITION
    return takes_object and (word in SURE or word in LIKELY)


def _is_food_used_as_verb(words: Sequence[str], head: int, joint: Sequence[str]) -> bool:
    """As in `and butter the dish` or `and butter a dish`, but not in `and butter a little at a time`."""
    after = _at(words, head + 1)
    takes_one_thing = after in ("a", "an", "each") and _at(words, head + 2) not in _AMOUNTS
    goes_on_after_then = "then" in joint and after not in ("", ",", ".", "and")
    return after in _OBJECTS or takes_one_thing or goes_on_after_then


def _is_doubtful_word_a_verb(words: Sequence[str], head: int, joint: Sequence[str]) -> bool:
    after = _at(words, head + 1)
    next_but_one = _at(words, head + 2)
    before_joint = head - len(joint) - 1
    is_timed = after == "for" and next_but_one[:1].isdigit()
    is_in_series = after in ("and", ",") and _is_lone_verb(words, before_joint)
    ends_with_adverb = is_adverb(after) and next_but_one in ("", ".")
    return "then" in joint or after in _AFTER_VERBS or is_timed or is_in_series or ends_with_adverb


def _may_be_unlisted_verb(word: str) -> bool:
    is_inflected = word.endswith(("ing", "ed", "s")) and not word.endswith("ss")
    return word.isalpha() and word not in _NOT_VERBS and not is_inflected


def _is_lone_verb(words: Sequence[str], index: int) -> bool:
    """As `peel` in `peel, core and slice`."""
    return index >= 0 and words[index] in SURE and (index == 0 or words[index - 1] in _JOINERS)


def _tells_change(words: Sequence[str], head: int) -> bool:
    """As `soften` in `until they soften`, but not in `soften the butter`."""
    return _at(words, head) in CHANGES and _at(words, head + 1) not in _AFTER_TRANSITIVE


def _joint(words: Sequence[str], index: int) -> list[str]:
    """The joining words just before `index`."""
    start = index
    while start and words[start - 1] in _JOINERS:
        start -= 1
    return list(words[start:index])


def _after_adverbs(words: Sequence[str], index: int) -> int:
    """Where the verb would be, if a step started at `index`."""
    for head in range(index, min(index + _MOST_ADVERBS + 1, len(words))):
        word = words[head]
        starts_two_word_verb = (word, _at(words, head + 1)) in _TWO_WORD_VERBS
        if not (is_adverb(word) or word in _JOINERS or starts_two_word_verb):
            return head
        if head > index and word in _JOINERS and word != ",":
            return index  # In `gently and stir`, the adverb ends the action before, and does not lead to `stir`.
    return index


def is_adverb(word: str) -> bool:
    return word in _ADVERBS or (word.endswith("ly") and word not in _NOT_ADVERBS and word not in VERBS)


def _at(words: Sequence[str], index: int) -> str:
    return words[index] if index < len(words) else ""


def _trimmed(words: Sequence[str], start: int, end: int) -> Range:
    """Without the words that join a step to its neighbours, and its closing punctuation. One word always stays."""
    while end - start > 1 and (words[end - 1] in _JOINERS or not words[end - 1].strip(".!?。")):
        end -= 1
    while end - start > 1 and words[start] in ("and", ","):
        start += 1
    return start, end
