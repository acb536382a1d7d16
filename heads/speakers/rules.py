"""The constraints that speakers put on coreference.

A voice is whoever says a word: its speaker or, inside a quotation, the person quoted. The "I", "me" and "my" of one
voice are one entity, two speakers are never one, and "you" is never the voice that says it.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence

from heads.speakers.entities import Constraints
from heads.speakers.quotations import Quotation, find_quotations
from storage.document import Document, Mention
from storage.lexicon import DIALOGUE_FUNCTION_WORDS, PERSONAL_PRONOUNS, PRONOUNS, language_of, word_set

Voice = str | int | Quotation
"""A speaker's name, the number of a sentence that has no speaker, or a quotation."""

_FIRST_PERSON = word_set("i me my myself im ive ill")
"""With `I'm`, `I've` and `I'll` as transcripts without apostrophes spell them. `mine` is the thing that is owned."""
_SOMEONE_ELSE = frozenset[str]().union(*(PERSONAL_PRONOUNS[form] for form in ("addressee", "speakers", "he", "she")))
"""No one calls themselves "you", "he" or "she", and "we" is more than they are."""
_GROUPS_ADDRESSED = word_set("you we us our")
"""A plural "you" may be `you guys`, or the "we" of another speaker."""
_DOUBTFUL_NAMES = PRONOUNS["en"] | word_set("april may june august")
"""A speaker may be `IT Support` or `May Chen`, and these words still mostly mean something else."""
_WORDS_AFTER_SUBJECT = 2
"""The most between a subject and its verb, as in `she had just said`."""
_MENTIONS_IN_SUBJECT = 20
"""How many mentions before a verb are searched for its subject."""


def is_first_person(document: Document, mention: Mention) -> bool:
    return _only_word(document, mention) in _FIRST_PERSON


def speaker_constraints(document: Document, mentions: Sequence[Mention]) -> Constraints:
    """For the document's referring mentions, in reading order. There are none in a language other than English."""
    if language_of(document.language) not in (None, "en"):
        return Constraints()
    subjects = {quotation: _subject(mentions, quotation) for quotation in find_quotations(document)}
    quotations = [quotation for quotation, subject in subjects.items() if quotation.has_marks or subject is not None]
    speaker_named = _speakers_by_name(document)

    selves: dict[Voice, list[int]] = defaultdict(list)  # The mentions of each voice's own person.
    others: dict[Voice, list[int]] = defaultdict(list)  # Some that cannot be of that person.
    voices = _voices(document, mentions, quotations)
    for index, (mention, voice) in enumerate(zip(mentions, voices, strict=True)):
        if is_first_person(document, mention):
            selves[voice].append(index)
        elif _only_word(document, mention) in _SOMEONE_ELSE:
            others[voice].append(index)
        elif speaker := speaker_named.get(_as_name(document, mention)):
            selves[speaker].append(index)

    for quotation in quotations:
        if quotation not in selves:
            continue
        subject = subjects[quotation]
        quotes_self = subject is not None and is_first_person(document, mentions[subject])
        if not quotes_self:
            others[_narrator(document, quotation.start)].append(selves[quotation][0])
        if subject is not None:
            selves[quotation].insert(0, subject)

    one_of_each_speaker = [own[0] for voice, own in selves.items() if isinstance(voice, str)]
    self_and_other = [[own[0], other] for voice, own in selves.items() for other in others[voice]]
    return Constraints(
        together=list(selves.values()),
        apart=[one_of_each_speaker, *self_and_other],
        antecedents=_allowed_antecedents(document, mentions, voices),
    )


def _allowed_antecedents(
    document: Document, mentions: Sequence[Mention], voices: Sequence[Voice]
) -> dict[int, set[int]]:
    """A model whose best choices are ruled out must not make "I" or "you" some third party that was talked about."""
    first_persons, second_persons, addressable = set(), set(), set()
    for index, mention in enumerate(mentions):
        first_word = document.words[mention.start]
        is_name = first_word.istitle() and first_word.lower() not in DIALOGUE_FUNCTION_WORDS
        if is_first_person(document, mention):
            first_persons.add(index)
        elif _only_word(document, mention) in PERSONAL_PRONOUNS["addressee"]:
            second_persons.add(index)
        elif is_name or first_word.lower() in _GROUPS_ADDRESSED:
            addressable.add(index)

    unquoted = {index for index in first_persons if not isinstance(voices[index], Quotation)}
    of_first_persons = dict.fromkeys(unquoted, unquoted | second_persons)
    of_second_persons = dict.fromkeys(second_persons, first_persons | second_persons | addressable)
    return of_first_persons | of_second_persons


def _only_word(document: Document, mention: Mention) -> str | None:
    """In lower case, or None for a longer mention."""
    return document.words[mention.start].lower() if mention.end - mention.start == 1 else None


def _as_name(document: Document, mention: Mention) -> str:
    """In lower case without spaces, or empty unless it is written as a name: a speaker may be `Agent` or `PM`."""
    words = document.words[mention.start : mention.end]
    return "".join(words).casefold() if words[0].istitle() else ""


def _voices(document: Document, mentions: Sequence[Mention], quotations: Sequence[Quotation]) -> list[Voice]:
    quotation_of = {word: quotation for quotation in quotations for word in range(quotation.start, quotation.end)}
    return [quotation_of.get(mention.start) or _narrator(document, mention.start) for mention in mentions]


def _narrator(document: Document, word: int) -> str | int:
    """Sentences without a speaker may each have another, as in a film's subtitles."""
    index = document.sentence_index(word)
    return document.sentences[index].speaker or index


def _speakers_by_name(document: Document) -> dict[str, str]:
    """By the whole name as `_as_name` spells it, and by a first name that only one of them has."""
    speakers = {sentence.speaker for sentence in document.sentences if sentence.speaker}
    with_name = defaultdict(set)
    for speaker in speakers:
        names = speaker.casefold().split()
        with_name["".join(names)].add(speaker)
        with_name["".join(names[:1])].add(speaker)
    usable = [name for name in with_name if len(name) > 1 and name not in _DOUBTFUL_NAMES]
    return {name: with_name[name].pop() for name in usable if len(with_name[name]) == 1}


def _subject(mentions: Sequence[Mention], quotation: Quotation) -> int | None:
    """The longest of the mentions that are nearest to the quotation's verb, on the side where its subject stands."""
    verb = quotation.verb
    if verb is None:
        return None
    first_after = bisect_right(mentions, verb, key=lambda mention: mention.start)
    if quotation.is_inverted:
        is_next = first_after < len(mentions) and mentions[first_after].start == verb + 1
        return first_after if is_next else None
    nearby = range(max(first_after - _MENTIONS_IN_SUBJECT, 0), first_after)
    for end in range(verb, verb - _WORDS_AFTER_SUBJECT - 1, -1):
        for index in nearby:
            if mentions[index].end == end:
                return index
    return None
