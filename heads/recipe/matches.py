"""What the words of a window's nodes say about each pair of them."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from heads.recipe.windows import Array, Window
from heads.spans import NULL, PHRASE, STEP
from storage.lexicon import RECIPE_FUNCTION_WORDS

_STEM_LETTERS = 5


class Matches:
    """The matrices are [nodes, nodes], with the anaphor first. `vectors` holds one layer of the window's words.

    The head of a phrase is its last content word. A null has no words, and a step has all of its own.
    """

    def __init__(self, window: Window, vectors: Tensor) -> None:
        self.window, excerpt = window, window.excerpt
        lower = [word.casefold() for word in excerpt.document.words[excerpt.start : excerpt.end]]
        numbers: dict[str, int] = {}
        self._stems = np.array([numbers.setdefault(_stem(word), len(numbers)) for word in lower])
        is_content = np.array([word not in RECIPE_FUNCTION_WORDS and any(map(str.isalpha, word)) for word in lower])
        self.starts, self.ends, places = window.spans.starts.numpy(), window.spans.ends.numpy(), np.arange(len(lower))
        inside = (self.starts[:, None] <= places) & (places < self.ends[:, None])
        self._content = inside & is_content & (window.kinds != NULL)[:, None]
        self._heads = np.where(self._content.any(1), (self._content * places).max(1), self.ends - 1)
        self._named = self._content.any(1) & (window.kinds == PHRASE)
        self.pronouns = (window.kinds == PHRASE) & ~self._named
        self._vectors = vectors

    def _directions(self) -> Tensor:
        """Not cached: a batch's windows would hold a second copy of their vectors while they are sampled."""
        return functional.normalize(self._vectors.float(), dim=1)

    @cached_property
    def _heads_to_words(self) -> Array:
        directions = self._directions()
        return (directions[self._heads] @ directions.T).cpu().numpy()

    @cached_property
    def mean_cosine(self) -> Array:
        directions = self._directions()
        means = functional.normalize(torch.from_numpy(self._content).to(directions) @ directions, dim=1)
        return np.asarray((means @ means.T).cpu().numpy() * (self.window.kinds != STEP)[:, None])

    @cached_property
    def same_head(self) -> Array:
        same: Array = self._stems[self._heads, None] == self._stems[self._heads]
        return np.asarray(same & self._named & self._named[:, None])

    @cached_property
    def holds_head(self) -> Array:
        """Whether the second has a word like the head of the first."""
        return np.asarray(self._bags[:, self._stems[self._heads]].T & self._named[:, None])

    @cached_property
    def shared(self) -> Array:
        """The number of content words in common."""
        bags = torch.from_numpy(self._bags).float()
        return (bags @ bags.T).numpy()

    @cached_property
    def same_verb(self) -> Array:
        """A step's first word stands for its verb."""
        verbs = self._stems[self.starts[self.window.wholes]]
        return np.asarray(verbs[:, None] == verbs)

    @cached_property
    def head_cosine(self) -> Array:
        return np.asarray(self._heads_to_words[:, self._heads] * (self._named & self._named[:, None]))

    @cached_property
    def best_cosine(self) -> Array:
        """Between the head of the first and the likest word of the second."""
        best = [self._heads_to_words[:, own].max(1, initial=0) for own in self._content]
        return np.asarray(np.stack(best, axis=1) * self._named[:, None])

    @cached_property
    def _bags(self) -> Array:
        owners, owned = np.nonzero(self._content)
        bags = np.zeros((len(self.window), self._stems.max() + 1), dtype=bool)
        bags[owners, self._stems[owned]] = True
        return bags


def _stem(word: str) -> str:
    """Crude, but it joins plurals, misspellings and the suffixes of other languages alike."""
    return (word.removesuffix("s").removesuffix("e") or word)[:_STEM_LETTERS]
