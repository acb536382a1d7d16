"""What the words of a window's nodes say about each pair of them."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from heads.recipe.windows import Array, StepWindow, is_content_word, stem
from heads.spans import NULL, PHRASE, STEP


class Matches:
    """Its matrices are [nodes, nodes], with the anaphor first. `vectors` is one layer of its words, on the CPU.

    The head of a phrase is its last content word. A null has no words, and a step has all of its own.
    """

    def __init__(self, window: StepWindow, vectors: Tensor) -> None:
        self.window = window
        self.starts = window.spans.starts.numpy()
        self.ends = window.spans.ends.numpy()
        self._vectors = vectors

        stem_numbers: dict[str, int] = {}
        self._stems = np.array([stem_numbers.setdefault(stem(word), len(stem_numbers)) for word in window.words])

        positions = np.arange(len(window.words))
        is_inside = (self.starts[:, None] <= positions) & (positions < self.ends[:, None])  # [nodes, words]
        is_content = np.array([is_content_word(word) for word in window.words])
        self._content = is_inside & is_content & (window.kinds != NULL)[:, None]  # [nodes, words]

        has_content = self._content.any(1)
        last_content_words = np.where(self._content, positions, 0).max(1)
        self._heads = np.where(has_content, last_content_words, self.ends - 1)
        self._is_named = (window.kinds == PHRASE) & has_content
        self.is_pronoun = (window.kinds == PHRASE) & ~has_content

    @cached_property
    def same_head(self) -> Array:
        """Whether the two are phrases whose heads have one stem."""
        head_stems = self._stems[self._heads]
        return np.asarray((head_stems[:, None] == head_stems) & self._both_named)

    @cached_property
    def holds_head(self) -> Array:
        """Whether the second has a word like the head of the first."""
        head_stems = self._stems[self._heads]
        return np.asarray(self._has_stem[:, head_stems].T & self._is_named[:, None])

    @cached_property
    def shared_words(self) -> Array:
        """The number of content words in common."""
        has_stem = torch.from_numpy(self._has_stem).float()
        return (has_stem @ has_stem.T).numpy()

    @cached_property
    def same_verb(self) -> Array:
        """Whether their steps have the same verb. A step's first word stands for it."""
        verbs = self._stems[self.starts[self.window.step_nodes]]
        return np.asarray(verbs[:, None] == verbs)

    @cached_property
    def head_cosine(self) -> Array:
        """Between their heads, or 0 unless both have one."""
        return np.where(self._both_named, self._heads_to_words[:, self._heads], 0)

    @cached_property
    def best_cosine(self) -> Array:
        """Between the head of the first and the likest word of the second."""
        columns = [self._heads_to_words[:, words].max(1, initial=0) for words in self._content]
        return np.where(self._is_named[:, None], np.stack(columns, axis=1), 0)

    @cached_property
    def mean_cosine(self) -> Array:
        """Between the means of their content words, or 0 if the first is a step."""
        directions = self._directions()
        means = functional.normalize(torch.from_numpy(self._content).float() @ directions, dim=1)
        cosines = (means @ means.T).numpy()
        return np.where((self.window.kinds != STEP)[:, None], cosines, 0)

    @property
    def _both_named(self) -> Array:
        return np.asarray(self._is_named[:, None] & self._is_named)

    @cached_property
    def _has_stem(self) -> Array:
        """[nodes, stems]."""
        nodes, words = np.nonzero(self._content)
        has_stem = np.zeros((len(self.window), self._stems.max() + 1), dtype=bool)
        has_stem[nodes, self._stems[words]] = True
        return has_stem

    @cached_property
    def _heads_to_words(self) -> Array:
        """[nodes, words]: the cosine of each node's head to every word."""
        directions = self._directions()
        return (directions[self._heads] @ directions.T).numpy()

    def _directions(self) -> Tensor:
        """[words, width]. Not cached: a batch's windows would hold a second copy of their vectors."""
        return functional.normalize(self._vectors.float(), dim=1)
