import copy

import pytest
import torch

from heads.optimiser import AdamW, optimisers_for
from heads.settings import Settings

MUON = Settings(optimiser="muon", learning_rate=0.01, weight_decay=0.5)


def test_adamw_takes_the_steps_of_torchs_class_also_for_a_weight_that_is_not_always_used():
    ours = torch.nn.ModuleList(torch.nn.Linear(3, 1) for _ in range(2))
    theirs, inputs = copy.deepcopy(ours), torch.randn(4, 3)
    optimiser = AdamW(list(ours.parameters()), rate=0.1, weight_decay=0.2)
    reference = torch.optim.AdamW(theirs.parameters(), lr=0.1, weight_decay=0.2, fused=True)
    for used in (1, 2, 1, 2):
        for layers, stepping in ((ours, optimiser), (theirs, reference)):
            layers.zero_grad()
            sum(layer(inputs).square().sum() for layer in layers[:used]).backward()
            stepping.step()
    assert all(map(torch.equal, ours.parameters(), theirs.parameters()))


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
        ours.zero_grad()
        theirs.zero_grad()
    for own, other, first in zip(ours.parameters(), theirs.parameters(), start.parameters(), strict=True):
        assert (own - other).norm() < 0.03 * (other - first).norm()  # torch's multiplies in bf16


def test_muon_trains_a_head_that_is_one_matrix():
    layer = torch.nn.Linear(32, 32, bias=False)
    before = layer.weight.norm()
    layer.weight.square().sum().backward()
    for optimiser in optimisers_for(layer.parameters(), MUON, rate_factor=1, bf16=False):
        optimiser.step()
    assert layer.weight.norm() < before
