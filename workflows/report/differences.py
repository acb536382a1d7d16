"""Where two systems differ on a document, link by link."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from heads.metrics.verdicts import End
from workflows.report.sheets import Sheet, Tie

System = Literal["this", "other"]


@dataclass(frozen=True)
class Difference:
    """A pair that only one system links, or that the two label otherwise. Each side has its relations, or none.

    Without a gold document, `gold` is None.
    """

    anaphor: End
    antecedent: End
    this: Sequence[str]
    other: Sequence[str]
    gold: Sequence[str] | None

    @property
    def better(self) -> System | None:
        """The system that is nearer to gold, if either is."""
        this, other = self._agreement(self.this), self._agreement(self.other)
        if this == other:
            return None
        return "this" if this > other else "other"

    def _agreement(self, relations: Sequence[str]) -> tuple[bool, bool]:
        """With gold: on whether there is a link, and on its relation."""
        if self.gold is None:
            return False, False
        return bool(relations) == bool(self.gold), relations == self.gold


def differences(this: Sheet, other: Sheet) -> list[Difference]:
    """In the order of the text. The two sheets are of one document."""
    own_ties = {tie.ends: tie for tie in this.ties}
    other_ties = {tie.ends: tie for tie in other.ties}
    found = []
    for ends, either in sorted((other_ties | own_ties).items()):
        own_relations = _predicted_relations(own_ties.get(ends))
        other_relations = _predicted_relations(other_ties.get(ends))
        if own_relations != other_relations:
            gold = either.gold_relations if this.gold else None
            found.append(Difference(*ends, this=own_relations, other=other_relations, gold=gold))
    return found


def _predicted_relations(tie: Tie | None) -> Sequence[str]:
    return () if tie is None or tie.verdict == "missed" else tie.relations
