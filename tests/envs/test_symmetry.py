"""Declared symmetries, against known answers and the real simulator."""

import gymnasium as gym
import numpy as np
import pytest
from helpers import ReplayRecorder, slow, tiny
from replays import draw, filled
from scipy.spatial.transform import Rotation
from symmetries import median_errors, toward_the_object

import spinup
from spinup.envs.fetch_relocation import FetchRelocation, fetch_relocation
from spinup.envs.known_symmetries import FetchSymmetry, declared_symmetry
from spinup.envs.source import EnvSource

FETCH = FetchSymmetry(0.6919, 0.1443)


def fetch_batch(state):
    return {"observation": state.copy(), "achieved_goal": state[:, 3:6].copy(), "desired_goal": state[:, :3].copy()}


@pytest.mark.parametrize(
    ("given", "as_angles", "as_spin"),
    [
        ((0, 0, 0), (0, 0, 0.2886), (0, 0, 0)),
        ((0, 0, 0.1), (0, 0, 0.1886), (0, 0, -0.1)),
        ((0.3, -0.5, 0.9), (-0.1330, -0.5626, -0.5727), (-0.1453, -0.5647, -0.9)),
    ],
)
def test_angles_and_angular_velocity_in_a_tilted_plane(given, as_angles, as_spin):
    state = np.zeros((1, 25), np.float32)
    state[0, 11:14] = state[0, 17:20] = given
    mirrored = FETCH.observation(fetch_batch(state), np.array([[-1, 2 * 0.1443]]))["observation"][0]
    assert mirrored[11:14] == pytest.approx(as_angles, abs=1e-4)
    assert mirrored[17:20] == pytest.approx(as_spin, abs=1e-4)


def test_every_slice_equals_the_matrix_form():
    rng = np.random.default_rng(0)
    state, frames = rng.uniform(-1.5, 1.5, (200, 25)), FETCH.draw(rng, 200, 8)
    moved, action = FETCH.observation(fetch_batch(state), frames), FETCH.action(state[:, :4].copy(), frames)
    centre = np.array([0.6919, 0.7491, 0])
    for row, (old, new, (sign, turn)) in enumerate(zip(state, moved["observation"], frames, strict=True)):
        flip = np.diag([1, sign, 1])
        matrix = Rotation.from_euler("z", turn).as_matrix() @ flip
        points = [centre + matrix @ (old[i : i + 3] - centre) for i in (0, 3)]
        rotation = Rotation.from_matrix(matrix @ Rotation.from_euler("XYZ", old[11:14]).as_matrix() @ flip)
        parts = [*points, matrix @ old[6:9], old[9:11][:: int(sign)], rotation.as_euler("XYZ"), matrix @ old[14:17]]
        parts += [sign * matrix @ old[17:20], matrix @ old[20:23], old[23:25][:: int(sign)]]
        np.testing.assert_allclose(new, np.concatenate(parts), atol=1e-5)
        np.testing.assert_allclose([moved["desired_goal"][row], moved["achieved_goal"][row]], points, atol=1e-5)
        np.testing.assert_allclose(action[row], [*matrix @ old[:3], old[3]], atol=1e-5)


def test_the_mix_of_frames():
    sign, turn = FETCH.draw(np.random.default_rng(0), 40_000, 8).T
    assert [(sign < 0).mean(), (turn == 0).mean(), turn.max()] == pytest.approx([0.5, 1 / 8, 0.2886], abs=0.01)
    assert not FETCH.draw(np.random.default_rng(0), 100, 1)[:, 1].any()


@pytest.mark.parametrize("task", ["Reach", "Push", "PickAndPlace", "Slide"])
@pytest.mark.parametrize("policy", [None, toward_the_object])
@slow
def test_the_straight_mirror_matches_the_simulator(task, policy):
    gripper, thing = median_errors(f"Fetch{task}-v4", policy=policy)
    assert gripper < 0.001
    assert thing < 0.003


def test_that_check_involves_contact():
    moved = []
    with EnvSource("FetchPush-v4").make() as env:
        for trial in range(20):
            obs = first = env.reset(seed=trial)[0]
            for _ in range(10):
                obs = env.step(toward_the_object(obs))[0]
            moved.append(np.linalg.norm(obs["achieved_goal"] - first["achieved_goal"]))
    assert np.median(moved) > 0.03


def test_a_wrong_mirror_fails_that_check():
    about_the_base = FetchSymmetry(0.6919, 0.1443)
    about_the_base._centre = (0.6919, 0.7441)
    assert median_errors("FetchPush-v4", about_the_base)[0] > 0.005


def test_the_leg_swap_is_exact_on_walker_v5_and_wrong_on_v4():
    legs = declared_symmetry(gym.make("Walker2d-v5"))
    assert spinup.check_symmetry("Walker2d-v5").worst_median < 1e-4
    assert spinup.check_symmetry("Walker2d-v4", legs, steps=30).worst_median > 1e-2


def test_a_users_mirror_is_checked_the_same_way():
    def flip(env):
        env.state = -env.state

    right = spinup.Mirror(lambda obs: obs * [1, -1, -1], lambda action: -action, flip)
    wrong = spinup.Mirror(lambda obs: obs * [1, -1, -1], lambda action: action, flip)
    assert spinup.check_symmetry("Pendulum-v1", right).worst_median < 1e-5
    assert spinup.check_symmetry("Pendulum-v1", wrong).worst_median > 0.05


@pytest.mark.parametrize("env", ["FetchReachDense-v4", "FetchSlide-v4", "Walker2d-v5"])
def test_reflected_batches_keep_actions_in_bounds_and_rewards_true(env):
    algorithm = tiny(
        ReplayRecorder, env, replay="ker" if "Walker" in env else "iter+relocate", steps=100, num_test_episodes=0
    )
    algorithm.learn()
    assert algorithm.seen("action").abs().max() == 1
    if "Dense" in env:
        next_obs = algorithm.seen("next_obs")
        np.testing.assert_allclose(
            algorithm.seen("reward"), -(next_obs[:, :3] - next_obs[:, 3:6]).norm(dim=1), atol=1e-5
        )


def test_a_symmetry_is_not_assumed_through_an_observation_wrapper():
    with pytest.raises(spinup.UsageError, match="No symmetry is declared"):
        tiny("sac", lambda: gym.wrappers.TransformObservation(gym.make("Walker2d-v5"), np.flip, None), replay="ker")


def test_a_half_turn_and_a_shift_by_hand():
    state = np.arange(25, dtype=np.float32)[None]
    frames, relocation = np.float32([[-1, 0.1, 0.2]]), FetchRelocation(1.0, 0.15, True)
    x, y = 2 * 1.0 + 0.1, 2 * 0.7491 + 0.2
    expected = [
        x,
        y - 1,
        2,
        x - 3,
        y - 4,
        5,
        -6,
        -7,
        8,
        10,
        9,
        -11,
        -12,
        13,
        -14,
        -15,
        16,
        -17,
        -18,
        19,
        -20,
        -21,
        22,
        24,
        23,
    ]
    moved = relocation.observation(fetch_batch(state), frames)
    np.testing.assert_allclose(moved["observation"][0], expected, atol=1e-6)
    np.testing.assert_allclose(
        [moved["desired_goal"][0], moved["achieved_goal"][0]], [expected[:3], expected[3:6]], atol=1e-6
    )
    assert relocation.action(np.float32([[1, 2, 3, 4]]), frames).tolist() == [[-1, -2, 3, 4]]


@slow
@pytest.mark.parametrize("task", ["Reach", "Push", "PickAndPlace", "Slide"])
@pytest.mark.parametrize("frame", [{"shift": 0, "turn": True}, {"turn": False}], ids=["half turn", "shift"])
def test_each_relocation_matches_the_simulator(task, frame):
    with EnvSource(f"Fetch{task}-v4").make() as env:
        gripper, thing = median_errors(f"Fetch{task}-v4", fetch_relocation(env, **frame))
    assert gripper < 0.005
    assert thing < 0.008


def test_a_wrong_relocation_fails_that_check():
    wrong = FetchRelocation(1.345, 0.15, True)
    wrong.action = lambda action, frames: action
    assert median_errors("FetchPush-v4", wrong)[0] > 0.05


def test_relocation_is_refused_elsewhere():
    with pytest.raises(spinup.UsageError, match="relocate is for the Fetch tasks"):
        tiny("sac", "Line-v0", replay="her+relocate")


@pytest.mark.parametrize(("until", "share_moved"), [(None, 1), (21, 1), (20, 0)])
def test_relocation_ends_once_that_many_steps_are_stored(until, share_moved):
    replay, rows = filled({"relocate": {"until": until}}, lanes=2, steps=10, make=EnvSource("FetchSlide-v4").make)
    samples = draw(replay, 200)
    stored = np.array([row["obs"] for row in rows])[samples.ids]
    assert (samples.obs != stored).any(1).mean() == share_moved
