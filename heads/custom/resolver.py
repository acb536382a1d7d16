"""Train a user's head, and resolve with it, as the link stage after our mention heads."""

import traceback
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.parameter import is_lazy

from heads.batches import FeatureSource, batches
from heads.custom.head import Batch, Head, Sizes
from heads.recipe.linking import Labelled, LinkResolver
from heads.recipe.windows import Array, Window
from heads.resolver import Inputs
from heads.scheme import NO_RELATION
from heads.settings import HeadSettings
from heads.spans import Spans
from heads.thresholds import best_threshold
from heads.trainer import Stage, require_finite
from storage.errors import PipelineError

_BATCH_PAIRS = 20_000


class CustomResolver(LinkResolver):
    def __init__(self, head: type[Head], settings: HeadSettings, inputs: Inputs) -> None:
        super().__init__(settings, inputs)
        labels = tuple(label for label, _ in self.scheme.classes)
        self._sizes = Sizes(
            word_width=inputs.word_width, frame_rows=inputs.frame_rows, frame_width=inputs.frame_width, labels=labels
        )
        self.head: Head = _called(head, settings, self._sizes)
        if any(map(is_lazy, self.head.parameters())):
            raise PipelineError(f"{head.__name__} has a lazy layer. Give each layer its shape, from `sizes`.")
        if not list(self.head.parameters()):
            raise PipelineError(f"{head.__name__} has no parameters to train. Make its layers in __init__.")

    def link_stages(self, train: Sequence[Labelled], dev: Sequence[Labelled], features: FeatureSource) -> list[Stage]:
        train = [(window, classes) for window, classes in train if window.candidates.any()]

        def loss(indexes: Sequence[int]) -> Tensor:
            batch = _batch([train[index][0] for index in indexes], features)
            labels = torch.from_numpy(_columns([train[index] for index in indexes])).to(batch.words.device)
            value = _called(self.head.loss, self._scores(batch), labels, batch)
            if not isinstance(value, Tensor) or value.numel() != 1:
                raise PipelineError(f"{type(self.head).__name__}.loss must return a tensor of one number.")
            return value

        def dev_score() -> float:
            chances = np.concatenate(self.link_probabilities([window for window, _ in dev], features)).sum(1)
            linked = _columns(dev) > 0
            return best_threshold(torch.from_numpy(chances), torch.from_numpy(linked), int(linked.sum())).f1

        sizes, epochs = [len(window.excerpt) for window, _ in train], self.settings.epochs
        return [Stage(name="link head", network=self.head, sizes=sizes, loss=loss, dev_score=dev_score, epochs=epochs)]

    def link_probabilities(self, windows: Sequence[Window], features: FeatureSource) -> list[Array]:
        counts = [int(window.candidates.sum()) for window in windows]

        def blocks() -> Iterator[Array]:
            yield np.zeros((0, len(self._sizes.labels)), np.float32)
            for group in batches(counts, _BATCH_PAIRS, np.flatnonzero(counts).tolist()):
                scores = self._scores(_batch([windows[index] for index in group], features))
                yield require_finite(scores.float().softmax(1))[:, 1:].cpu().numpy()

        return np.split(np.concatenate(list(blocks())), np.cumsum(counts))[:-1]

    def _scores(self, batch: Batch) -> Tensor:
        scores, wanted = _called(self.head, batch), (len(batch.anaphors), self._sizes.classes)
        if not isinstance(scores, Tensor) or scores.shape != wanted:
            given = list(scores.shape) if isinstance(scores, Tensor) else type(scores).__name__
            raise PipelineError(
                f"{type(self.head).__name__}.forward returned {given}, "
                f"but must return a tensor of [pairs, sizes.classes], here {list(wanted)}."
            )
        return scores


def _called(function: Callable[..., Any], *arguments: object) -> Any:
    """An error in the user's code is named with its place there, so that it does not read as one of ours."""
    try:
        return function(*arguments)
    except Exception as error:
        others = (str(Path(torch.__file__).parent), str(Path(__file__).parents[1]))
        frames = traceback.extract_tb(error.__traceback__)
        own = next((frame for frame in frames if not frame.filename.startswith(others)), frames[-1])
        cause = f"{type(error).__name__}: {error}".partition("\n")[0]
        raise PipelineError(f"Your head failed at {own.filename}:{own.lineno}, in {own.name}. {cause}") from error


def _columns(labelled: Sequence[Labelled]) -> Array:
    return np.concatenate([classes[window.candidates] - NO_RELATION for window, classes in labelled])


def _batch(windows: Sequence[Window], features: FeatureSource) -> Batch:
    """Its tensors are copies, so a head may change them in place."""
    vectors = features([window.excerpt for window in windows])
    device = vectors.words.device

    def joined(arrays: Sequence[Array], sizes: Sequence[int]) -> Tensor:
        shifted = [array + offset for array, offset in zip(arrays, accumulate(sizes, initial=0), strict=False)]
        return torch.from_numpy(np.concatenate(shifted, axis=-1)).to(device)

    firsts = accumulate((len(window.excerpt) for window in windows), initial=0)
    spans = Spans.join([window.spans.shifted(first) for window, first in zip(windows, firsts, strict=False)])
    pairs = joined([np.stack(np.nonzero(window.candidates)) for window in windows], list(map(len, windows)))
    frames, has_video = vectors.frames, vectors.has_video
    return Batch(
        words=vectors.words.to(torch.float32, copy=True),
        starts=spans.starts.to(device, copy=True),
        ends=spans.ends.to(device, copy=True),
        kinds=spans.kinds.to(device, copy=True),
        sentences=joined([window.steps for window in windows], [len(w.excerpt.sentences) for w in windows]),
        texts=[" ".join(w.excerpt.document.words[start:end]) for w in windows for start, end, _ in w.keys],
        anaphors=pairs[0],
        antecedents=pairs[1],
        frames=None if frames is None or has_video is None else frames * has_video[:, None, None],
        has_video=None if has_video is None else has_video.clone(),
    )
