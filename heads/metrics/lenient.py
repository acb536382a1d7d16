"""Matches that forgive another system its conventions: where a mention's boundaries lie, or what stands for a step.

Each rewrites the two documents so that what it counts as the same is equal. Exact scores and verdicts then apply.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, get_args

from heads.metrics.alignment import align, mention_keys
from heads.metrics.matching import best_matching
from heads.metrics.verdicts import End, Labelled, end_at
from storage.document import Document, Mention
from storage.errors import unknown

LinkMatch = Literal["exact", "head", "partial", "step"]
"""`head` and `partial` pair phrases as the CorefUD scorer does. With `step`, an antecedent counts as its step."""


@dataclass(frozen=True)
class Matched:
    """A gold document and its prediction as a match sees them. `moved` has the gold phrase of each predicted one."""

    gold: Document
    predicted: Document
    match: LinkMatch
    moved: Mapping[End, End]

    @classmethod
    def of(cls, gold: Document, predicted: Document, match: LinkMatch) -> "Matched":
        if match not in get_args(LinkMatch):
            raise unknown("match", match, get_args(LinkMatch))
        if match == "exact":
            return cls(gold, predicted, match, {})
        if match == "step":
            return cls(_linked_to_steps(gold), _linked_to_steps(_with_steps_of(gold, predicted)), match, {})
        moved = _like_phrases(gold, predicted, match)
        return cls(gold, _with_moved_phrases(predicted, moved), match, moved)

    def link(self, link: Labelled) -> Labelled:
        """A predicted link that is not among the document's own, as the match sees it."""
        antecedent = self.moved.get(link.antecedent, link.antecedent)
        if self.match == "step" and 0 <= antecedent.start < len(self.gold.words):
            antecedent = end_at(_step_at(self.gold, antecedent.start))
        return Labelled(self.moved.get(link.anaphor, link.anaphor), antecedent, link.relation)


def overlapping_phrases(gold: Document, predicted: Document) -> dict[End, End]:
    """For predicted phrases that are not gold, a missed gold one with which they share words. None is taken twice."""
    gold_ends = {end_at(mention) for mention in _phrases(gold)}
    predicted_ends = {end_at(mention) for mention in _phrases(predicted)}
    missed = sorted(gold_ends - predicted_ends)
    wrong = sorted(predicted_ends - gold_ends)

    missed_at: defaultdict[int, list[int]] = defaultdict(list)
    for column, end in enumerate(missed):
        for word in _words(end):
            missed_at[word].append(column)
    shares = {}
    for row, end in enumerate(wrong):
        words = _words(end)
        for column in sorted({column for word in words for column in missed_at[word]}):
            gold_words = _words(missed[column])
            shares[row, column] = len(words & gold_words) / len(words | gold_words)
    return {wrong[row]: missed[column] for row, column in best_matching(shares)}


def _like_phrases(gold: Document, predicted: Document, match: Literal["head", "partial"]) -> dict[End, End]:
    gold_key, predicted_key = mention_keys(gold, predicted, match)
    gold_ends = {gold_key(mention): end_at(mention) for mention in _phrases(gold)}
    predicted_ends = {predicted_key(mention): end_at(mention) for mention in _phrases(predicted)}
    pairs = align(gold_ends, predicted_ends, match)
    return {predicted_ends[its_match]: gold_ends[key] for key, its_match in pairs.items()}


def _with_moved_phrases(document: Document, moved: Mapping[End, End]) -> Document:
    mentions = []
    for mention in document.mentions:
        if end := moved.get(end_at(mention)):
            mention = replace(mention, start=end.start, end=end.end, parts=end.parts)
        mentions.append(mention)
    return replace(document, mentions=tuple(mentions))


def _with_steps_of(gold: Document, predicted: Document) -> Document:
    """Another system may have cut the same words into other sentences. Its nulls and steps go where they begin."""
    if [sentence.end for sentence in gold.sentences] == [sentence.end for sentence in predicted.sentences]:
        return predicted
    mentions = []
    for mention in predicted.mentions:
        if mention.kind != "phrase":
            mention = replace(_step_at(gold, mention.start), kind=mention.kind)
        mentions.append(mention)
    return replace(predicted, sentences=gold.sentences, mentions=tuple(mentions), flow=())


def _linked_to_steps(document: Document) -> Document:
    """Links of one anaphor into one step become the same link, which the scores count once."""
    steps = [Mention(sentence.start, sentence.end, "step") for sentence in document.sentences]
    first_step = len(document.mentions)
    links = []
    for link in document.links:
        step = document.sentence_index(document.mentions[link.antecedent].start)
        links.append(replace(link, antecedent=first_step + step))
    return replace(document, mentions=(*document.mentions, *steps), links=tuple(links))


def _step_at(document: Document, word: int) -> Mention:
    sentence = document.sentences[document.sentence_index(word)]
    return Mention(sentence.start, sentence.end, "step")


def _phrases(document: Document) -> list[Mention]:
    return [mention for mention in document.mentions if mention.kind == "phrase" and mention.referring]


def _words(end: End) -> set[int]:
    return {word for start, stop in end.ranges for word in range(start, stop)}
