"""One document as it is shown: its mentions and links, each with a verdict if there is a gold document."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from heads.metrics.breakdown import Classed, class_clusters, class_links
from heads.metrics.entities import span
from heads.metrics.verdicts import End, Verdict, end_of
from storage.document import Document

UNSPOKEN = "∅"


@dataclass(frozen=True)
class Mark:
    """A mention. `key` is its number within the sheet, by which links find it."""

    end: End
    key: int
    verdict: Verdict | None
    probability: float | None


@dataclass(frozen=True)
class Tie:
    """A link. `relation` is the predicted one, or the gold one if it was missed; `classes` are the breakdown's."""

    anaphor: Mark
    antecedent: Mark
    relation: str
    gold_relation: str
    verdict: Verdict | None
    classes: str
    probability: float | None


@dataclass(frozen=True)
class Sheet:
    predicted: Document
    gold: Document | None
    is_recipe: bool
    note: str = ""

    @property
    def text(self) -> Document:
        """Whose words, sentences, times and speakers are shown. Other systems' predictions often lack the last two."""
        return self.gold or self.predicted

    @cached_property
    def marks(self) -> Mapping[End, Mark]:
        answer, truth = self._mentions(self.predicted), self._mentions(self.text)
        marks = {}
        for key, end in enumerate(sorted(answer.keys() | truth.keys())):
            verdict: Verdict = "missed" if end not in answer else "right" if end in truth else "wrong"
            marks[end] = Mark(end, key, verdict if self.gold and end.kind != "step" else None, answer.get(end))
        return marks

    @cached_property
    def ties(self) -> Sequence[Tie]:
        ends = [End(mention.start, mention.end, mention.kind) for mention in self.predicted.mentions]
        odds = {(ends[link.anaphor], ends[link.antecedent]): link.probability for link in self.predicted.links}
        classed = (class_links if self.is_recipe else class_clusters)(self.text, self.predicted)
        return [self._tie(each, odds.get((each[0].anaphor, each[0].antecedent))) for each in classed]

    @property
    def errors(self) -> int:
        return sum(tie.verdict not in ("right", None) for tie in self.ties)

    def count(self, verdict: Verdict) -> int:
        return sum(tie.verdict == verdict for tie in self.ties)

    def number(self, end: End) -> int:
        """That of a mention's step or sentence, from 1."""
        return self.text.sentence_index(end.start) + 1

    def words(self, end: End) -> str:
        return " … ".join(" ".join(self.text.words[start:stop]) for start, stop in end.parts or [end[:2]])

    def name(self, end: End) -> str:
        if end.kind == "step":
            return f"step {self.number(end)}"
        return f"{UNSPOKEN if end.kind == 'null' else self.words(end)} ({self.number(end)})"

    def _mentions(self, document: Document) -> dict[End, float | None]:
        if self.is_recipe:
            return {End(each.start, each.end, each.kind): each.probability for each in document.mentions}
        clustered = {member for cluster in document.clusters for member in cluster}
        shown = (each for index, each in enumerate(document.mentions) if each.kind == "phrase" or index in clustered)
        return {end_of(span(each)): each.probability for each in shown}

    def _tie(self, classed: Classed, probability: float | None) -> Tie:
        link, classes = classed
        pairs = [*classes.items(), *(("relation", each) for each in dict.fromkeys(link.predicted + link.gold))]
        return Tie(
            self.marks[link.anaphor],
            self.marks[link.antecedent],
            relation=(link.predicted or link.gold)[0],
            gold_relation=" and ".join(link.gold),
            verdict=link.verdict if self.gold else None,
            classes=" ".join(f"{facet}:{name}" for facet, name in pairs),
            probability=probability,
        )


def unjudged(document: Document, note: str = "") -> Sheet:
    """Without gold, the document itself must say whether it is a recipe."""
    has_steps = any(mention.kind != "phrase" for mention in document.mentions)
    has_segments = document.video is not None and any(sentence.time for sentence in document.sentences)
    is_recipe = bool(document.links) or (not document.clusters and (has_steps or has_segments))
    return Sheet(document, None, is_recipe, note)
