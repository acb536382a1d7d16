"""The visual vector v of a step."""

from torch import Tensor, nn

from heads.layers.feed_forward import Dropout
from storage.cache.identity import FRAMES_PER_SEGMENT


class FrameConvolution(nn.Module):
    """v = CNN([ViT(f₁), ..., ViT(f₅)]), with an input channel for each frame. It starts out as their mean.

    The kernel is one number wide, since neighbouring dimensions of a ViT vector have nothing in common.
    """

    def __init__(self, dropout: float) -> None:
        super().__init__()
        self.convolution = nn.Conv1d(FRAMES_PER_SEGMENT, 1, kernel_size=1)
        self.dropout = Dropout(dropout)
        nn.init.constant_(self.convolution.weight, 1 / FRAMES_PER_SEGMENT)

    def forward(self, frames: Tensor, has_video: Tensor) -> Tensor:
        """[steps, 5, width] to [steps, width]; zero for a step without video, which then adds nothing to a pair."""
        mixed: Tensor = self.dropout(self.convolution(frames).squeeze(1))
        return mixed * has_video[:, None]
