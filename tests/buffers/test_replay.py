"""The stages of sampling, alone and together."""

import copy
import itertools

import numpy as np
import pytest
import toys
from helpers import OFF_POLICY, ReplayRecorder, tiny
from hypothesis import given, settings
from hypothesis import strategies as st
from replays import ACHIEVED, DESIRED, GAMMA, MirroredLine, draw, filled

import spinup
from spinup.buffers import Burst, GoalJitter, Hindsight, Kaleidoscope, ReplayBuffer, Step, Wrapper
from spinup.buffers.sum_tree import SumTree

STAGES = ["her", "ker", "ger", "ere", "nstep", "per"]
COMBINATIONS = [names for size in range(7) for names in itertools.combinations(STAGES, size)]
COMBINATIONS += [("moved",), ("her", "ker", "ger", "moved", "ere", "nstep")]


def episode_of(rows, row_id, oldest=0):
    return [other for other in range(oldest, len(rows)) if rows[other]["episode"] == rows[row_id]["episode"]]


def goal_sources(rows, row_id, strategy, oldest):
    episode = episode_of(rows, row_id, oldest)
    future = [other for other in episode if other >= row_id]
    return {"future": future, "final": episode[-1:], "episode": episode, "random": range(oldest, len(rows))}[strategy]


def reference(rows, row_id, goal, n, env):
    """One transition, worked out step by step from the play itself."""
    reward, discount = 0.0, 1.0
    for other in goal_sources(rows, row_id, "future", 0)[:n]:
        row = rows[other]
        reached = abs(row["next_obs"][ACHIEVED] - goal) <= env.distance_threshold
        reward += discount * (reached - 1.0 - row["info"]["cost"])
        discount *= GAMMA
        if reached or (row["terminated"] and not row["info"]["is_success"]):
            discount = 0.0
            break
    obs, next_obs = rows[row_id]["obs"].copy(), row["next_obs"].copy()
    obs[DESIRED] = next_obs[DESIRED] = goal
    return np.concatenate([obs, next_obs, rows[row_id]["action"], [reward, discount]])


@pytest.mark.parametrize("names", COMBINATIONS, ids="+".join)
@settings(max_examples=4)
@given(
    lanes=st.integers(1, 3),
    capacity=st.integers(9, 50),
    strategy=st.sampled_from(["future", "final", "episode", "random"]),
    copies=st.sampled_from([0, 2]),
    seed=st.integers(0, 10**6),
)
def test_every_combination_equals_a_per_row_reference(names, lanes, capacity, strategy, copies, seed):
    options = {"her": {"strategy": strategy}, "ger": {"copies": copies}, "nstep": {"n": 3}}
    options["ere"] = {"eta": 0.997, "min_rows": 4, "schedule": "constant"}
    env = MirroredLine(cost=0.2)
    replay, rows = filled(
        {name: options.get(name, {}) for name in names}, capacity, lanes, 70, seed, lambda: MirroredLine(cost=0.2)
    )
    stored, held = copy.deepcopy(replay.storage.columns), capacity - capacity % lanes
    priorities = 1.0 + np.arange(len(rows)) % 5
    if "per" in names:
        draw(replay, 1)
        replay.listeners[0].feedback(np.arange(len(rows))[-held:], priorities[-held:])

    samples = draw(replay, 12, updates=3)
    per_batch = 12 * (1 + copies * ("ger" in names))
    assert len(samples.ids) == 3 * per_batch
    for index, row_id in enumerate(samples.ids):
        update = index // per_batch
        window = max(int(held * 0.997 ** (1000 * update / 3)), 4) if "ere" in names else held
        assert len(rows) - window <= row_id < len(rows)

        lowest = priorities[samples.ids[update * per_batch :][:per_batch]].min()
        weight = (priorities[row_id] / lowest) ** (-0.6 * 0.4) if "per" in names else 1
        assert samples.weight[index] == pytest.approx(weight, rel=1e-4)

        sign = 1 if samples.action[index] == rows[row_id]["action"] else -1
        assert sign == 1 or "ker" in names
        goal = sign * samples.obs[index, DESIRED]
        allowed = [rows[row_id]["obs"][DESIRED]]
        if "her" in names:
            allowed += [
                rows[other]["next_obs"][ACHIEVED] for other in goal_sources(rows, row_id, strategy, len(rows) - held)
            ]
        assert np.abs(np.array(allowed) - goal).min() <= (0.1 + 1e-6 if "ger" in names else 0)

        mirror = np.array([sign, sign, sign, 1] * 2 + [sign, 1, 1])
        found = [
            samples.obs[index],
            samples.next_obs[index],
            samples.action[index],
            [samples.reward[index], samples.discount[index]],
        ]
        expected = reference(rows, row_id, goal, 3 if "nstep" in names else 1, env)
        np.testing.assert_allclose(np.concatenate(found), mirror * expected, atol=1e-5)
    np.testing.assert_equal(replay.storage.columns, stored)


@pytest.mark.parametrize(("first", "second"), list(itertools.permutations([*STAGES, "moved"], 2)))
def test_no_wrapper_is_ignored_beside_another(first, second):
    def batch(*names):
        replay, _ = filled({name: {"min_rows": 5} if name == "ere" else {} for name in names})
        samples = draw(replay, 32, updates=4)
        return np.column_stack([samples.obs, samples.next_obs, samples.reward, samples.weight])

    assert not np.array_equal(batch(first, second), batch(first))
    assert np.array_equal(batch(first, second), batch(second, first))  # nesting order does not matter


def test_two_wrappers_for_an_exclusive_stage_or_one_twice_are_refused():
    class Newest(Wrapper):
        def draw(self, sizes, batch_size, burst):
            raise AssertionError

    with pytest.raises(spinup.UsageError, match="per and newest both override draw"):
        tiny("sac", replay=Newest(spinup.buffers.Prioritized(ReplayBuffer(5000))))
    with pytest.raises(spinup.UsageError, match="her twice"):
        tiny("sac", MirroredLine, replay="iter+her")


@pytest.mark.parametrize(("capacity", "length", "steps"), [(15, 10, 37), (15, 40, 33), (500, 100, 10)])
def test_future_goals_are_live_later_rows_of_the_same_episode(capacity, length, steps):
    replay, rows = filled({"her": {"k": 1e6}}, capacity, 1, steps, make=lambda: toys.Line(False, -99, length=length))
    samples, by_goal = draw(replay, 5000), {row["next_obs"][ACHIEVED]: row_id for row_id, row in enumerate(rows)}
    live = range(max(steps - capacity, 0), steps)
    found = {(row_id, by_goal[goal]) for row_id, goal in zip(samples.ids, samples.obs[:, DESIRED], strict=True)}
    assert found == {(a, b) for a in live for b in live if a <= b and a // length == b // length}


def test_the_shares_of_relabelled_moved_and_mirrored_rows():
    for name, options, share in (
        ("her", {"k": 3}, 0.75),
        ("ger", {}, 0.8),
        ("ger", {"copies": 1}, 0.5),
        ("ker", {}, 0.5),
    ):
        replay, rows = filled({name: options})
        samples = draw(replay, 10_000)
        changed = samples.obs[:, DESIRED] != np.array([row["obs"][DESIRED] for row in rows])[samples.ids]
        assert changed.mean() == pytest.approx(share, abs=0.015)


@pytest.mark.parametrize(("env_id", "dims"), [("FetchPush-v4", 2), ("FetchSlide-v4", 2), ("FetchPickAndPlace-v4", 3)])
def test_jitter_fills_a_disc_on_the_table_and_a_ball_in_the_air(env_id, dims):
    jitter = GoalJitter(ReplayBuffer(), copies=1)
    spinup.SAC(env_id, replay=jitter)
    offsets = jitter.relabel(spinup.buffers.Goals(np.zeros(20_000), np.ones(20_000), np.zeros((20_000, 3)))).desired[
        1::2
    ]
    lengths = np.linalg.norm(offsets, axis=1)
    assert 0.0499 < lengths.max() <= 0.05 + 1e-8
    assert offsets.any(0).sum() == dims
    assert (lengths < 0.025).mean() == pytest.approx(0.5**dims, abs=0.01)


def test_ere_windows():
    replay, _ = filled({"ere": {"schedule": "constant"}}, capacity=1_000_000, steps=1)
    ere, burst = replay.wrappers[1], Burst(np.array([0, 500, 999]), 1000, 0.0)
    assert ere.window(np.full(3, 1_000_000), burst).tolist() == [1_000_000, 81_571, 6687]
    assert ere.window(np.full(3, 20_000), burst).tolist() == [20_000, 20_000, 6687]
    assert ere.window(np.full(1, 1_000_000), Burst(np.array([25]), 50, 0.0)).tolist() == [81_571]
    replay, _ = filled({"ere": {"schedule": "annealed", "eta": 0.994}}, capacity=1_000_000, steps=1)
    assert replay.wrappers[1].window(np.full(3, 1_000_000), burst)[-1] == 5000
    assert [replay.wrappers[1].eta(progress) for progress in (0.5, 1)] == pytest.approx([0.997, 1])


def test_adaptive_eta_follows_the_pace_of_improvement():
    replay, _ = filled({"ere": {"period": 1, "lookback": 3, "average": 1}}, lanes=1, steps=0)
    etas, zero, yes = [], np.zeros((1, 4), np.float32), np.array([True])
    for total in 0, 5, 10, 10, 10, 0:
        replay.add(Step(zero, zero, np.array([total]), zero, yes, yes, np.zeros(1, int), {}, [{}]))
        etas.append(replay.wrappers[1].eta(0))
    assert etas == pytest.approx([0.995, 0.995, 0.995, 0.997, 0.999, 0.999])


def test_the_log_shows_the_path_of_eta():
    history = tiny("sop", ere={"eta": 0.9, "schedule": "annealed"}).learn()
    progress = history["TotalEnvInteracts"] / history["TotalEnvInteracts"].iloc[-1]
    assert len(history) > 1
    assert history["EreEta"].tolist() == pytest.approx((0.9 + 0.1 * progress).tolist())


@given(st.lists(st.integers(1, 9), min_size=1, max_size=40))
def test_the_sum_tree_equals_a_running_sum(values):
    tree, slots = SumTree(len(values)), np.arange(len(values))
    tree.set(slots, np.array(values, float))
    assert [tree.sum_before(slot) for slot in range(len(values) + 1)] == [0, *np.cumsum(values)]
    assert tree.find(np.arange(sum(values)) + 0.5).tolist() == np.repeat(slots, values).tolist()


def test_priorities_set_the_odds_also_in_a_window_that_wraps():
    replay, _ = filled({"per": {"alpha": 1.0}}, capacity=4, lanes=1, steps=6)
    per, burst = replay.listeners[0], Burst(np.arange(1), 1, 1.0)
    draw(replay, 1)
    per.feedback(np.arange(2, 6), np.array([1.0, 2.0, 3.0, -4.0]))
    ids, weight = per.draw(np.array([4]), 20_000, burst)
    assert np.bincount(ids[0])[2:] / 20_000 == pytest.approx([0.1, 0.2, 0.3, 0.4], abs=0.01)
    np.testing.assert_allclose(weight, 1 / (ids - 1), rtol=1e-4)
    assert np.bincount(per.draw(np.array([3]), 20_000, burst)[0][0])[2:] / 20_000 == pytest.approx(
        [0, 2 / 9, 3 / 9, 4 / 9], abs=0.01
    )


def test_priorities_are_required_and_stay_out_of_the_log():
    with pytest.raises(spinup.TrainingError, match=r'needs update\(\) to return "priority"'):
        tiny(ReplayRecorder, replay="per").learn()
    assert not any("priority" in name.lower() for name in tiny("sac", replay="per").learn())


@pytest.mark.parametrize("name", OFF_POLICY)
def test_every_method_takes_every_wrapper(name):
    history = tiny(
        name, MirroredLine, replay="iter+moved+ere+nstep+per", ger={"copies": 1}, num_envs=2, goal_offset=True
    ).learn()
    assert history["TotalUpdates"].iloc[-1] == 190
    assert np.isfinite(history["LossQ"]).all()


def test_objects_and_words_are_the_same_replay():
    nested = Kaleidoscope(GoalJitter(Hindsight(ReplayBuffer(5000), k=2)))
    by_object = tiny(ReplayRecorder, MirroredLine, replay=nested, output_dir="a")
    by_word = tiny(ReplayRecorder, MirroredLine, replay="iter", output_dir="b", **{"her:k": 2})
    by_object.learn(), by_word.learn()
    assert by_object.seen("obs").equal(by_word.seen("obs"))
    assert by_object.config.replay == "her+ker+ger"
    assert by_object.config.her.k == 2
    assert len(nested) == 200
