"""Bytes to the numbers that a vision model reads."""

import torch

from features.frames.preprocessing import Preprocessing


def normalise(frames: torch.Tensor, preprocessing: Preprocessing) -> torch.Tensor:
    """uint8 [n, height, width, 3] to float32 [n, 3, height, width], on the same device."""
    mean, std = torch.tensor([preprocessing.mean, preprocessing.std], device=frames.device)
    return frames.float().mul_(preprocessing.scale).sub_(mean).div_(std).permute(0, 3, 1, 2)
