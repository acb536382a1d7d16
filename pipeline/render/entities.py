"""What the mentions of a document with clusters are called: a speaker, a phrase, or a plural's members."""

from collections import defaultdict
from collections.abc import Sequence

from features.language.ingredients import stems
from heads.speakers.quotations import find_quotations
from storage.document import Document
from storage.lexicon import DIALOGUE_FUNCTION_WORDS, PERSONAL_PRONOUNS, PRONOUNS, word_set
from storage.spelling import Spelling
from workflows.flow.links import split_antecedent_mentions
from workflows.flow.references import MOST_NAMED

_INTERJECTIONS = word_set("ah bye er hello hey hi hmm mm oh ok okay please sorry sure thank thanks well yeah yep yes")
"""A model may take one for a mention, since a greeting stands where a name would."""

_NAMING_NOTHING = DIALOGUE_FUNCTION_WORDS.union(
    *PRONOUNS.values(),
    word_set("all both each either everything guys neither none one ones other others own self three two y'all"),
    _INTERJECTIONS,
)
"""A mention of only these, such as `both of them`, tells a reader nothing."""


class Entities:
    """A mention is given by its index, and so is a cluster."""

    def __init__(self, document: Document) -> None:
        self._document = document
        spelling = Spelling(document)
        self._texts = [spelling.mention(mention) if mention.kind == "phrase" else "" for mention in document.mentions]
        self._quoted = {word for quote in find_quotations(document) for word in range(quote.start, quote.end)}
        self._cluster_of = {index: number for number, cluster in enumerate(document.clusters) for index in cluster}
        self._speakers = dict(enumerate(map(self._speaker_among, document.clusters)))

        self._naming: dict[int, int] = {}
        for cluster in document.clusters:
            self._naming |= self._naming_mentions(cluster)

        self._members: defaultdict[int, list[str]] = defaultdict(list)
        # A member may be an earlier plural, whose own members must be known by then.
        for plural, member in sorted(split_antecedent_mentions(document), key=lambda pair: self._start(pair[0])):
            number = self._cluster_of[plural]
            self._members[number] = _latest([*self._members[number], *self.called(member)])

    def speaker(self, cluster: int) -> str | None:
        """Who calls the entity `I`, if just one speaker does."""
        return self._speakers.get(cluster)

    def members(self, cluster: int) -> list[str]:
        """The names of those whom a plural with split antecedents stands for."""
        return self._members.get(cluster, [])

    def names(self, index: int) -> list[str]:
        """What a mention stands for, or nothing if no more can be said than its own words do."""
        names = self.speakers_or_members(index)
        naming = self.naming_mention(index)
        return [self._texts[naming]] if not names and naming is not None else names

    def speakers_or_members(self, index: int) -> list[str]:
        """Those of a mention's `names` that are not the words of one other mention."""
        if self._is_stray(index):
            return []
        cluster = self._cluster_of.get(index)
        speaker = self._own_speaker(index) or (None if cluster is None else self.speaker(cluster))
        if speaker:
            return [speaker] if _adds_to(speaker, self._texts[index]) else []
        members = [] if cluster is None else self.members(cluster)
        return members if any(_adds_to(name, self._texts[index]) for name in members) else []

    def naming_mention(self, index: int) -> int | None:
        """The mention of its cluster whose words explain this one, if they say more than its own."""
        naming = None if self._is_stray(index) else self._naming.get(index)
        if naming is None or self._is_apposition(naming, index):
            return None
        return naming if _adds_to(self._texts[naming], self._texts[index]) else None

    def called(self, index: int) -> list[str]:
        """As a member of a plural. A pronoun that leads to no name is shown as it is."""
        if self._is_a_name(index):
            return [self._texts[index]]
        return self.names(index) or [self._texts[index]]

    def _own_speaker(self, index: int) -> str | None:
        """Of an `I`, `me` or `my` that is not quoted."""
        start = self._start(index)
        if self._texts[index].lower() not in PERSONAL_PRONOUNS["speaker"] or start in self._quoted:
            return None
        return self._document.sentences[self._document.sentence_index(start)].speaker

    def _speaker_among(self, cluster: Sequence[int]) -> str | None:
        speakers = {self._own_speaker(index) for index in cluster} - {None}
        return speakers.pop() if len(speakers) == 1 else None

    def _naming_mentions(self, cluster: Sequence[int]) -> dict[int, int]:
        """For each mention, the latest name before it. A pronoun that comes before any name gets the first."""
        in_order = sorted(cluster, key=self._start)
        first_name = next(filter(self._is_a_name, in_order), None)
        if first_name is None:
            return {}
        naming = {}
        latest_name = first_name
        for index in in_order:
            if index != first_name:
                naming[index] = latest_name
            if self._is_a_name(index):
                latest_name = index
        return naming

    def _is_a_name(self, index: int) -> bool:
        mention = self._document.mentions[index]
        words = self._document.words[mention.start : mention.end] if mention.kind == "phrase" else ()
        return any(_is_telling(word) for word in words)

    def _is_apposition(self, earlier: int, later: int) -> bool:
        """As in `my colleague Dana`, where the reader sees both names."""
        end, start = self._document.mentions[earlier].end, self._start(later)
        is_adjacent = end <= start and self._document.words[end:start] in ((), (",",))
        is_same_sentence = self._document.sentence_index(end - 1) == self._document.sentence_index(start)
        return is_adjacent and is_same_sentence and self._is_a_name(later)

    def _is_stray(self, index: int) -> bool:
        return self._texts[index].lower() in _INTERJECTIONS

    def _start(self, index: int) -> int:
        return self._document.mentions[index].start


def _is_telling(word: str) -> bool:
    """`US` and `IT` are, though they are spelt as pronouns."""
    is_acronym = len(word) > 1 and word.isupper() and word.lower() not in _INTERJECTIONS
    return any(map(str.isalnum, word)) and (is_acronym or word.lower() not in _NAMING_NOTHING)


def _adds_to(name: str, text: str) -> bool:
    """Not if the text has the name's last word already, as `the report` has that of `a new report`."""
    name_words = stems(name)
    return name != text and not (name_words and len(name_words[-1]) > 1 and name_words[-1] in stems(text))


def _latest(names: Sequence[str]) -> list[str]:
    distinct = list(dict.fromkeys(names))
    return ["…", *distinct[-MOST_NAMED:]] if len(distinct) > MOST_NAMED else distinct
