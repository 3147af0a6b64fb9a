"""spinup.Adam."""

import copy
import math

import pytest
import torch

import spinup


@pytest.mark.parametrize("clip", [None, 0.1])
@pytest.mark.parametrize("as_compiled", [False, True])
def test_adam_equals_torchs(clip, as_compiled, monkeypatch):
    if as_compiled:
        monkeypatch.setattr(spinup.Adam, "_step_fused", spinup.Adam._step_elementwise)
    torch.manual_seed(0)
    ours = torch.nn.Sequential(torch.nn.Linear(3, 8), torch.nn.Tanh(), torch.nn.Linear(8, 2))
    theirs = copy.deepcopy(ours)
    adam = spinup.Adam(ours.parameters(), 0.01, (0.8, 0.99), max_grad_norm=clip)
    reference = torch.optim.Adam(theirs.parameters(), 0.01, (0.8, 0.99))
    for step in range(50):
        x = torch.randn(16, 3)
        adam.lr = reference.param_groups[0]["lr"] = 0.01 * 0.98**step
        adam.step(ours(x).square().mean())
        reference.zero_grad()
        theirs(x).square().mean().backward()
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), clip or math.inf)
        reference.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
