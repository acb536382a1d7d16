"""Linear layers whose weights are laid out once for oneDNN, the CPU's library, and not again for every product."""

import torch
from torch import Tensor, nn

TESTED_TORCH_VERSIONS = ("2.9.0", "2.14.1", "2.16.0")
"""The operators are private to torch. To add a version, run test_prepacked.py and test_text_encoder.py on it."""

_MOST_FP32_WEIGHTS = 100_000_000
"""They stay mapped from their file, so prepacked ones are a second copy. BERT-base has 85 million, and large 302."""


class PrepackedLinear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self._weight = torch.ops.mkldnn._reorder_linear_weight(linear.weight)
        self._bias = linear.bias

    def forward(self, rows: Tensor) -> Tensor:
        products: Tensor = torch.ops.mkldnn._linear_pointwise(rows, self._weight, self._bias, "none", [], "")
        return products


def can_prepack() -> bool:
    version = torch.__version__.partition("+")[0]
    is_x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return version in TESTED_TORCH_VERSIONS and is_x86 and bool(torch.backends.mkldnn.is_available())


def prepack(model: nn.Module, dtype: torch.dtype) -> None:
    """Replace the linear layers of a frozen model, where that is possible. The model must never read their weights."""
    if not can_prepack():
        return
    layers = {name: module for name, module in model.named_modules() if type(module) is nn.Linear}
    weights = sum(layer.weight.numel() for layer in layers.values())
    if dtype == torch.float32 and weights > _MOST_FP32_WEIGHTS:
        return
    if dtype == torch.bfloat16 and not torch.ops.mkldnn._is_mkldnn_bf16_supported():
        return
    while layers:  # Each is dropped as it is replaced, so that memory never holds all of them twice.
        name, layer = layers.popitem()
        model.set_submodule(name, PrepackedLinear(layer))
