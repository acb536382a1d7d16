import copy

import torch

from heads.optimiser import AdamW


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
