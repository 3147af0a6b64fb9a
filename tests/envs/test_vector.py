"""Gymnasium's vector environments, in each auto-reset mode."""

import functools
from pathlib import Path

import gymnasium as gym
import pytest
import torch
import toys
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorWrapper
from helpers import ReplayRecorder, RolloutRecorder, cli, slow, tiny, tiny_flags

import spinup

MAKERS = [functools.partial(toys.Counter, 3, name=0), functools.partial(toys.Counter, 5, True, False, name=1)]
KINDS = {mode.name: functools.partial(SyncVectorEnv, autoreset_mode=mode) for mode in AutoresetMode}
KINDS["no copies"] = functools.partial(SyncVectorEnv, copy=False)
KINDS["no reset on request"] = lambda makers: VectorWrapper(SyncVectorEnv(makers))


def check_transitions(algorithm):
    obs, after, discount = (
        algorithm.seen(field).reshape(-1, size) for field, size in [("obs", 3), ("next_obs", 3), ("discount", 1)]
    )
    assert (after - obs == torch.tensor([0, 0, 1])).all()  # none crosses a reset
    assert (algorithm.seen("reward") == 1).all()
    outcomes = {
        (lane, step, bool(goes_on))
        for (lane, _, step), [goes_on] in zip(after.tolist(), discount.tolist(), strict=True)
    }
    assert outcomes == {(0, t, True) for t in (1, 2, 3)} | {(1, t, t < 5) for t in (1, 2, 3, 4, 5)}


@pytest.mark.parametrize("recorder", [ReplayRecorder, RolloutRecorder])
@pytest.mark.parametrize("kind", KINDS)
def test_transitions_stay_inside_their_episodes_and_a_run_resumes(kind, recorder):
    tiny(recorder, KINDS[kind](MAKERS), test_env=toys.Counter, steps=100, output_dir="run").learn()
    algorithm = tiny(recorder, KINDS[kind](MAKERS), test_env=toys.Counter, output_dir="run")
    history = algorithm.learn()
    check_transitions(algorithm)
    assert history[["MinEpRet", "MaxEpRet", "AverageTestEpRet"]].to_numpy().tolist() == [[3, 5, 3]] * 4


@slow
@pytest.mark.parametrize("mode", AutoresetMode)
def test_lanes_in_other_processes(mode):
    algorithm = tiny(RolloutRecorder, lambda: AsyncVectorEnv(MAKERS, autoreset_mode=mode))
    algorithm.learn()
    check_transitions(algorithm)


@pytest.mark.parametrize("kind", KINDS)
def test_a_rollout_marks_each_place_where_its_lane_jumps(kind):
    algorithm = tiny(RolloutRecorder, KINDS[kind](MAKERS), frame_stack=2, num_test_episodes=0)
    algorithm.learn()
    obs, after, ends = (algorithm.seen(field) for field in ("obs", "next_obs", "episode_end"))
    assert torch.equal((obs[1:] != after[:-1]).any(-1), ends[:-1])
    assert (obs[..., 1] == obs[..., 4]).all()  # both frames are of one episode


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("name", "toy", "settings"), [("dqn", toys.Gate, {}), ("sac", toys.SpotGoal, {"replay": "her"})]
)
def test_masks_images_and_hindsight(kind, name, toy, settings):
    algorithm = tiny(name, KINDS[kind]([toy] * 2), test_env=toy, steps=100, **settings)
    assert len(algorithm.learn()) == 2
    assert algorithm._spinup.plan.spec.masks == (name == "dqn")


@slow
def test_a_batched_simulator_is_learned_and_its_policy_plays(capsys):
    Path("sim.py").write_text(
        "import gymnasium as gym\ndef make():\n    return gym.make_vec('CartPole-v1', 8, 'vector_entry_point')"
    )
    flags = tiny_flags("ppo", "sim.py:make", steps=12_000, steps_per_epoch=512, hidden_sizes=(64, 64), pi_lr=1e-3)
    assert cli(capsys, *flags, "--output_dir", "run")[0] == 0
    status, output = cli(capsys, "test_policy", "run", "--env", "sim.py:make", "-d", "-nr", "-n", 3)
    assert status == 0
    assert float(output.partition("AverageEpRet |")[2].partition("|")[0]) > 100  # random play gets 22


def test_an_instance_stays_open_and_one_from_a_factory_is_closed():
    made = []
    tiny("ppo", lambda: made.append(gym.make_vec("Match-v0", 2, "sync")) or made[-1]).learn()
    own = gym.make_vec("Match-v0", 2, "sync")
    tiny("ppo", own).learn()
    assert all(env.closed for env in made) and not own.closed


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"num_envs": 3}, "has 2 lanes"),
        ({"env_workers": 2, "num_test_episodes": 0}, "--env_workers cannot reach"),
        ({"max_ep_len": 5, "num_test_episodes": 0}, "--max_ep_len cannot reach"),
        ({"wrappers": [gym.wrappers.ClipAction]}, "cannot reach inside"),
        ({}, "add test_env"),
    ],
)
def test_what_cannot_work_is_refused(settings, message):
    with pytest.raises(spinup.UsageError, match=message):
        tiny("ppo", KINDS["no reset on request"](MAKERS), **settings)


class Stepwise(toys.Counter):
    """Allows only the action that is the number of its step."""

    action_space = gym.spaces.Discrete(4)

    def action_masks(self):
        return self.state[2] == [0, 1, 2, 3]


@pytest.mark.parametrize("kind", KINDS)
def test_a_methods_mask_is_that_of_its_own_state_or_else_allows_all(kind):
    class Masked(RolloutRecorder):
        takes_masks = True

    algorithm = tiny(Masked, KINDS[kind]([Stepwise] * 2), num_test_episodes=0)
    algorithm.learn()
    found = {(row[2], tuple(row[3:])) for row in algorithm.seen("next_obs").flatten(0, 1).tolist()}
    assert found == {(1, (0, 1, 0, 0)), (2, (0, 0, 1, 0)), (3, (1, 1, 1, 1) if kind == "SAME_STEP" else (0, 0, 0, 1))}


def test_the_resume_command_goes_on_with_the_id_of_the_lanes(capsys):
    tiny("dqn", gym.make_vec("CartPole-v1", 2, "sync"), steps=50, output_dir="run").learn()
    assert cli(capsys, "resume", "run", "--steps", 100)[0] == 0
