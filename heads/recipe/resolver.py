"""The `recipe` preset: link heads that choose antecedents from the inventory so far, and successor heads after them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import ClassVar, TypeVar, cast

import torch
from torch import Tensor, nn

from heads.batches import Excerpt, FeatureSource, Vectors, batches
from heads.crossing import to_cpu
from heads.layers.visual import sometimes_without_video
from heads.links import FoundLink, FoundMentions, with_links
from heads.metrics.flow import has_flow_alone
from heads.negatives import NegativeSampler
from heads.recipe.channel import FrameAttention
from heads.recipe.channel_training import TextReading, channel_stage, gains_on_dev
from heads.recipe.examples import Example, gold_examples
from heads.recipe.flow.decoding import FlowPredictor
from heads.recipe.flow.network import SuccessorHead
from heads.recipe.flow.training import successor_stages
from heads.recipe.flow.windows import FlowWindow, flow_windows
from heads.recipe.linking import LinkResolver
from heads.recipe.matches import Matches
from heads.recipe.network import LinkHead
from heads.recipe.relabelling import relabelled
from heads.recipe.sampling import sample_links
from heads.recipe.settings import RecipeSettings
from heads.recipe.windows import Array, GoldWindow, StepWindow
from heads.resolver import Inputs
from heads.threads import side_by_side
from heads.thresholds import LOWEST_THRESHOLD
from heads.trainer import Stage, numbered
from storage.document import Document, Transfer
from storage.model_folder import Scheme
from storage.unlabelled import without_labels

Result = TypeVar("Result")

_BATCH_CELLS = 6_500_000
"""A batch's memory follows windows × nodes² × (samples + `_PAIR_CELLS`)."""
_PAIR_CELLS = 128
"""As many samples as the heads' terms for a pair are worth."""
_FEWEST_PADDED_NODES = 32
_DEV_BATCH_WORDS = 1500
_NOT_READ_BY_LINK_HEADS = {
    "mention_epochs",
    "ensemble",
    "readings",
    "beam",
    "relation_weight",
    "trim_mentions",
    "mention_types",
    "flow_ensemble",
    "flow_passes",
    "flow_epochs",
}
"""The settings that have no say in a link head's weights."""


class Recipe(LinkResolver):
    """The `recipe` preset. `self.mentions` holds its mention heads, and `self.links` its link heads.

    To change a layer, subclass it, and after `super().__init__` replace that layer in each head. A link head has
    `words`, `span`, `activation`, `recurrent`, `first` and `rest`. With a visual set, `self.channel` reads it.
    `self.successors` holds the successor heads, and is empty unless the model learnt a flow.
    """

    Settings: ClassVar[type[RecipeSettings]] = RecipeSettings
    settings: RecipeSettings
    task = "links"

    def __init__(self, settings: RecipeSettings, inputs: Inputs) -> None:
        super().__init__(settings, inputs)
        self.links = nn.ModuleList(LinkHead(settings, inputs) for _ in range(settings.ensemble))
        self.channel: FrameAttention | None = None
        if inputs.frame_width and settings.channel == "attention":
            with torch.random.fork_rng(devices=[]):  # Whatever is built next starts as it would on text alone.
                self.channel = FrameAttention(settings, inputs)
        successor_count = settings.flow_ensemble if inputs.scheme.flow else 0
        self.successors = nn.ModuleList(SuccessorHead(settings, inputs) for _ in range(successor_count))

    @property
    def link_heads(self) -> list[LinkHead]:
        return cast(list[LinkHead], list(self.links))

    @property
    def has_dropped_channel(self) -> bool:
        """A subclass's own layers may read the frames too."""
        return type(self) is Recipe and self.channel is not None and not self.channel.is_open

    def stages(
        self, train: Sequence[Document], dev: Sequence[Document], features: FeatureSource
    ) -> Iterator[Sequence[Stage]]:
        linked_train, linked_dev = _with_mentions(train), _with_mentions(dev)
        yield from super().stages(linked_train, linked_dev, features)
        if self.channel is not None:
            of_train, of_dev = self._text_readings(linked_train, features), self._text_readings(linked_dev, features)
            yield [channel_stage(self.channel, of_train, of_dev, features, self.settings)]
        if self.successors and any(document.flow for document in train):
            train_windows, dev_windows = self._flow_windows(train, features), self._flow_windows(dev, features)
            yield successor_stages(self._flow_predictor(features), train_windows, dev_windows, self.settings)

    def choose_thresholds(self, dev: Sequence[Document], features: FeatureSource) -> dict[str, float]:
        dev = _with_mentions(dev)
        if self.channel is not None and not gains_on_dev(self.channel, self._text_readings(dev, features), features):
            self.channel.shut()
        return super().choose_thresholds(dev, features)

    def link_stages(
        self, train: Sequence[GoldWindow], dev: Sequence[GoldWindow], features: FeatureSource
    ) -> list[Stage]:
        train_windows = [gold.window for gold in train]
        train_examples = self._examples(train, features)
        dev_examples = self._examples(dev, features)
        dev_batches = []
        for batch in batches([len(gold.window.words) for gold in dev], _DEV_BATCH_WORDS):
            excerpts = [excerpt for index in batch for excerpt in dev[index].window.excerpts]
            dev_batches.append((excerpts, Example.join([dev_examples[index] for index in batch])))
        return numbered(
            [self._link_stage(head, train_windows, train_examples, dev_batches, features) for head in self.link_heads]
        )

    def link_probabilities(self, windows: Sequence[StepWindow], features: FeatureSource) -> list[Array]:
        def sample(batch: Sequence[int], matches: Sequence[Matches], vectors: Vectors) -> list[Array]:
            return sample_links(
                self.link_heads, matches, vectors, self.settings.readings, self.settings.beam, self.channel
            )

        return self._in_batches(windows, features, sample)

    def flows_of(
        self,
        documents: Sequence[Document],
        mentions: Sequence[FoundMentions],
        links: Sequence[Sequence[FoundLink]],
        features: FeatureSource,
    ) -> list[tuple[Transfer, ...]]:
        if not self.successors:
            return super().flows_of(documents, mentions, links, features)
        predicted = list(map(self._with_likely_links, documents, mentions, links))
        return self._flow_predictor(features).flows_of(documents, predicted)

    def carried_over(self, weights: Mapping[str, Tensor], scheme: Scheme) -> Mapping[str, Tensor]:
        carried = dict(weights)
        for number, head in enumerate(self.link_heads):
            prefix = f"links.{number}."
            own = {name.removeprefix(prefix): weight for name, weight in weights.items() if name.startswith(prefix)}
            for name, weight in relabelled(head, own, old=scheme, new=self.scheme).items():
                carried[prefix + name] = weight
        return carried

    def _link_stage(
        self,
        head: LinkHead,
        windows: Sequence[StepWindow],
        examples: Sequence[Example],
        dev_batches: Sequence[tuple[list[Excerpt], Example]],
        features: FeatureSource,
    ) -> Stage:
        sampler = NegativeSampler([example.needed() for example in examples])
        reads_frames = head.visual is not None
        reads = RecipeSettings.model_fields.keys() - _NOT_READ_BY_LINK_HEADS

        def loss(indexes: Sequence[int]) -> Tensor:
            by_window = [features(windows[index].excerpts) for index in indexes]
            if reads_frames:
                by_window = [sometimes_without_video(vectors) for vectors in by_window]
            vectors = Vectors.join(by_window)
            rows, weights = sampler.draw(indexes)
            batch = Example.join([examples[index] for index in indexes]).only(rows)
            scores = head.score(vectors, batch.layout, batch.choices)  # [rows, 1 + classes]
            scores[:, 0] += weights.log()  # In the softmax, a drawn choice stands for `weights` like it.
            sampler.observe(batch.probabilities(scores.detach()) / weights)
            return batch.loss(scores) / self.settings.batch_words

        return Stage(
            name="link head",
            network=head,
            sizes=[len(window.words) for window in windows],
            loss=loss,
            dev_score=lambda: _f1_after_gold_links(head, dev_batches, features, with_relations=self.has_new_labels),
            epochs=self.settings.epochs,
            reads={*reads, "frames"} if reads_frames else reads,
        )

    def _flow_predictor(self, features: FeatureSource) -> FlowPredictor:
        heads = cast(list[SuccessorHead], list(self.successors))
        return FlowPredictor(heads, features, self.inputs.layer_width)

    @torch.no_grad()
    def _flow_windows(self, documents: Sequence[Document], features: FeatureSource) -> list[FlowWindow]:
        """Of the documents that have a gold flow, with the mentions and links that the model finds in them."""
        labelled = [document for document in documents if document.flow]
        mentions = self._mentions(labelled, features, given=None)
        links = self._links(labelled, mentions, features, at_least=LOWEST_THRESHOLD)
        windows: list[FlowWindow] = []
        for document, own_mentions, own_links in zip(labelled, mentions, links, strict=True):
            windows += flow_windows(document, self._with_likely_links(document, own_mentions, own_links))
        return windows

    def _with_likely_links(self, document: Document, mentions: FoundMentions, links: Sequence[FoundLink]) -> Document:
        """What the successor heads read. It is the same whichever threshold a user sets."""
        likely = [link for link in links if link.probability >= LOWEST_THRESHOLD]
        return with_links(without_labels(document), self.scheme, mentions, likely, given=None)

    def _text_readings(self, documents: Sequence[Document], features: FeatureSource) -> list[TextReading]:
        gold = self._gold_windows(documents)
        return [
            TextReading.of(self.link_heads, labelled.window.excerpts, example, features)
            for labelled, example in zip(gold, self._examples(gold, features), strict=True)
        ]

    def _examples(self, gold: Sequence[GoldWindow], features: FeatureSource) -> list[Example]:
        def follow_gold(batch: Sequence[int], matches: Sequence[Matches], vectors: Vectors) -> list[Example]:
            return gold_examples(matches, [gold[index].classes for index in batch], self.link_heads[0].groups)

        return self._in_batches([labelled.window for labelled in gold], features, follow_gold)

    def _in_batches(
        self,
        windows: Sequence[StepWindow],
        features: FeatureSource,
        work: Callable[[Sequence[int], Sequence[Matches], Vectors], list[Result]],
    ) -> list[Result]:
        """A result for each window. `work` is given the indexes, the matches and the vectors of a batch of them."""

        def run_batch(batch: list[int]) -> list[Result]:
            own = [windows[index] for index in batch]
            vectors = features([excerpt for window in own for excerpt in window.excerpts])
            first_layer = to_cpu(vectors.words[:, : self.inputs.layer_width])
            by_window = first_layer.split([len(window.words) for window in own])
            matches = [Matches(window, words) for window, words in zip(own, by_window, strict=True)]
            return work(batch, matches, vectors)

        grouped = _batches_of_like_size(windows, self.settings.readings)
        results: dict[int, Result] = {}
        for batch, batch_results in zip(grouped, side_by_side(run_batch, grouped), strict=True):
            results.update(zip(batch, batch_results, strict=True))
        return [results[index] for index in range(len(windows))]


def _with_mentions(documents: Sequence[Document]) -> list[Document]:
    """A document with a flow alone would teach the other heads that it has no mentions."""
    return [document for document in documents if not has_flow_alone(document)]


def _batches_of_like_size(windows: Sequence[StepWindow], samples: int) -> list[list[int]]:
    """Indexes of the windows. Each batch is padded to its largest."""
    largest_first = sorted(range(len(windows)), key=lambda index: -len(windows[index]))
    grouped = []
    start = 0
    while start < len(windows):
        nodes = max(len(windows[largest_first[start]]), _FEWEST_PADDED_NODES)
        count = max(_BATCH_CELLS // ((samples + _PAIR_CELLS) * nodes**2), 1)
        grouped.append(largest_first[start : start + count])
        start += count
    return grouped


def _f1_after_gold_links(
    head: LinkHead,
    dev_batches: Sequence[tuple[list[Excerpt], Example]],
    features: FeatureSource,
    *,
    with_relations: bool,
) -> float:
    """Link F1 when each choice follows the gold links before it, which is cheap and above the F1 of prediction."""
    right_count = 0
    chosen_and_gold_count = 0
    for excerpts, example in dev_batches:
        scores = head.score(features(excerpts), example.layout, example.choices)
        right, chosen, gold = example.count_links(scores, with_relations=with_relations)
        right_count += right
        chosen_and_gold_count += chosen + gold
    return 2 * right_count / max(chosen_and_gold_count, 1)
