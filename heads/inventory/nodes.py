"""A recipe's mentions and steps in the order in which they are resolved, and what their words say about each pair."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor
from torch.nn import functional

from heads.batches import Passage
from heads.spans import NULL, PHRASE, STEP, SpanKey, Spans
from storage.lexicon import RECIPE_FUNCTION_WORDS

Array = NDArray[Any]

_PLACE_IN_STEP = {"null": 0, "phrase": 1, "step": 2}
_STEM_LETTERS = 5


@dataclass(frozen=True)
class Nodes:
    """For each step: its null, its phrases, then the step itself. `spans` count from the passage's first word.

    The matrices are [nodes, nodes], with the anaphor first. The head of a phrase is its last word. A null has no
    words, and a step has all of its own.
    """

    keys: list[SpanKey]
    spans: Spans
    lengths: Tensor
    kinds: Array
    steps: Array
    pronouns: Array
    same_head: Array
    holds_head: Array
    shared: Array
    same_verb: Array
    head_cosine: Array
    best_cosine: Array
    mean_cosine: Array

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def firsts(self) -> Array:
        """The first node of each node's step, which is also its number of candidate antecedents."""
        return np.searchsorted(self.steps, self.steps)

    @cached_property
    def wholes(self) -> Array:
        """The node of each node's whole step."""
        return np.searchsorted(self.steps, self.steps, side="right") - 1

    @classmethod
    def of(cls, passage: Passage, mentions: Iterable[SpanKey], words: Tensor) -> "Nodes":
        """`words` holds one layer's vectors of the passage. Mentions outside the passage are left out."""
        document = passage.document
        inside = {key for key in mentions if passage.start <= key[0] and key[1] <= passage.end}
        whole_steps: set[SpanKey] = {(sentence.start, sentence.end, "step") for sentence in passage.sentences}
        keys = sorted(
            inside | whole_steps, key=lambda key: (document.sentence_index(key[0]), _PLACE_IN_STEP[key[2]], key)
        )
        spans = Spans.of(keys).shifted(-passage.start)
        kinds = spans.kinds.numpy()
        steps = torch.bucketize(spans.starts, passage.lengths.cumsum(0), right=True).numpy()

        lower = [word.casefold() for word in document.words[passage.start : passage.end]]
        stems = np.unique([_stem(word) for word in lower], return_inverse=True)[1]
        is_content = np.array([word not in RECIPE_FUNCTION_WORDS and any(map(str.isalpha, word)) for word in lower])
        starts, ends, places = spans.starts.numpy(), spans.ends.numpy(), np.arange(len(lower))
        content = (starts[:, None] <= places) & (places < ends[:, None]) & is_content & (kinds != NULL)[:, None]
        heads = np.where(content.any(1), (content * places).max(1), ends - 1)
        named = content.any(1) & (kinds == PHRASE)
        owners, owned = np.nonzero(content)
        bags = np.zeros((len(keys), stems.max() + 1), dtype=bool)
        bags[owners, stems[owned]] = True
        verbs = stems[starts[np.searchsorted(steps, steps, side="right") - 1]]

        directions = functional.normalize(words, dim=1)
        to_words = (directions[heads] @ directions.T).numpy()
        means = functional.normalize(torch.from_numpy(content).float() @ directions, dim=1)
        return cls(
            keys=keys,
            spans=spans,
            lengths=passage.lengths,
            kinds=kinds,
            steps=steps,
            pronouns=(kinds == PHRASE) & ~named,
            same_head=(stems[heads][:, None] == stems[heads]) & named & named[:, None],
            holds_head=bags[:, stems[heads]].T & named[:, None],
            shared=bags.astype(np.float32) @ bags.T,
            same_verb=verbs[:, None] == verbs,
            head_cosine=to_words[:, heads] * named * named[:, None],
            best_cosine=np.stack([to_words[:, own].max(1, initial=0) for own in content], axis=1) * named[:, None],
            mean_cosine=(means @ means.T).numpy() * (kinds != STEP)[:, None],
        )


def _stem(word: str) -> str:
    """Crude, but it joins plurals, misspellings and the suffixes of other languages alike."""
    return (word.removesuffix("s").removesuffix("e") or word)[:_STEM_LETTERS]


def columns(values: Sequence[ArrayLike], shape: tuple[int, ...]) -> Array:
    """[*shape, values], each value spread to `shape`."""
    table = np.empty((len(values), *shape), dtype=np.float32)
    for column, value in zip(table, values, strict=True):
        column[...] = value
    return np.moveaxis(table, 0, -1)
