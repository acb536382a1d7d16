import copy

import pytest
import torch
from torch import nn

from features.onednn import OneDnnLinear, PrepackedLinear, is_usable, speed_up_linear_layers

pytestmark = pytest.mark.skipif(not is_usable(), reason="needs x86 and a tested version of torch")


@pytest.mark.parametrize("shape", [(1, 1), (1, 75), (1, 1024), (5,), (2, 3, 4)])
@pytest.mark.parametrize(("may_prepack", "kind"), [(True, PrepackedLinear), (False, OneDnnLinear)])
def test_the_products_are_those_of_the_plain_layers(shape, may_prepack, kind, monkeypatch):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX512")
    plain = nn.Sequential(nn.Linear(48, 100), nn.Sequential(nn.GELU(), nn.Linear(100, 7, bias=False)))
    fast = copy.deepcopy(plain.requires_grad_(False))
    speed_up_linear_layers(fast, torch.float32, may_prepack=may_prepack)
    assert [type(fast[0]), type(fast[1][1])] == [kind, kind]
    inputs = torch.randn(*shape, 96)[..., ::2]  # not contiguous
    torch.testing.assert_close(fast(inputs), plain(inputs))


def test_large_fp32_weights_are_not_copied():
    model = nn.Sequential(nn.Linear(20_000, 10_000, device="meta"))
    weight = model[0].weight
    speed_up_linear_layers(model, torch.float32, may_prepack=True)
    assert model[0].weight is weight


def test_an_untested_torch_gets_the_plain_layers(monkeypatch):
    monkeypatch.setattr(torch, "__version__", "2.99.0+cpu")
    model = nn.Sequential(nn.Linear(48, 100).requires_grad_(False))
    speed_up_linear_layers(model, torch.float32, may_prepack=True)
    assert type(model[0]) is nn.Linear
