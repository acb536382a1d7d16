"""Cut a long recipe into windows of steps, since the pairs of steps grow with the square of its length."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from heads.batches import Excerpt
from storage.document import Document, Mention

_UNCUT_STEPS = 120
_OWN_STEPS = 50
_STEPS_BEFORE = 20
_STEPS_AFTER = 50
"""In a longer recipe, a result can always pass over this many steps."""


@dataclass(frozen=True)
class StepLink:
    """A predicted link, with the steps of its two ends."""

    anaphor: Mention
    antecedent: Mention
    anaphor_step: int
    antecedent_step: int
    probability: float


@dataclass(frozen=True)
class FlowWindow:
    """Some `steps` of a document, as indexes of its sentences. It decides for its `own`, and the rest are context.

    `mentions` has the predicted ones of each step, and `links` those that start in one. Its `len` counts its steps.
    """

    document: Document
    steps: Sequence[int]
    own: range
    """Places in `steps`."""
    mentions: Sequence[Sequence[Mention]]
    links: Sequence[StepLink]

    def __len__(self) -> int:
        return len(self.steps)

    @cached_property
    def places(self) -> dict[int, int]:
        """For each of the steps, its place among them."""
        return {step: place for place, step in enumerate(self.steps)}

    @cached_property
    def excerpts(self) -> list[Excerpt]:
        runs: list[list[int]] = []
        for step in self.steps:
            if step - 1 not in self.places:
                runs.append([])
            runs[-1].append(step)
        return [Excerpt(self.document, self.document.sentences[run[0] : run[-1] + 1]) for run in runs]

    @property
    def word_count(self) -> int:
        return sum(map(len, self.excerpts))


def flow_windows(document: Document, predicted: Document) -> Iterator[FlowWindow]:
    """A single one, unless the recipe is long. Each instruction is the own of exactly one, and other speech is in none.

    `predicted` is the document with the model's own mentions and links. No others are read.
    """
    mention_steps = [document.sentence_index(mention.start) for mention in predicted.mentions]
    mentions = defaultdict(list)
    for mention, step in zip(predicted.mentions, mention_steps, strict=True):
        mentions[step].append(mention)
    links = defaultdict(list)
    for link in predicted.links:
        placed = StepLink(
            anaphor=predicted.mentions[link.anaphor],
            antecedent=predicted.mentions[link.antecedent],
            anaphor_step=mention_steps[link.anaphor],
            antecedent_step=mention_steps[link.antecedent],
            probability=link.probability or 1.0,
        )
        links[placed.anaphor_step].append(placed)

    steps = [step for step, sentence in enumerate(document.sentences) if sentence.instruction]
    own_count = _UNCUT_STEPS if len(steps) <= _UNCUT_STEPS else _OWN_STEPS
    for own_start in range(0, len(steps), own_count):
        own_end = min(own_start + own_count, len(steps))
        start = max(own_start - _STEPS_BEFORE, 0)
        chosen = steps[start : own_end + _STEPS_AFTER]
        yield FlowWindow(
            document=document,
            steps=chosen,
            own=range(own_start - start, own_end - start),
            mentions=[mentions[step] for step in chosen],
            links=[link for step in chosen for link in links[step]],
        )
