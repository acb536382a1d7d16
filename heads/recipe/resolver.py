"""The `recipe` preset: link heads that choose each mention's antecedents from the inventory so far."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from typing import TypeVar

import numpy as np
from torch import Tensor, nn

from heads.batches import FeatureSource, Vectors, batches
from heads.layers.visual import sometimes_without_video
from heads.negatives import NegativeSampler
from heads.recipe.examples import Example, gold_examples
from heads.recipe.linking import Labelled, LinkResolver
from heads.recipe.matches import Matches
from heads.recipe.network import ChoiceNetwork
from heads.recipe.sampling import sample_links
from heads.recipe.windows import Array, Window
from heads.resolver import Inputs
from heads.settings import RecipeSettings
from heads.threads import side_by_side
from heads.trainer import Stage, numbered

Result = TypeVar("Result")

_BATCH_CELLS, _PAIR_CELLS = 6_500_000, 128
"""A batch's memory follows windows × nodes² × (samples + as many as the networks' terms for a pair are worth)."""
_DEV_WORDS = 1500
_UNREAD = {"mention_epochs", "ensemble", "readings", "beam", "relation_weight"}
"""The settings that have no say in a link head's weights."""


class Recipe(LinkResolver):
    settings: RecipeSettings

    def __init__(self, settings: RecipeSettings, inputs: Inputs) -> None:
        super().__init__(settings, inputs)
        self.networks = [ChoiceNetwork(settings, inputs) for _ in range(settings.ensemble)]
        self.links = nn.ModuleList(self.networks)

    def link_stages(self, train: Sequence[Labelled], dev: Sequence[Labelled], features: FeatureSource) -> list[Stage]:
        examples, held_out = self._examples(train, features), self._examples(dev, features)
        needed = [example.needed() for example in examples]
        dev_batches = [
            ([dev[index][0].excerpt for index in batch], Example.join([held_out[index] for index in batch]))
            for batch in batches([len(window.excerpt) for window, _ in dev], _DEV_WORDS)
        ]

        def loss(network: ChoiceNetwork, sampler: NegativeSampler, indexes: Sequence[int]) -> Tensor:
            vectors = Vectors.join([sometimes_without_video(features([train[i][0].excerpt])) for i in indexes])
            rows, weights = sampler.draw(indexes)
            batch = Example.join([examples[index] for index in indexes]).only(rows)
            scores = network(network.encode(vectors, batch.layout), batch.choices).cpu()
            scores[:, 0] += weights.log()
            sampler.observe(batch.probabilities(scores.detach()) / weights)
            return batch.loss(scores) / self.settings.batch_words

        def dev_score(network: ChoiceNetwork) -> float:
            counts = [x.counts(network(network.encode(features(p), x.layout), x.choices)) for p, x in dev_batches]
            right, total = np.sum(counts, axis=0)
            return 2 * int(right) / max(int(total), 1)

        members = [
            Stage(
                name="link head",
                network=network,
                sizes=[len(window.excerpt) for window, _ in train],
                loss=partial(loss, network, NegativeSampler(needed)),
                dev_score=partial(dev_score, network),
                epochs=self.settings.epochs,
                reads={*type(self.settings).model_fields, "frames"} - _UNREAD,
            )
            for network in self.networks
        ]
        return numbered(members, always=True)

    def link_probabilities(self, windows: Sequence[Window], features: FeatureSource) -> list[Array]:
        def sample(batch: Sequence[int], matches: list[Matches], vectors: Vectors) -> list[Array]:
            return sample_links(self.networks, matches, vectors, self.settings.readings, self.settings.beam)

        return self._in_batches(windows, features, sample)

    def _examples(self, labelled: Sequence[Labelled], features: FeatureSource) -> list[Example]:
        def follow(batch: Sequence[int], matches: list[Matches], vectors: Vectors) -> list[Example]:
            return gold_examples(matches, [labelled[index][1] for index in batch], self.networks[0].groups)

        return self._in_batches([window for window, _ in labelled], features, follow)

    def _in_batches(
        self,
        windows: Sequence[Window],
        features: FeatureSource,
        work: Callable[[Sequence[int], list[Matches], Vectors], list[Result]],
    ) -> list[Result]:
        """A result for each window. Those of like size go together, since each batch is padded to its largest."""
        waiting, groups = sorted(range(len(windows)), key=lambda index: -len(windows[index])), []
        while waiting:
            cells = (self.settings.readings + _PAIR_CELLS) * max(len(windows[waiting[0]]), 32) ** 2
            count = max(1, _BATCH_CELLS // cells)
            groups.append(waiting[:count])
            waiting = waiting[count:]

        def one(batch: list[int]) -> list[Result]:
            vectors = features([windows[index].excerpt for index in batch])
            words = vectors.words[:, : self.inputs.layer_width].split([len(windows[i].excerpt) for i in batch])
            return work(batch, [Matches(windows[i], own) for i, own in zip(batch, words, strict=True)], vectors)

        found = dict(zip(chain(*groups), chain(*side_by_side(one, groups)), strict=True))
        return [found[index] for index in range(len(windows))]
