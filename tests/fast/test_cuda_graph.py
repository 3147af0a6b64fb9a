"""A compiled function on a GPU is replayed where that changes nothing, and called where it would."""

import pytest
import torch
from helpers import needs_gpu, tiny, without_compiler

from spinup.fast.compile import compiled, compiling
from spinup.fast.cuda_graph import calls_a_solver

pytestmark = without_compiler


@pytest.fixture
def replays(monkeypatch):
    seen, replay = [], torch.cuda.CUDAGraph.replay
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda self: (seen.append(self), replay(self)))
    return seen


def five_calls(function, inputs):
    """All that five calls return or write to, and the next random number."""
    torch.manual_seed(0)
    state = torch.zeros(4, 4, device="cuda")
    given = [inputs(call) for call in range(5)]
    return [function(state, x) for x in given], given, state, torch.rand(1, device="cuda")


def fresh(call):
    return torch.randn(4, 4, device="cuda") + 4 * torch.eye(4, device="cuda")


def check(function, inputs=fresh):
    expected = five_calls(function, inputs)
    with compiling(True, pytest.fail):
        found = five_calls(compiled(function), inputs)
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-5)


def accumulate(state, x):
    state.add_(x + torch.randn_like(x))
    return state * 2


@needs_gpu
def test_a_replay_reads_new_inputs_draws_new_noise_and_keeps_earlier_outputs(replays):
    check(accumulate)
    assert len(replays) == 4


@needs_gpu
def test_an_input_that_moves_late_is_followed(replays):
    first = fresh(0)
    check(accumulate, lambda call: first if call < 3 else fresh(call))
    assert len(set(replays)) == 2


@needs_gpu
@pytest.mark.parametrize(
    ("function", "inputs"),
    [
        pytest.param(lambda state, x: x.mul_(2).sum(), fresh, id="writes to a batch"),
        pytest.param(lambda state, x: x * torch.rand(()), fresh, id="draws on the CPU"),
        pytest.param(lambda state, x: torch.linalg.inv(x), fresh, id="may wait for the GPU"),
        pytest.param(accumulate, lambda call: fresh(call)[:1].expand(4, 4), id="takes overlapping rows"),
        pytest.param(lambda state, x: x * x, lambda call: fresh(call).requires_grad_(), id="returns a gradient's path"),
    ],
)
def test_what_a_replay_would_get_wrong_is_called(function, inputs, replays):
    check(function, inputs)
    assert not replays


@needs_gpu
@pytest.mark.parametrize("name", ["sac", "td3", "td7", "dqn", "ppo"])
def test_the_built_in_updates_are_replayed(name, replays):
    tiny(name, device="cuda", compile="on").learn()
    assert len(replays) > 50 and len(set(replays)) <= 6


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda x: torch.linalg.inv(x), True),
        (lambda x: torch.linalg.eigh(x)[0], True),
        (lambda x: x / torch.linalg.vector_norm(x), False),
        (lambda x: x.sum().tanh(), False),
    ],
)
def test_a_solver_is_told_from_a_norm(function, expected):
    assert calls_a_solver(torch.fx.symbolic_trace(function)) == expected
