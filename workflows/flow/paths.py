"""Follow the edges between a recipe's steps, to tell where a result goes and what has gone into it."""

from collections import defaultdict
from collections.abc import Iterable

from features.language.ingredients import namesakes, stems
from features.language.objects import step_words
from storage.document import Document


class Paths:
    """`edges` are pairs of a step and a later one that takes its result."""

    def __init__(self, document: Document, edges: Iterable[tuple[int, int]]) -> None:
        self._takers: defaultdict[int, list[int]] = defaultdict(list)
        for giver, taker in edges:
            self._takers[giver].append(taker)
        self._steps_with: defaultdict[str, list[int]] = defaultdict(list)
        """For the stem of each word, the steps that have it and pass something on."""
        for giver in self._takers:
            for stem in stems(" ".join(step_words(document, giver))):
                self._steps_with[stem].append(giver)

    def passes_by(self, giver: int, step: int) -> bool:
        """Whether a result goes to some step after this one, and none of it comes here."""
        reached = self._reached([giver], up_to=step)
        return step not in reached and max(reached) > step

    def lacks_namesake(self, giver: int, name: str, step: int) -> bool:
        """Whether a result cannot be what a step calls `the coffee mixture`, since the coffee so far went elsewhere."""
        naming_steps = [earlier for stem in namesakes(name) for earlier in self._steps_with[stem] if earlier < step]
        return bool(naming_steps) and giver not in self._reached(naming_steps, up_to=giver)

    def _reached(self, givers: Iterable[int], *, up_to: int) -> set[int]:
        """These steps, and those that their results go to. A path ends with its first step from `up_to` on."""
        reached = set(givers)
        waiting = list(reached)
        while waiting:
            step = waiting.pop()
            if step < up_to:
                waiting += [taker for taker in self._takers[step] if taker not in reached]
                reached.update(self._takers[step])
        return reached
