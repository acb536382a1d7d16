import copy

import pytest
import torch

from heads.optimiser import optimisers_for
from heads.settings import Settings

MUON = Settings(optimiser="muon", learning_rate=0.01, weight_decay=0.5)


@pytest.mark.parametrize("bf16", [False, True])
def test_muon_takes_the_steps_of_torchs_class_and_leaves_narrow_weights_to_adamw(bf16):
    torch.manual_seed(0)
    ours = torch.nn.Sequential(torch.nn.Linear(32, 48), torch.nn.Linear(48, 40), torch.nn.Linear(40, 31))
    start, theirs = copy.deepcopy(ours), copy.deepcopy(ours)
    matrices, rest = [theirs[0].weight, theirs[1].weight], [theirs[2].weight, *(layer.bias for layer in theirs)]
    optimisers = [
        *optimisers_for(ours.parameters(), MUON, rate_factor=1, bf16=bf16),
        torch.optim.Muon(matrices, lr=0.01, weight_decay=0.5, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(rest, lr=0.01, weight_decay=0.5),
    ]
    for used in (3, 1, 3, 2):
        for own, other in zip(ours[:used].parameters(), theirs[:used].parameters(), strict=True):
            other.grad = torch.randn_like(own)
            own.grad = other.grad.clone()
        for optimiser in optimisers:
            optimiser.step()
            optimiser.zero_grad()
    for own, other, first in zip(ours.parameters(), theirs.parameters(), start.parameters(), strict=True):
        assert (own - other).norm() < 0.03 * (other - first).norm()  # torch's multiplies in bf16


def test_muon_trains_a_head_that_is_one_matrix():
    layer = torch.nn.Linear(32, 32, bias=False)
    before = layer.weight.norm()
    [optimiser] = optimisers_for(layer.parameters(), MUON, rate_factor=1, bf16=False)
    layer.weight.square().sum().backward()
    optimiser.step()
    assert layer.weight.norm() < before
