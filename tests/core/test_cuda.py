"""`--device cuda`, on machines that have one."""

import dataclasses
import os
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from helpers import (
    CONTINUOUS,
    MEMORYLESS,
    DoubleDQN,
    ReplayRecorder,
    RolloutRecorder,
    assert_same_weights,
    check_resumes_exactly,
    needs_compiler,
    needs_gpu,
    start,
    stop_at,
    tiny,
    weights,
    without_compiler,
)
from learning import check_learns_the_sign, check_learns_to_match, comparable, random_batch

import spinup
from spinup.algos import ALGORITHMS
from spinup.fast.compile import compiling

pytestmark = needs_gpu
MODES = ["off", pytest.param("on", marks=without_compiler)]
PROBE = np.random.default_rng(0).uniform(-0.6, 0.6, (20, 2))


def updated(algorithm, device):
    """The reports of six updates on the same random batches."""
    reports = []
    for seed in range(6):
        torch.manual_seed(seed)
        batch = random_batch(type(algorithm))
        moved = {key: value.to(device) for key, value in vars(batch).items() if key != "extras"}
        reports.append(algorithm.update(dataclasses.replace(batch, **moved)))
    return reports


@pytest.mark.parametrize("name", MEMORYLESS)
def test_updates_equal_those_on_the_cpu(name, monkeypatch):
    monkeypatch.setattr(torch, "randn_like", lambda like: torch.randn(like.shape).to(like.device))
    on_cpu, on_gpu = comparable(name), comparable(name, device="cuda")
    on_gpu._spinup.policy.state.load_state_dict(on_cpu._spinup.policy.state.state_dict())
    assert all(tensor.is_cuda for tensor in weights(on_gpu).values())
    expected, found = updated(on_cpu, "cpu"), updated(on_gpu, "cuda")
    torch.testing.assert_close(found, expected, rtol=1e-3, atol=1e-4, check_device=False)
    torch.testing.assert_close(weights(on_gpu), weights(on_cpu), rtol=1e-4, atol=1e-4, check_device=False)


@needs_compiler
@pytest.mark.parametrize("name", MEMORYLESS)
def test_compiled_and_eager_updates_agree(name):
    eager, fast = comparable(name, device="cuda"), comparable(name, device="cuda")
    expected = updated(eager, "cuda")
    with compiling(True, pytest.fail):
        torch._dynamo.utils.counters.clear()
        found = updated(fast, "cuda")
        assert torch._dynamo.utils.counters["stats"]["unique_graphs"]
    torch.testing.assert_close(found, expected, rtol=1e-3, atol=1e-4)
    assert_same_weights(eager, fast, tolerance=1e-4)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", CONTINUOUS)
def test_learns_to_match(name, mode):
    check_learns_to_match(name, device="cuda", compile=mode)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", ["ppo", "dqn", DoubleDQN])
def test_learns_discrete_actions(name, mode):
    check_learns_the_sign(name, device="cuda", compile=mode)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", ALGORITHMS)
def test_resumes_exactly(name, mode, interrupt_at):
    check_resumes_exactly(interrupt_at, name, device="cuda", compile=mode)


@pytest.mark.parametrize("mode", MODES)
def test_resumes_exactly_with_hindsight_and_priorities(mode, interrupt_at):
    check_resumes_exactly(interrupt_at, "sac", "Line-v0", replay="her+nstep+per", device="cuda", compile=mode)


@pytest.mark.parametrize("family", [ReplayRecorder, RolloutRecorder])
@pytest.mark.parametrize("normalize_obs", [False, True])
def test_batches_of_images_equal_those_on_the_cpu(family, normalize_obs):
    seeing = type("Seeing", (family,), {"observation_kinds": ("vector", "image")})
    on_cpu, on_gpu = (
        tiny(seeing, "SpotGoal-v0", normalize_obs=normalize_obs, device=device, output_dir=device)
        for device in ("cpu", "cuda")
    )
    for algorithm in on_cpu, on_gpu:
        algorithm.learn()
    for field in "obs", "next_obs":
        assert torch.equal(on_gpu.seen(field).cpu(), on_cpu.seen(field))


def large_images(env_id):
    """cuDNN's unrepeatable kernels are for larger images than the toys'."""
    return lambda: gym.wrappers.ResizeObservation(gym.make(env_id), (84, 84))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("name", "env"), [("sac", "Spot-v0"), ("dqn", "SpotChoice-v0"), ("ppo", "Spot-v0")])
def test_resumes_exactly_on_images(name, env, mode, interrupt_at):
    check_resumes_exactly(interrupt_at, name, large_images(env), frame_stack=2, device="cuda", compile=mode)


@pytest.mark.parametrize("name", ["dqn", "ppo", "trpo", "recurrent_ppo"])
def test_resumes_exactly_with_masks(name, interrupt_at):
    check_resumes_exactly(interrupt_at, name, "Gate-v0", num_envs=2, lr_schedule="cosine", device="cuda")


def test_a_run_starts_from_a_policy_of_the_cpu():
    source = tiny("sac", output_dir="source")
    source.learn()
    tiny("sac", init_from="source", update_after=200, updates_per_step=0.001, device="cuda", output_dir="run").learn()
    np.testing.assert_allclose(spinup.load_policy("run")(PROBE), spinup.load_policy("source")(PROBE), atol=1e-5)


@pytest.mark.parametrize("name", ["ppo", "sac", "crossq"])
@pytest.mark.parametrize("first, second", [("cuda", "cpu"), ("cpu", "cuda")])
def test_a_run_and_its_policy_move_between_devices(name, first, second):
    tiny(name, device=first, output_dir="run").learn([stop_at(100)])
    history = tiny(name, device=second, output_dir="run").learn()
    assert history["TotalEnvInteracts"].tolist() == [50, 100, 150, 200]
    on_cpu, on_gpu = (spinup.load_policy("run", device=device)(PROBE) for device in ("cpu", "cuda"))
    np.testing.assert_allclose(on_gpu, on_cpu, atol=1e-5)


def test_a_machine_without_a_gpu_can_use_the_run():
    tiny("sac", "toys:Match-v0", device="cuda", output_dir="run").learn([stop_at(100)])
    for words in (
        ["test_policy", "run", "--env", "toys:Match-v0", "-n", 1],
        ["sac", "--env", "toys:Match-v0", "--output_dir", "run", "--device", "cpu"],
    ):
        process = start(*words, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""})
        output = process.communicate()[0]
        assert process.returncode == 0, output
    assert Path("run/progress.txt").read_text().count("\n") == 5


def test_the_callers_cuda_generator_is_left_alone():
    before = torch.cuda.get_rng_state()
    tiny("sac", device="cuda").learn()
    assert torch.equal(torch.cuda.get_rng_state(), before)
