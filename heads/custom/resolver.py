"""Train a user's head, and resolve with it, as the link stage after our mention heads."""

import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.parameter import is_lazy

from heads.batches import FeatureSource, join_indexes
from heads.crossing import device_of, run_on, to_cpu, to_device
from heads.custom.head import Batch, Head, HeadSettings, Sizes
from heads.recipe.linking import LinkResolver
from heads.recipe.windows import Array, GoldWindow, StepWindow
from heads.resolver import Inputs
from heads.scheme import NO_RELATION
from heads.spans import Spans
from heads.speakers.rules import speaker_constraints
from heads.tasks import Clusters
from heads.thresholds import best_threshold
from heads.trainer import Stage, require_finite
from storage.document import Document
from storage.errors import PipelineError

_PROBED_WINDOWS = 4
_ROUNDING = 1e-4
"""Scores that differ by more in a batch than alone depend on the batch."""
_NOT_THE_USERS = (str(Path(torch.__file__).parent), str(Path(__file__).parents[1]))


class HeadResolver(LinkResolver):
    settings: HeadSettings

    def __init__(self, head_class: type[Head], settings: HeadSettings, inputs: Inputs) -> None:
        super().__init__(settings, inputs)
        self._sizes = Sizes(
            word_width=inputs.word_width,
            frame_rows=inputs.frame_rows,
            frame_width=inputs.frame_width,
            labels=tuple(label for label, _ in self.scheme.classes),
        )
        self.head: Head = _call_users(head_class, settings, self._sizes)
        if any(map(is_lazy, self.head.parameters())):
            raise PipelineError(f"{head_class.__name__} has a lazy layer. Give each layer its shape, from `sizes`.")
        if not list(self.head.parameters()):
            raise PipelineError(f"{head_class.__name__} has no parameters to train. Make its layers in __init__.")

    def link_stages(
        self, train: Sequence[GoldWindow], dev: Sequence[GoldWindow], features: FeatureSource
    ) -> list[Stage]:
        train = [gold for gold in train if gold.window.candidates.any()]
        probe = [gold.window for gold in train[:_PROBED_WINDOWS]]
        mixes_documents = self._mixes_documents(probe, features)

        def loss(indexes: Sequence[int]) -> Tensor:
            batch = [train[index] for index in indexes]
            return self._loss_one_by_one(batch, features) if mixes_documents else self._loss(batch, features)

        def dev_score() -> float:
            nonlocal mixes_documents
            # Asked after every epoch, since a gate that starts shut would hide it at first.
            mixes_documents = mixes_documents or self._mixes_documents(probe, features)
            return self._link_f1(dev, features)

        stage = Stage(
            name="link head",
            network=self.head,
            sizes=[len(gold.window.words) for gold in train],
            loss=loss,
            dev_score=dev_score,
            epochs=self.settings.epochs,
        )
        return [stage]

    def link_probabilities(self, windows: Sequence[StepWindow], features: FeatureSource) -> list[Array]:
        """One window at a time, so that no head's result can depend on what else is being resolved."""
        probabilities = [np.zeros((0, len(self._sizes.labels)), np.float32) for _ in windows]
        with_pairs = [index for index, window in enumerate(windows) if window.candidates.any()]
        batches = ((index, _batch_of([windows[index]], features)) for index in with_pairs)
        for index, scores in run_on(device_of(self.head), self._scores, batches):
            probabilities[index] = require_finite(scores.float().softmax(1))[:, 1:].numpy()
        return probabilities

    def from_links(self, linked: Document) -> Document:
        if isinstance(self.inputs.task, Clusters) and self.settings.speaker_rules:
            return self.inputs.task.from_links(linked, speaker_constraints(linked, linked.mentions))
        return super().from_links(linked)

    @torch.no_grad()
    def _mixes_documents(self, windows: Sequence[StepWindow], features: FeatureSource) -> bool:
        """Whether the head scores these windows otherwise together than alone."""
        if len(windows) < 2:
            return False
        self.head.eval()
        batches = [_batch_of(windows, features), *(_batch_of([window], features) for window in windows)]
        together, *alone = to_cpu([self._scores(batch) for batch in to_device(batches, device_of(self.head))])
        return not torch.allclose(together, torch.cat(alone), rtol=_ROUNDING, atol=_ROUNDING)

    def _loss(self, gold: Sequence[GoldWindow], features: FeatureSource) -> Tensor:
        batch, labels = to_device(_labelled_batch(gold, features), device_of(self.head))
        return self._users_loss(batch, labels)

    def _loss_one_by_one(self, gold: Sequence[GoldWindow], features: FeatureSource) -> Tensor:
        """Each window counts by its pairs, as it does in the mean over one batch."""
        batches = to_device([_labelled_batch([labelled], features) for labelled in gold], device_of(self.head))
        losses = [self._users_loss(batch, labels) * len(labels) for batch, labels in batches]
        return torch.stack(losses).sum() / sum(len(labels) for _, labels in batches)

    def _users_loss(self, batch: Batch, labels: Tensor) -> Tensor:
        loss = _call_users(self.head.loss, self._scores(batch), labels, batch)
        if not isinstance(loss, Tensor) or loss.numel() != 1:
            raise PipelineError(f"{type(self.head).__name__}.loss must return a tensor of one number.")
        return loss

    def _link_f1(self, dev: Sequence[GoldWindow], features: FeatureSource) -> float:
        by_class = np.concatenate(self.link_probabilities([gold.window for gold in dev], features))  # [pairs, classes]
        is_linked = _right_columns(dev) > 0
        return best_threshold(torch.from_numpy(by_class.sum(1)), is_linked, int(is_linked.sum())).f1

    def _scores(self, batch: Batch) -> Tensor:
        scores = _call_users(self.head, batch)
        wanted = (len(batch.anaphors), self._sizes.classes)
        if not isinstance(scores, Tensor) or scores.shape != wanted:
            given = list(scores.shape) if isinstance(scores, Tensor) else type(scores).__name__
            raise PipelineError(
                f"{type(self.head).__name__}.forward returned {given}, "
                f"but must return a tensor of [pairs, sizes.classes], here {list(wanted)}."
            )
        return scores


def _call_users(function: Callable[..., Any], *arguments: object) -> Any:
    """An error in the user's code is named with its place there, so that it does not read as one of ours."""
    try:
        return function(*arguments)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        users_frames = [frame for frame in frames if not frame.filename.startswith(_NOT_THE_USERS)]
        frame = users_frames[0] if users_frames else frames[-1]
        cause = f"{type(error).__name__}: {error}".partition("\n")[0]
        raise PipelineError(f"Your head failed at {frame.filename}:{frame.lineno}, in {frame.name}. {cause}") from error


def _right_columns(gold: Sequence[GoldWindow]) -> Tensor:
    """[pairs]: 0 for no link, or 1 + its class."""
    classes = np.concatenate([labelled.classes[labelled.window.candidates] for labelled in gold])
    return torch.from_numpy(np.where(classes == NO_RELATION, 0, classes + 1))


def _labelled_batch(gold: Sequence[GoldWindow], features: FeatureSource) -> tuple[Batch, Tensor]:
    return _batch_of([labelled.window for labelled in gold], features), _right_columns(gold)


def _batch_of(windows: Sequence[StepWindow], features: FeatureSource) -> Batch:
    """Its tensors are copies, so a head may change them in place. Its indexes have yet to cross to the device."""
    vectors = features([excerpt for window in windows for excerpt in window.excerpts])
    node_counts = [len(window) for window in windows]
    step_counts = [len(window.steps) for window in windows]
    words = [word for window in windows for word in window.words]

    spans = Spans.join_texts([window.spans for window in windows], [len(window.words) for window in windows])
    sentences = join_indexes([torch.from_numpy(window.step_numbers) for window in windows], step_counts)
    pairs = [torch.from_numpy(window.candidates).nonzero().T for window in windows]  # each [2, pairs]
    anaphors, antecedents = join_indexes(pairs, node_counts)

    frames = None
    has_video = None
    if vectors.frames is not None and vectors.has_video is not None:
        frames = vectors.frames.masked_fill(~vectors.has_video[:, None, None], 0)
        has_video = vectors.has_video.clone()
    return Batch(
        words=vectors.words.to(torch.float32, copy=True),
        starts=spans.starts,
        ends=spans.ends,
        kinds=spans.kinds,
        sentences=sentences,
        documents=torch.repeat_interleave(torch.tensor(node_counts)),
        texts=[" ".join(words[start:end]) for start, end, _ in spans.as_keys()],
        anaphors=anaphors,
        antecedents=antecedents,
        frames=frames,
        has_video=has_video,
    )
