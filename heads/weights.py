"""A network's weights as bytes, which are the same from any device and load on any."""

import safetensors.torch
import torch
from torch import nn


def weights_of(network: nn.Module) -> bytes:
    # safetensors takes no weights that are tied or that are views, so each is copied.
    copies = {
        name: weight.cpu().clone(memory_format=torch.contiguous_format) for name, weight in network.state_dict().items()
    }
    return safetensors.torch.save(copies)


def restore(network: nn.Module, weights: bytes) -> None:
    """Load the weights, and leave the network in evaluation mode."""
    network.load_state_dict(safetensors.torch.load(weights))
    network.eval()
