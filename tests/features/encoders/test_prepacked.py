import copy

import pytest
import torch
from torch import nn

from features.text.prepacked import PrepackedLinear, can_prepack, prepack

pytestmark = pytest.mark.skipif(not can_prepack(), reason="needs x86 and a tested version of torch")


@pytest.mark.parametrize("rows", [1, 75, 1024])
def test_the_products_are_those_of_the_plain_layers(rows):
    plain = nn.Sequential(nn.Linear(48, 100), nn.Sequential(nn.GELU(), nn.Linear(100, 7, bias=False)))
    prepack(packed := copy.deepcopy(plain.requires_grad_(False)), torch.float32)
    assert [type(packed[0]), type(packed[1][1])] == [PrepackedLinear] * 2
    inputs = torch.randn(1, rows, 48)
    torch.testing.assert_close(packed(inputs), plain(inputs))


def test_large_fp32_weights_are_not_copied():
    prepack(model := nn.Sequential(nn.Linear(20_000, 10_000, device="meta")), torch.float32)
    assert type(model[0]) is nn.Linear


def test_an_untested_torch_gets_the_plain_layers(monkeypatch):
    monkeypatch.setattr(torch, "__version__", "2.99.0+cpu")
    prepack(model := nn.Sequential(nn.Linear(48, 100).requires_grad_(False)), torch.float32)
    assert type(model[0]) is nn.Linear
