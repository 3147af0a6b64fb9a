"""spinup.Adam."""

import copy
import math
import pickle

import pytest
import torch
from helpers import check_resumes_exactly, needs_compiler
from torch.optim import lr_scheduler

import spinup
from spinup.fast.compile import compiling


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


def pair():
    torch.manual_seed(0)
    net = torch.nn.Sequential(torch.nn.Linear(3, 8), torch.nn.Tanh(), torch.nn.Linear(8, 2))
    return net, copy.deepcopy(net)


def torch_step(optimizer, loss):
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


SCHEDULERS = {
    "step": lambda optimizer: lr_scheduler.StepLR(optimizer, 3, 0.5),
    "cosine": lambda optimizer: lr_scheduler.CosineAnnealingLR(optimizer, 20),
    "lambda": lambda optimizer: lr_scheduler.LambdaLR(optimizer, lambda step: 1 / (1 + step)),
    "one cycle": lambda optimizer: lr_scheduler.OneCycleLR(optimizer, 0.05, 20),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scheduler", SCHEDULERS)
@pytest.mark.parametrize("decay", [{}, {"weight_decay": 0.3}, {"weight_decay": 0.3, "decoupled_weight_decay": True}])
def test_schedulers_and_weight_decay_equal_torchs(scheduler, decay):
    ours, theirs = pair()
    adam, reference = (
        spinup.Adam(ours.parameters(), 0.01, **decay),
        torch.optim.Adam(theirs.parameters(), 0.01, **decay),
    )
    schedulers = [SCHEDULERS[scheduler](optimizer) for optimizer in (adam, reference)]
    for x in torch.randn(12, 16, 3):
        adam.step(ours(x).square().mean())
        torch_step(reference, theirs(x).square().mean())
        for each in schedulers:
            each.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


class Scheduled(spinup.SAC):
    def build(self, spec):
        super().build(spec)
        self.scheduler = lr_scheduler.ExponentialLR(self.actor_optimizer, 0.9)

    def end_burst(self):
        self.scheduler.step()


def test_a_scheduler_resumes_exactly(interrupt_at):
    _, resumed = check_resumes_exactly(interrupt_at, Scheduled, lr=0.01)
    assert resumed.actor_optimizer.lr == pytest.approx(0.01 * 0.9**19)


@needs_compiler
def test_a_scheduler_reaches_a_compiled_step_without_a_second_compile():
    weight = torch.zeros(1, requires_grad=True)
    adam = spinup.Adam([weight], 1.0)
    scheduler, step = lr_scheduler.ExponentialLR(adam, 0.5), spinup.compiled(lambda: adam.step(weight.sum()))
    with compiling(True, pytest.fail):
        torch._dynamo.utils.counters.clear()
        for _ in range(4):
            step()
            scheduler.step()
    assert weight.item() == pytest.approx(-(1 + 0.5 + 0.25 + 0.125))
    assert torch._dynamo.utils.counters["stats"]["unique_graphs"] == 1


@pytest.mark.parametrize("way", ["also", "backward"])
def test_one_loss_goes_through_two_optimisers(way):
    ours, theirs = pair()
    first, second = spinup.Adam(ours[0].parameters(), 0.01), spinup.Adam(ours[2].parameters(), 0.1)
    reference = torch.optim.Adam(
        [{"params": theirs[0].parameters()}, {"params": theirs[2].parameters(), "lr": 0.1}], 0.01
    )
    for x in torch.randn(5, 16, 3):
        if way == "also":
            first.step(ours(x).square().mean(), also=[second])
        else:
            second.zero_grad()
            torch_step(first, ours(x).square().mean())
            second.step()
        torch_step(reference, theirs(x).square().mean())
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_a_second_step_on_one_loss_names_the_way_to_do_it():
    net, _ = pair()
    loss = net(torch.ones(3)).square().sum()
    spinup.Adam(net[0].parameters()).step(loss)
    with pytest.raises(spinup.TrainingError, match=r"also=\[second\]"):
        spinup.Adam(net[2].parameters()).step(loss)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])  # noqa: S301
def test_it_steps_without_the_private_kernel_and_as_a_copy(monkeypatch, duplicate):
    monkeypatch.delattr(torch, "_fused_adam_")
    weight = torch.zeros(1, requires_grad=True)
    twin, adam = duplicate((weight, spinup.Adam([weight], 1.0)))
    adam.param_groups[0]["lr"] = 0.25
    adam.step(twin.sum())
    assert twin.item() == pytest.approx(-0.25)
