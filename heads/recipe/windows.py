"""Cut a long document into windows, since its pairs grow with the square of its mentions.

A window is a list of steps. Its nodes are, for each step, the step's mentions and then the step itself. Each mention is
resolved in one window, which also holds the steps just before it and, from any distance, the latest mentions with the
same words. Every window is of bounded size, so time grows linearly with the document.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from heads.batches import Excerpt, offsets_of
from heads.scheme import NO_RELATION, GoldLinks, SpanKey, place
from heads.spans import STEP, Spans
from storage.document import Document, Sentence
from storage.lexicon import DETERMINER_CLASSES, RECIPE_FUNCTION_WORDS
from storage.model_folder import Scheme

Array = NDArray[Any]

_UNCUT_NODES = 200
"""A document of up to this many nodes is one window: about 60 steps, and twice the longest of Chop and Change."""
_STEP_PHRASES = 50
_STEP_WORDS = 500
"""A sentence with more phrases or words than these is read as several steps."""
_FAR_SENTENCES = 8
"""From this distance on, a link head underrates a mention with the same words."""
_STEM_LETTERS = 5


@dataclass(frozen=True)
class Step:
    """The words `start` to `end` of a sentence, which is all of it unless it is very long, and the mentions there."""

    sentence: int
    start: int
    end: int
    mentions: tuple[SpanKey, ...]

    @property
    def node_count(self) -> int:
        return len(self.mentions) + 1

    def only(self, mentions: Set[SpanKey]) -> "Step":
        return replace(self, mentions=tuple(key for key in self.mentions if key in mentions))


@dataclass(frozen=True)
class StepWindow:
    """Some steps of a document in their order. It resolves its `own` mentions, and the others are context.

    Its arrays are [nodes], unless they say otherwise. Its `len` is the number of its nodes.
    """

    document: Document
    scheme: Scheme
    steps: Sequence[Step]
    own: Set[SpanKey]

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def keys(self) -> list[SpanKey]:
        """What each node stands for in the document."""
        keys: list[SpanKey] = []
        for step in self.steps:
            sentence = self.document.sentences[step.sentence]
            keys += [*step.mentions, (sentence.start, sentence.end, "step")]
        return keys

    @cached_property
    def excerpts(self) -> list[Excerpt]:
        """The text of the steps, with a sentence for each."""
        runs: list[list[Sentence]] = []
        previous = None
        for step in self.steps:
            follows_on = previous is not None and previous.end == step.start and previous.sentence != step.sentence
            if not follows_on:
                runs.append([])
            runs[-1].append(replace(self.document.sentences[step.sentence], start=step.start, end=step.end))
            previous = step
        return [Excerpt(self.document, tuple(sentences)) for sentences in runs]

    @cached_property
    def words(self) -> list[str]:
        return [word for excerpt in self.excerpts for word in excerpt.words]

    @cached_property
    def lengths(self) -> Tensor:
        """[steps]: the number of words in each."""
        return torch.tensor([step.end - step.start for step in self.steps])

    @cached_property
    def spans(self) -> Spans:
        """The nodes as ranges of `words`."""
        ranges: list[SpanKey] = []
        for step, first_word in zip(self.steps, offsets_of(self.lengths.tolist()), strict=True):
            shift = first_word - step.start
            for start, end, kind in step.mentions:
                if kind == "null":
                    ranges.append((first_word, step.end + shift, kind))
                else:  # A phrase can run past the end of its step, and so past that of the window.
                    ranges.append((start + shift, min(end + shift, len(self.words)), kind))
            ranges.append((first_word, step.end + shift, "step"))
        return Spans.of(ranges)

    @cached_property
    def kinds(self) -> Array:
        return self.spans.kinds.numpy()

    @cached_property
    def step_numbers(self) -> Array:
        """The index in `steps` of each node's step."""
        return np.repeat(np.arange(len(self.steps)), [step.node_count for step in self.steps])

    @cached_property
    def is_own(self) -> Array:
        return np.array([key in self.own for key in self.keys])

    @cached_property
    def first_nodes(self) -> Array:
        """The first node of each node's step."""
        return _first_of_run(self.step_numbers)

    @cached_property
    def step_nodes(self) -> Array:
        """The node that stands for each node's whole step."""
        return _last_of_run(self.step_numbers)

    @cached_property
    def earlier(self) -> Array:
        """[nodes, nodes]: whether the second comes before the first, and in an earlier sentence if the scheme asks."""
        nodes = np.arange(len(self))
        limits = nodes if self.scheme.in_sentence else _first_of_run(self._sentences)
        return np.asarray(nodes < limits[:, None])

    @cached_property
    def candidates(self) -> Array:
        """[nodes, nodes]: whether the first may link with the second."""
        is_mention = self.kinds != STEP
        is_antecedent = is_mention
        if self.scheme.steps:
            # Of a sentence that is read as several steps, the last stands for the whole.
            is_sentence = np.arange(len(self)) == _last_of_run(self._sentences)
            is_antecedent = is_mention | is_sentence
        return np.asarray(self.earlier & is_mention[:, None] & is_antecedent)

    @cached_property
    def _sentences(self) -> Array:
        return np.array([step.sentence for step in self.steps])[self.step_numbers]


def _first_of_run(ascending: Array) -> Array:
    """For [4, 4, 7]: the first index with the same value, [0, 0, 2]."""
    return np.searchsorted(ascending, ascending)


def _last_of_run(ascending: Array) -> Array:
    return np.searchsorted(ascending, ascending, side="right") - 1


@dataclass(frozen=True)
class GoldWindow:
    """A window of gold mentions. `classes` is [nodes, nodes]: the class of each candidate pair, or `NO_RELATION`."""

    window: StepWindow
    classes: Array


def with_gold(document_windows: Iterable[StepWindow], gold: GoldLinks) -> list[GoldWindow]:
    """Add a document's gold links to its windows."""
    antecedents_of = defaultdict(list)
    for (later, earlier), link_class in gold.items():
        antecedents_of[later].append((earlier, link_class))

    gold_windows = []
    for window in document_windows:
        nodes = {key: node for node, key in enumerate(window.keys)}
        classes = np.full((len(window), len(window)), NO_RELATION)
        for later, node in nodes.items():
            for earlier, link_class in antecedents_of[later]:
                if earlier in nodes:
                    classes[node, nodes[earlier]] = link_class
        gold_windows.append(GoldWindow(window, np.where(window.candidates, classes, NO_RELATION)))
    return gold_windows


class _Namesake(NamedTuple):
    """An earlier mention with the same words or the same head, and the index of its step."""

    step: int
    key: SpanKey


def windows(document: Document, mentions: Iterable[SpanKey], scheme: Scheme) -> Iterator[StepWindow]:
    """The windows of a document, which is a single one unless it is long. Each mention is the own of exactly one."""
    steps = _steps_of(document, mentions)
    if sum(step.node_count for step in steps) <= _UNCUT_NODES:
        yield StepWindow(document, scheme, steps, own=_mentions_of(steps))
    else:
        yield from _windows_of_long(document, steps, scheme)


def _windows_of_long(document: Document, steps: Sequence[Step], scheme: Scheme) -> Iterator[StepWindow]:
    """One for each stretch of steps. They are made as they are needed, since each holds [nodes, nodes] arrays."""
    visible_steps = _count_visible_steps(steps, scheme)
    namesakes = _namesakes(document, steps, visible_steps)
    for context, stretch in _stretches(steps, visible_steps, scheme.reach):
        own = _mentions_of(steps[index] for index in stretch)
        own_namesakes = [namesake for key in own for namesake in namesakes[key]]
        chosen = _steps_of_window(steps, {*context, *stretch}, own_namesakes)
        yield StepWindow(document, scheme, chosen, own)


def windows_to_resolve(document: Document, mentions: Collection[SpanKey], scheme: Scheme) -> Iterator[StepWindow]:
    """As `windows`, but a definite phrase that repeats a far mention is read beside it, in a window of their own.

    More often than not, "the dough" means the last dough however far back that is. A link head has seen few far links,
    and would take any near candidate before it.
    """
    steps = _steps_of(document, mentions)
    namesakes = _namesakes(document, steps, _count_visible_steps(steps, scheme))
    repeats = set()
    for step in steps:
        for key in step.mentions:
            repeated = _repeated_mention(document, key, namesakes[key])
            if repeated and step.sentence - steps[repeated.step].sentence >= _FAR_SENTENCES:
                repeats.add(key)
                side_by_side = [steps[repeated.step].only({repeated.key}), step.only({key})]
                yield StepWindow(document, scheme, side_by_side, own={key})
    for window in windows(document, mentions, scheme):
        yield replace(window, own=window.own - repeats)


def _mentions_of(steps: Iterable[Step]) -> set[SpanKey]:
    return {key for step in steps for key in step.mentions}


def _steps_of_window(steps: Sequence[Step], near: Set[int], namesakes: Iterable[_Namesake]) -> list[Step]:
    """In their order: the steps at the `near` indexes whole, and those of other namesakes with only these mentions."""
    far: dict[int, set[SpanKey]] = defaultdict(set)
    for namesake in namesakes:
        if namesake.step not in near:
            far[namesake.step].add(namesake.key)

    chosen = {index: steps[index] for index in near}
    for index, keys in far.items():
        chosen[index] = steps[index].only(keys)
    return [chosen[index] for index in sorted(chosen)]


def _stretches(steps: Sequence[Step], visible_steps: Sequence[int], reach: int) -> Iterator[tuple[range, range]]:
    """Cut the steps into stretches of about `reach` nodes, each with as many before it: (context, stretch)."""
    nodes_before = [0, *accumulate(step.node_count for step in steps)]  # for each step, and then of all
    start = 0
    while start < len(steps):
        context_end = visible_steps[start]
        context_start = bisect_left(nodes_before, nodes_before[context_end] - reach)
        context_start = max(min(context_start, context_end - 1), 0)  # At least one step, however large.

        context_nodes = nodes_before[context_end] - nodes_before[context_start]
        room = 2 * reach - context_nodes
        end = bisect_right(nodes_before, nodes_before[start] + room) - 1
        end = max(end, start + 1)
        yield range(context_start, context_end), range(start, end)
        start = end


def _steps_of(document: Document, mentions: Iterable[SpanKey]) -> list[Step]:
    by_sentence = defaultdict(list)
    for key in sorted(set(mentions), key=lambda key: place(document, key)):
        by_sentence[document.sentence_index(key[0])].append(key)

    steps = []
    for index, sentence in enumerate(document.sentences):
        keys = by_sentence[index]
        phrase_starts = [start for start, _, kind in keys if kind == "phrase"]
        cuts_by_phrases = phrase_starts[_STEP_PHRASES::_STEP_PHRASES]
        cuts_by_words = range(sentence.start, sentence.end, _STEP_WORDS)
        starts = sorted({*cuts_by_words, *cuts_by_phrases})
        ends = [*starts[1:], sentence.end]
        key_starts = [start for start, _, _ in keys]
        for start, end in zip(starts, ends, strict=True):
            inside = keys[bisect_left(key_starts, start) : bisect_left(key_starts, end)]
            steps.append(Step(index, start, end, tuple(inside)))
    return steps


def _count_visible_steps(steps: Sequence[Step], scheme: Scheme) -> list[int]:
    """For each step, how many steps before it its mentions may link to: all, or only those of earlier sentences."""
    if scheme.in_sentence:
        return list(range(len(steps)))
    sentences = [step.sentence for step in steps]
    return [bisect_left(sentences, sentence) for sentence in sentences]


def _namesakes(
    document: Document, steps: Sequence[Step], visible_steps: Sequence[int]
) -> dict[SpanKey, set[_Namesake]]:
    """For each mention, the latest visible one by each of its names."""
    latest: dict[tuple[str, ...], _Namesake] = {}
    namesakes = {}
    recorded_steps = 0
    for step, visible in zip(steps, visible_steps, strict=True):
        for index in range(recorded_steps, visible):
            for key in steps[index].mentions:
                for name in _names(document, key):
                    latest[name] = _Namesake(index, key)
        recorded_steps = visible
        for key in step.mentions:
            namesakes[key] = {latest[name] for name in _names(document, key) if name in latest}
    return namesakes


def _repeated_mention(document: Document, key: SpanKey, namesakes: Set[_Namesake]) -> _Namesake | None:
    """For a definite phrase, the latest mention with its head, if that has all the same content words."""
    if document.words[key[0]].casefold() not in DETERMINER_CLASSES["definite"] or not namesakes:
        return None
    latest = max(namesakes)
    return latest if _names(document, latest.key) == _names(document, key) else None


def _names(document: Document, key: SpanKey) -> list[tuple[str, ...]]:
    """What a phrase is known by: the stems of all its content words, and that of the last alone, which is its head."""
    start, end, kind = key
    if kind != "phrase":
        return []
    stems = tuple(stem(word) for word in document.words[start:end] if is_content_word(word))
    return [stems, stems[-1:]] if stems else []


def is_content_word(word: str) -> bool:
    return word.casefold() not in RECIPE_FUNCTION_WORDS and any(map(str.isalpha, word))


def stem(word: str) -> str:
    """Crude, but it joins plurals, misspellings and the suffixes of other languages alike."""
    lower = word.casefold()
    singular = lower.removesuffix("s").removesuffix("e")
    return (singular or lower)[:_STEM_LETTERS]
