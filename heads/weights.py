"""A network's weights as bytes, which are the same from any device and load on any."""

import safetensors.torch
import torch
from torch import nn


def weights_of(network: nn.Module) -> bytes:
    """Of copies, since safetensors takes no weights that are tied or that are views."""
    state = network.state_dict().items()
    return safetensors.torch.save({name: x.cpu().clone(memory_format=torch.contiguous_format) for name, x in state})


def restore(network: nn.Module, weights: bytes) -> None:
    """Leaves it in evaluation mode."""
    network.eval().load_state_dict(safetensors.torch.load(weights))
