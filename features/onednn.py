"""Linear layers that multiply with oneDNN, the CPU library inside torch, where that beats torch's own choice."""

import torch
from torch import Tensor, nn

TESTED_TORCH_VERSIONS = ("2.9.0", "2.14.1", "2.16.0")
"""The operators are private to torch. Keep a new version here only if tests/features/encoders passes on it."""

_MOST_PREPACKED_FP32_WEIGHTS = 100_000_000
"""They stay mapped from their file, so prepacked ones are a second copy. BERT-base has 85 million, and large 302."""


class OneDnnLinear(nn.Linear):
    """Shares the weights of a frozen layer."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__(linear.in_features, linear.out_features, device="meta")
        self.weight = linear.weight
        self.bias = linear.bias

    def forward(self, rows: Tensor) -> Tensor:
        return _multiply(rows, self.weight, self.bias)


class PrepackedLinear(nn.Module):
    """Lays its weights out for oneDNN once, and not again for every product. Nothing else can read them then."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self._weight = torch.ops.mkldnn._reorder_linear_weight(linear.weight)
        self._bias = linear.bias

    def forward(self, rows: Tensor) -> Tensor:
        return _multiply(rows, self._weight, self._bias)


def is_usable() -> bool:
    version = torch.__version__.partition("+")[0]
    is_x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return version in TESTED_TORCH_VERSIONS and is_x86 and bool(torch.backends.mkldnn.is_available())


def speed_up_linear_layers(model: nn.Module, dtype: torch.dtype, *, may_prepack: bool) -> None:
    """Replace the linear layers of a frozen model on the CPU.

    `may_prepack` says that the model only ever calls these layers, and never reads their weights.
    """
    if not is_usable():
        return
    layers = {name: module for name, module in model.named_modules() if type(module) is nn.Linear}
    weight_count = sum(layer.weight.numel() for layer in layers.values())

    replacement: type[PrepackedLinear | OneDnnLinear]
    if may_prepack and _can_prepack(dtype, weight_count):
        replacement = PrepackedLinear
    elif dtype == torch.float32 and torch.backends.cpu.get_cpu_capability() == "AVX512":
        # Torch gives fp32 products to MKL, which is half as fast as oneDNN on AMD's processors with AVX-512.
        replacement = OneDnnLinear
    else:
        return
    while layers:  # Each is dropped as it is replaced, so that memory never holds all of them twice.
        name, layer = layers.popitem()
        model.set_submodule(name, replacement(layer))


def _can_prepack(dtype: torch.dtype, weight_count: int) -> bool:
    if dtype == torch.float32:
        return weight_count <= _MOST_PREPACKED_FP32_WEIGHTS
    return bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())


def _multiply(rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """From [..., inputs] to [..., outputs]. The last three arguments ask for no activation."""
    products: Tensor = torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")
    return products
