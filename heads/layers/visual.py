"""The visual vector v of a step, from the cached vectors of its frames."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from heads.batches import Vectors
from heads.layers.feed_forward import Dropout
from heads.threads import generator

_VIDEO_DROPOUT = 0.25


class FrameConvolution(nn.Module):
    """v = CNN([ViT(f₁), ..., ViT(f₅)]), with an input channel for each frame. It starts out as their mean.

    The kernel is one number wide, since neighbouring dimensions of a ViT vector have nothing in common.
    """

    def __init__(self, rows: int, dropout: float) -> None:
        super().__init__()
        self.convolution = nn.Conv1d(rows, 1, kernel_size=1)
        self.dropout = Dropout(dropout)
        nn.init.constant_(self.convolution.weight, 1 / rows)

    def forward(self, frames: Tensor, has_video: Tensor) -> Tensor:
        """[steps, rows, width] to [steps, width]; zero for a step without video, which then adds nothing to a pair."""
        mixed: Tensor = self.dropout(self.convolution(frames).squeeze(1))
        return mixed * has_video[:, None]


def sometimes_without_video(vectors: Vectors) -> Vectors:
    """Hide a training example's video at random.

    A head that always has video leans on vᵢ·vⱼ as a bias, and then finds far too few links without it.
    """
    if vectors.has_video is None or torch.rand((), generator=generator()) >= _VIDEO_DROPOUT:
        return vectors
    return replace(vectors, has_video=torch.zeros_like(vectors.has_video))
