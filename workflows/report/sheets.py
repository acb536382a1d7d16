"""One document as it is shown: its mentions and links, each with a verdict if there is a gold document."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from heads.metrics.verdicts import End, Verdict, end_at
from heads.tasks import CLUSTERS, Task, task_of
from storage.document import Document
from storage.spelling import Spelling
from workflows.flow.references import References
from workflows.flow.talk import home_sentences, past_talk

UNSPOKEN = "∅"


@dataclass(frozen=True)
class Mark:
    """A mention on a sheet. `end` is its place and kind, and `key` its number, by which links find it."""

    end: End
    key: int
    verdict: Verdict | None
    probability: float | None


@dataclass(frozen=True)
class Tie:
    """A link on a sheet. `relations` are the predicted ones, or the gold ones if it was missed.

    `classes` are those of the scores' breakdown to which it belongs, each as a facet and a name.
    """

    anaphor: Mark
    antecedent: Mark
    relations: Sequence[str]
    gold_relations: Sequence[str]
    verdict: Verdict | None
    classes: Sequence[tuple[str, str]]
    probability: float | None

    @property
    def ends(self) -> tuple[End, End]:
        return self.anaphor.end, self.antecedent.end


@dataclass(frozen=True)
class Sheet:
    """A prediction, with its gold document if there is one. `note` says why either is missing."""

    predicted: Document
    gold: Document | None
    task: Task
    note: str = ""

    @property
    def text(self) -> Document:
        """Whose words, sentences, times and speakers are shown. Other systems' predictions often lack the last two."""
        return self.gold or self.predicted

    @cached_property
    def numbers(self) -> Mapping[int, int]:
        """The number of each sentence that is shown, by its index. Beside gold, talk is shown, since it is scored."""
        if self.gold is None:
            return self.predicted.step_numbers
        return {index: index + 1 for index in range(len(self.gold.sentences))}

    @cached_property
    def taken_from_talk(self) -> Mapping[End, int]:
        """The phrases of hidden talk that steps refer to, each with the first such step's sentence."""
        document = past_talk(self.predicted)
        return {
            end_at(mention): home
            for mention, home in zip(document.mentions, home_sentences(document), strict=True)
            if home in self.numbers and not self._is_shown(mention.start)
        }

    @cached_property
    def spelling(self) -> Spelling:
        """Gold that was annotated in a corpus format has lost the raw text, which the prediction may still have."""
        has_raw_text = bool(self.predicted.offsets) and self.predicted.words == self.text.words
        return Spelling(replace(self.predicted, sentences=self.text.sentences) if has_raw_text else self.text)

    @cached_property
    def marks(self) -> Mapping[End, Mark]:
        """The mentions of either document, in the order of the text."""
        predicted, gold = self.task.ends(self.predicted), self.task.ends(self.text)
        marks = {}
        shown = [end for end in predicted.keys() | gold.keys() if self._is_shown(end.start)]
        for key, end in enumerate(sorted([*shown, *self.taken_from_talk])):
            verdict: Verdict | None
            if self.gold is None or end.kind == "step":
                verdict = None
            elif end not in predicted:
                verdict = "missed"
            else:
                verdict = "right" if end in gold else "wrong"
            probability = predicted[end].probability if end in predicted else None
            marks[end] = Mark(end, key, verdict, probability)
        return marks

    @cached_property
    def ties(self) -> Sequence[Tie]:
        """With gold, every link of either document. Without, a link to a step stands for those that it includes."""
        shown = self.predicted
        if self.gold:
            judged = self.task.judge(self.gold, shown)
        else:
            links = References(self.predicted).credible_links() if self.predicted.links else {}
            shown = replace(self.predicted, links=tuple(links))
            judged = self.task.judge(shown, shown)
        ends = [end_at(mention) for mention in self.predicted.mentions]
        probabilities = {(ends[link.anaphor], ends[link.antecedent]): link.probability for link in shown.links}

        ties = []
        for link, classes in judged:
            relations = dict.fromkeys(link.predicted + link.gold)
            tie = Tie(
                anaphor=self.marks[link.anaphor],
                antecedent=self.marks[link.antecedent],
                relations=link.predicted or link.gold,
                gold_relations=link.gold,
                verdict=link.verdict if self.gold else None,
                classes=[*classes.items(), *(("relation", relation) for relation in relations)],
                probability=probabilities.get((link.anaphor, link.antecedent)),
            )
            ties.append(tie)
        return ties

    @property
    def errors(self) -> int:
        return self.count("mislabelled") + self.count("wrong") + self.count("missed")

    def count(self, verdict: Verdict) -> int:
        return [tie.verdict for tie in self.ties].count(verdict)

    def step(self, end: End) -> int:
        """The index of a mention's step or sentence, among those that are shown."""
        return self.number(end) - 1

    def number(self, end: End) -> int:
        """The number that is shown for a mention's step or sentence."""
        return self.numbers[self.taken_from_talk.get(end, self.text.sentence_index(end.start))]

    def words(self, end: End) -> str:
        return " … ".join(self.spelling.phrase(start, stop) for start, stop in end.ranges)

    def name(self, end: End) -> str:
        """How a mention is called in a table, such as `the dough (3)`."""
        if end.kind == "step":
            return f"step {self.number(end)}"
        words = UNSPOKEN if end.kind == "null" else self.words(end)
        return words if end in self.taken_from_talk else f"{words} ({self.number(end)})"

    def _is_shown(self, word: int) -> bool:
        return self.text.sentence_index(word) in self.numbers


def unjudged(document: Document, note: str = "", usual: Task | None = None) -> Sheet:
    """Without gold, the document itself must say what its task is, or else it has the `usual` one of its corpus."""
    return Sheet(document, None, task_of([document]) or usual or CLUSTERS, note)
