"""Make a loaded model ready for inference."""

import torch
from torch import nn

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16}


def prepare(model: nn.Module, device: str) -> None:
    model.eval().requires_grad_(False).to(device)
