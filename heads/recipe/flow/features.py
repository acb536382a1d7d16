"""What the words and the predicted links say about a window's steps, and about each pair of them.

Saved weights follow the order of the features, so change none. A pair's features are [steps, steps], with the step that
gives first and the one that takes second.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from heads.recipe.flow.windows import FlowWindow
from heads.recipe.pair_features import Features, stack_features
from heads.recipe.windows import Array, is_content_word, stem
from storage.document import Document, Mention

STEP_FEATURE_COUNT = 10
PAIR_FEATURE_COUNT = 40
INHERITED_FEATURE_COUNT = 15
"""The first of a pair's features say that the later step names or links to something of the earlier. What holds of a
step in this way holds of each preparation that it went into."""

_LINK_KINDS = ("from a null", "from a pronoun", "from a name", "to a step", "to a mention", "of any kind")
_MOST_COMPARED_WORDS = 30
"""Of a step, for the cosines."""


@dataclass(frozen=True)
class StepTable:
    """All that the successor head reads of a window, beside the vectors of its words."""

    is_named: Tensor
    """[words]: whether each is a content word of a mention."""
    step_features: Tensor
    """[steps, features]."""
    pair_features: Tensor
    """[steps, steps, features]."""

    @classmethod
    def of(cls, window: FlowWindow, vectors: Tensor) -> "StepTable":
        """`vectors` is one layer of the window's words, on the CPU."""
        words = _StepWords(window)
        links = _link_strengths(window)
        names = _shared_names(words, vectors)
        of_pairs = {**names, **links, **_rivals(words, names), **_rival_links(links["of any kind"]), **_places(words)}
        steps = len(window)
        return cls(
            is_named=torch.from_numpy(words.is_named),
            step_features=torch.from_numpy(stack_features(_of_steps(window, words), (steps,))).T,
            pair_features=torch.from_numpy(stack_features(of_pairs, (steps, steps))).permute(1, 2, 0).contiguous(),
        )


class _StepWords:
    """The words of a window by their roles. `in_text`, `in_mentions` and the like are [steps, stems] of 0 and 1."""

    def __init__(self, window: FlowWindow) -> None:
        document = window.document
        sentences = [document.sentences[step] for step in window.steps]
        positions = [position for sentence in sentences for position in range(sentence.start, sentence.end)]
        words = [document.words[position] for position in positions]
        self.lengths = np.array([sentence.end - sentence.start for sentence in sentences])
        self.opens_sentence = np.array([document.words[sentence.start][:1].isupper() for sentence in sentences])
        self.steps = np.repeat(np.arange(len(window)), self.lengths)  # [words]
        stem_numbers: dict[str, int] = {}
        self.stems = np.array([stem_numbers.setdefault(stem(word), len(stem_numbers)) for word in words])

        named: list[int] = []
        heads: list[int] = []
        definite: list[int] = []
        for mentions in window.mentions:
            for mention in mentions:
                content = _content_words(document, mention)
                named += content
                heads += content[-1:]
                if document.words[mention.start].lower() == "the":
                    definite += content
        self.is_named = np.isin(positions, named)

        self.in_text = self._by_step(np.array([is_content_word(word) for word in words]))
        self.in_mentions = self._by_step(self.is_named)
        self.in_definite_mentions = self._by_step(np.isin(positions, definite))
        self.as_head = self._by_step(np.isin(positions, heads))
        self.as_verb = self._by_step(np.isin(positions, [sentence.start for sentence in sentences]))

    def _by_step(self, is_counted: Array) -> Array:
        table = np.zeros((len(self.lengths), self.stems.max() + 1), dtype=np.float32)
        table[self.steps[is_counted], self.stems[is_counted]] = 1
        return table


def _content_words(document: Document, mention: Mention) -> list[int]:
    """A pronoun, a null and a whole step have none."""
    if mention.kind != "phrase":
        return []
    return [position for position in range(mention.start, mention.end) if is_content_word(document.words[position])]


def _kind_of_anaphor(document: Document, mention: Mention) -> str:
    if mention.kind != "phrase":
        return "from a null"
    return "from a name" if _content_words(document, mention) else "from a pronoun"


def _of_steps(window: FlowWindow, words: _StepWords) -> Features:
    document = window.document
    counts = {kind: np.zeros(len(window)) for kind in ("from a null", "from a pronoun", "from a name")}
    for place, mentions in enumerate(window.mentions):
        for mention in mentions:
            if mention.kind != "step":
                counts[_kind_of_anaphor(document, mention)][place] += mention.probability or 1
    link_counts = np.zeros(len(window))
    for link in window.links:
        link_counts[window.places[link.anaphor_step]] += link.probability

    places = np.arange(len(window))
    return {
        **{kind: np.log1p(count) for kind, count in counts.items()},
        "links": np.log1p(link_counts),
        "opens a sentence": words.opens_sentence,
        "first": places == 0,
        "last": places == len(window) - 1,
        "last but one": places == len(window) - 2,
        "share of the steps before it": places / len(window),
        "words": np.log(words.lengths) / 2,
    }


def _shared_names(words: _StepWords, vectors: Tensor) -> dict[str, Array]:
    named = words.in_mentions
    shared = named @ named.T
    rarity = 1 / words.in_text.sum(0).clip(1)  # [stems]
    features = {
        "same head": words.as_head @ words.as_head.T > 0,
        "shares a name": shared > 0,
        "shared names": np.log1p(shared),
        "has a word that the later names": words.in_text @ named.T > 0,
        "has a word that the later takes as known": words.in_text @ words.in_definite_mentions.T > 0,
        "shares rare names": 2 * (named * rarity) @ named.T,
        "share of the later's names": shared / named.sum(1).clip(1),
        "its verb is named by the later": words.as_verb @ named.T > 0,  # as `mash` and `the mash`
        "best cosine of two other names": 2 * _best_cosines(words, vectors),
    }
    return {name: np.triu(values, 1) for name, values in features.items()}


def _best_cosines(words: _StepWords, vectors: Tensor) -> Array:
    """Between named words of different stems, such as `lamb` and `meat`."""
    named = np.flatnonzero(words.is_named)
    place_in_step = np.arange(len(named)) - np.searchsorted(words.steps[named], words.steps[named])
    named = named[place_in_step < _MOST_COMPARED_WORDS]
    directions = functional.normalize(vectors[torch.from_numpy(named)].float(), dim=1)
    stems, steps = words.stems[named], words.steps[named]
    cosines = np.where(stems[:, None] == stems, 0, (directions @ directions.T).numpy())
    best = np.zeros((len(words.lengths), len(words.lengths)), dtype=np.float32)
    np.maximum.at(best, (steps[:, None], steps), cosines)
    return best


def _link_strengths(window: FlowWindow) -> dict[str, Array]:
    """For each kind of link, the probability of the likeliest one from the later step to the earlier."""
    strengths = {kind: np.zeros((len(window), len(window)), dtype=np.float32) for kind in _LINK_KINDS}
    for link in window.links:
        taker = window.places[link.anaphor_step]
        giver = window.places.get(link.antecedent_step)
        if giver is None or giver >= taker:
            continue
        kind_of_antecedent = "to a step" if link.antecedent.kind == "step" else "to a mention"
        for kind in (_kind_of_anaphor(window.document, link.anaphor), kind_of_antecedent, "of any kind"):
            strengths[kind][giver, taker] = max(strengths[kind][giver, taker], link.probability)
    return strengths


def _rivals(words: _StepWords, names: dict[str, Array]) -> Features:
    """Whether other steps share a name as well. A result goes to the first step that needs it."""
    named = words.in_mentions
    next_uses = np.zeros((len(named), len(named)))
    for is_in_step in named.T:
        steps = np.flatnonzero(is_in_step)
        next_uses[steps[:-1], steps[1:]] += 1
    features = {
        "names that come next in the later": np.log1p(next_uses),
        "share of its own names": named @ named.T / named.sum(1, keepdims=True).clip(1),
        "same verb": words.as_verb @ words.as_verb.T,
    }
    for name in ("same head", "shares a name", "has a word that the later names"):
        matches = names[name]
        with_earlier_taker = _best_to_the_left(matches)
        features[f"{name}: the first taker"] = matches & ~with_earlier_taker
        features[f"{name}: an earlier taker"] = with_earlier_taker
        features[f"{name}: a later taker"] = _best_to_the_right(matches)
        features[f"{name}: the last giver"] = matches & ~_best_to_the_right(matches.T).T
    return features


def _rival_links(links: Array) -> Features:
    return {
        "an earlier step links to it": _best_to_the_left(links),
        "a later step links to it": _best_to_the_right(links),
        "the later links to a step after it": _best_to_the_right(links.T).T,
        "the later links to any": links.max(0),
    }


def _places(words: _StepWords) -> Features:
    steps = np.arange(len(words.lengths))
    steps_on = steps - steps[:, None]
    sentences = words.opens_sentence.cumsum()
    sentences_on = sentences - sentences[:, None]
    return {
        **{f"{count} steps on": steps_on == count for count in (1, 2, 3)},
        "steps on": np.log(steps_on.clip(1)),
        **{f"{count} sentences on": sentences_on == count for count in (0, 1)},
    }


def _best_to_the_left(matrix: Array) -> Array:
    """The highest value before each one in its row, or 0."""
    shifted = np.pad(matrix, ((0, 0), (1, 0)))[:, :-1]
    return np.maximum.accumulate(shifted, axis=1)


def _best_to_the_right(matrix: Array) -> Array:
    return _best_to_the_left(matrix[:, ::-1])[:, ::-1]
