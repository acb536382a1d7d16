"""Hold a model's links against its flow, so that no view says one thing where the graph says another."""

from collections import defaultdict
from collections.abc import Sequence

from storage.document import Document, Link
from workflows.flow.paths import Paths


class Agreement:
    """Of a document with a flow. `texts`, `types` and `steps` have an entry for each of its mentions."""

    def __init__(self, document: Document, texts: Sequence[str], types: Sequence[str], steps: Sequence[int]) -> None:
        self._texts = texts
        self._types = types
        self._steps = steps
        edges = []
        self._predicted_givers: defaultdict[int, list[int]] = defaultdict(list)
        for transfer in document.flow:
            if isinstance(transfer.to, int):
                edges.append((transfer.step, transfer.to))
                if transfer.probability is not None:
                    self._predicted_givers[transfer.to].append(transfer.step)
        self._paths = Paths(document, edges)

    def allows(self, link: Link) -> bool:
        """Where a predicted link and the flow disagree, the flow is more often right. Tools are no part of it."""
        if link.probability is None or "tool" in (self._types[link.anaphor], self._types[link.antecedent]):
            return True
        giver, taker = self._steps[link.antecedent], self._steps[link.anaphor]
        is_preparation = self._types[link.anaphor] == "preparation"
        is_misnamed = is_preparation and self._paths.lacks_namesake(giver, self._texts[link.anaphor], taker)
        return not (is_misnamed or self._paths.passes_by(giver, taker))

    def predicted_givers(self, step: int) -> list[int]:
        """The steps whose results a model has sent to this one."""
        return self._predicted_givers[step]
