import copy

import pytest
import torch

from heads.optimiser import AdamW, Muon


def test_the_steps_are_those_of_torchs_class_also_for_a_weight_that_is_not_always_used():
    ours = torch.nn.ModuleList(torch.nn.Linear(3, 1) for _ in range(2))
    theirs, inputs = copy.deepcopy(ours), torch.randn(4, 3)
    optimiser = AdamW(list(ours.parameters()), rate=0.1, weight_decay=0.2)
    reference = torch.optim.AdamW(theirs.parameters(), lr=0.1, weight_decay=0.2, fused=True)
    for used in (1, 2, 1, 2):
        reference.zero_grad()
        for layers, each in ((ours, optimiser), (theirs, reference)):
            sum(layer(inputs).square().sum() for layer in layers[:used]).backward()
            each.step()
    assert all(map(torch.equal, ours.parameters(), theirs.parameters()))


@pytest.mark.parametrize("bf16", [False, True])
def test_muon_takes_the_steps_of_torchs_class_and_leaves_narrow_weights_to_adamw(bf16):
    torch.manual_seed(0)
    ours = torch.nn.Sequential(torch.nn.Linear(32, 48), torch.nn.Linear(48, 40), torch.nn.Linear(40, 31))
    start, theirs = copy.deepcopy(ours), copy.deepcopy(ours)
    matrices, rest = [theirs[0].weight, theirs[1].weight], [theirs[2].weight, *(layer.bias for layer in theirs)]
    optimiser = Muon(list(ours.parameters()), rate=0.01, weight_decay=0.5, bf16=bf16)
    references = [
        torch.optim.Muon(matrices, lr=0.01, weight_decay=0.5, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(rest, lr=0.01, weight_decay=0.5),
    ]
    for used in (3, 1, 3, 2):
        theirs.zero_grad()
        for own, other in zip(ours[:used].parameters(), theirs[:used].parameters(), strict=True):
            other.grad = torch.randn_like(own)
            own.grad = other.grad.clone()
        for each in (optimiser, *references):
            each.step()
    for own, other, first in zip(ours.parameters(), theirs.parameters(), start.parameters(), strict=True):
        assert (own - other).norm() < 0.03 * (other - first).norm()  # torch's multiplies in bf16
        assert own.grad is None


def test_muon_trains_a_head_that_is_one_matrix():
    layer = torch.nn.Linear(32, 32, bias=False)
    optimiser, before = Muon(list(layer.parameters()), rate=0.01, weight_decay=0, bf16=False), layer.weight.norm()
    layer.weight.square().sum().backward()
    optimiser.step()
    assert layer.weight.norm() < before
