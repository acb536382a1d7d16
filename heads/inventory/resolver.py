"""The `recipe` preset: link heads that choose each mention's antecedents from the inventory so far."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from torch import Tensor, nn

from heads.batches import FeatureSource, Vectors, batches
from heads.inventory.examples import Example, gold_examples
from heads.inventory.matches import Matches
from heads.inventory.network import ChoiceNetwork
from heads.inventory.sampling import sample_links
from heads.layers.visual import sometimes_without_video
from heads.links.resolver import Labelled, LinkResolver
from heads.links.windows import Array, Window
from heads.negatives import NegativeSampler
from heads.resolver import Inputs
from heads.settings import InventorySettings
from heads.trainer import Stage, numbered

_BATCH_CELLS = 2_000_000
"""Windows × samples × nodes², which is what the memory of a batch follows."""
_DEV_WORDS = 1500


class InventoryResolver(LinkResolver):
    settings: InventorySettings

    def __init__(self, settings: InventorySettings, inputs: Inputs) -> None:
        super().__init__(settings, inputs)
        self.networks = [ChoiceNetwork(settings, inputs) for _ in range(settings.ensemble)]
        self.links = nn.ModuleList(self.networks)

    def link_stages(self, train: Sequence[Labelled], dev: Sequence[Labelled], features: FeatureSource) -> list[Stage]:
        examples, held_out = self._examples(train, features), self._examples(dev, features)
        needed = [example.needed() for example in examples]
        dev_batches = [
            ([dev[index][0].passage for index in batch], Example.join([held_out[index] for index in batch]))
            for batch in batches([len(window.passage) for window, _ in dev], _DEV_WORDS)
        ]

        def loss(network: ChoiceNetwork, sampler: NegativeSampler, indexes: Sequence[int]) -> Tensor:
            vectors = Vectors.join([sometimes_without_video(features([train[i][0].passage])) for i in indexes])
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
                sizes=[len(window.passage) for window, _ in train],
                loss=partial(loss, network, NegativeSampler(needed)),
                dev_score=partial(dev_score, network),
                epochs=self.settings.epochs,
                reads={*type(self.settings).model_fields, "frames"} - {"mention_epochs", "ensemble", "readings"},
            )
            for network in self.networks
        ]
        return numbered(members, always=True)

    def link_probabilities(self, windows: Sequence[Window], features: FeatureSource) -> list[Array]:
        found: dict[int, Array] = {}
        for batch, matches, vectors in self._batches(windows, features, self.settings.readings):
            found.update(zip(batch, sample_links(self.networks, matches, vectors, self.settings.readings), strict=True))
        return [found[index] for index in range(len(windows))]

    def _examples(self, labelled: Sequence[Labelled], features: FeatureSource) -> list[Example]:
        made: dict[int, Example] = {}
        for batch, matches, _ in self._batches([window for window, _ in labelled], features, self.settings.readings):
            classes = [labelled[index][1] for index in batch]
            made.update(zip(batch, gold_examples(matches, classes, self.networks[0].groups), strict=True))
        return [made[index] for index in range(len(labelled))]

    def _batches(
        self, windows: Sequence[Window], features: FeatureSource, samples: int
    ) -> Iterator[tuple[list[int], list[Matches], Vectors]]:
        """Windows of like size together, since each batch is padded to its largest."""
        waiting = sorted(range(len(windows)), key=lambda index: -len(windows[index]))
        while waiting:
            count = max(1, _BATCH_CELLS // (samples * max(len(windows[waiting[0]]), 32) ** 2))
            batch, waiting = waiting[:count], waiting[count:]
            vectors = features([windows[index].passage for index in batch])
            words = vectors.words[:, : self.inputs.layer_width].split([len(windows[i].passage) for i in batch])
            yield batch, [Matches(windows[index], own) for index, own in zip(batch, words, strict=True)], vectors
