"""One document as it is shown: its mentions and links, each with a verdict if there is a gold document."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from urllib.parse import quote

from markupsafe import Markup

from heads.metrics.breakdown import Classed
from heads.metrics.verdicts import End, Verdict, end_at
from heads.tasks import CLUSTERS, Task, task_of
from pipeline.render.views.svg import to_svg
from storage.document import Document
from workflows.flow.graph import trace_flow
from workflows.flow.references import shown_links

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
    """A link. `relations` are the predicted ones, or the gold ones if it was missed; `classes` are the breakdown's."""

    anaphor: Mark
    antecedent: Mark
    relations: Sequence[str]
    gold_relations: Sequence[str]
    verdict: Verdict | None
    classes: str
    probability: float | None


@dataclass(frozen=True)
class Sheet:
    predicted: Document
    gold: Document | None
    task: Task
    note: str = ""

    @property
    def text(self) -> Document:
        """Whose words, sentences, times and speakers are shown. Other systems' predictions often lack the last two."""
        return self.gold or self.predicted

    @cached_property
    def marks(self) -> Mapping[End, Mark]:
        answer, truth = self.task.ends(self.predicted), self.task.ends(self.text)
        marks = {}
        for key, end in enumerate(sorted(answer.keys() | truth.keys())):
            verdict: Verdict = "missed" if end not in answer else "right" if end in truth else "wrong"
            probability = answer[end].probability if end in answer else None
            marks[end] = Mark(end, key, verdict if self.gold and end.kind != "step" else None, probability)
        return marks

    @cached_property
    def ties(self) -> Sequence[Tie]:
        ends = [end_at(mention) for mention in self.predicted.mentions]
        odds = {(ends[link.anaphor], ends[link.antecedent]): link.probability for link in self.predicted.links}
        shown = self.predicted if self.gold else replace(self.predicted, links=tuple(shown_links(self.predicted)))
        classed = self.task.judge(self.gold or shown, shown)
        return [self._tie(each, odds.get((each[0].anaphor, each[0].antecedent))) for each in classed]

    @property
    def flow(self) -> Markup | None:
        """The flow graph as SVG, if the links are a recipe's."""
        has_steps = any(mention.kind == "step" for mention in self.predicted.mentions)
        return (
            Markup(to_svg(trace_flow(self.predicted, longest_history=0), inline=True))
            if has_steps and self.predicted.links
            else None
        )

    @property
    def errors(self) -> int:
        return sum(tie.verdict not in ("right", None) for tie in self.ties)

    def count(self, verdict: Verdict) -> int:
        return sum(tie.verdict == verdict for tie in self.ties)

    def number(self, end: End) -> int:
        """That of a mention's step or sentence, from 1."""
        return self.text.sentence_index(end.start) + 1

    def words(self, end: End) -> str:
        return " … ".join(" ".join(self.text.words[start:stop]) for start, stop in end.ranges)

    def name(self, end: End) -> str:
        if end.kind == "step":
            return f"step {self.number(end)}"
        return f"{UNSPOKEN if end.kind == 'null' else self.words(end)} ({self.number(end)})"

    def _tie(self, classed: Classed, probability: float | None) -> Tie:
        link, classes = classed
        pairs = [*classes.items(), *(("relation", each) for each in dict.fromkeys(link.predicted + link.gold))]
        return Tie(
            self.marks[link.anaphor],
            self.marks[link.antecedent],
            relations=link.predicted or link.gold,
            gold_relations=link.gold,
            verdict=link.verdict if self.gold else None,
            classes=" ".join(class_key(*pair) for pair in pairs),
            probability=probability,
        )


def unjudged(document: Document, note: str = "", usual: Task | None = None) -> Sheet:
    """Without gold, the document itself must say what its task is, or else it has the `usual` one of its corpus."""
    return Sheet(document, None, task_of([document]) or usual or CLUSTERS, note)


def class_key(facet: str, name: str) -> str:
    """One word, whatever the label, since the page's script reads a link's classes from a list parted by spaces."""
    return f"{facet}:{quote(name, safe='+', errors='surrogatepass')}"
