"""Linear layers whose weights are laid out once for the CPU's library, and not again for every product."""

import torch
from torch import Tensor, nn

_ONEDNN = torch.ops.mkldnn
_MOST_FP32_WEIGHTS = 100_000_000
"""They stay mapped from their file, so prepacked ones are a second copy. BERT-base has 85 million, and large 302."""


class PrepackedLinear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self._weight, self._bias = _ONEDNN._reorder_linear_weight(linear.weight), linear.bias

    def forward(self, rows: Tensor) -> Tensor:
        products: Tensor = _ONEDNN._linear_pointwise(rows, self._weight, self._bias, "none", [], "")
        return products


def prepack(model: nn.Module, dtype: torch.dtype) -> None:
    """For a frozen model that only calls its linear layers, and never reads their weights."""
    if not (torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")):
        return
    layers = {name: module for name, module in model.named_modules() if type(module) is nn.Linear}
    is_small = sum(layer.weight.numel() for layer in layers.values()) <= _MOST_FP32_WEIGHTS
    if is_small if dtype == torch.float32 else _ONEDNN._is_mkldnn_bf16_supported():
        for name in list(layers):
            model.set_submodule(name, PrepackedLinear(layers.pop(name)))
