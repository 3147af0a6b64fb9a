"""Drawing the rows after which the achieved goal moved, and goals from other episodes."""

import numpy as np
import pytest
import toys
from gymnasium.spaces import Dict
from replays import DESIRED, draw, filled

from spinup.buffers import Burst, Moved, Prioritized, RecentEmphasis, Replay, ReplayBuffer


class Plane(toys.Line):
    observation_space = Dict(achieved_goal=toys.box(2, 99), desired_goal=toys.box(2, 99))


def played(wrappers, moves):
    """An episode of two steps for each move: the object rests, and then makes that move."""
    replay, rest = Replay(wrappers, Plane()), {"achieved_goal": np.zeros(2), "desired_goal": np.zeros(2)}
    for move in moves:
        replay.add_transition(rest, [0], 0, rest, False, False)
        replay.add_transition(rest, [0], 0, rest | {"achieved_goal": np.array(move)}, False, True)
    return replay


STILL, TOO_SMALL, RIGHT, UP = (0, 0), (0.04, 0), (1, 0), (0, 1)


def test_each_direction_gets_an_equal_part_of_the_share_however_rare_it_is():
    replay = played(Moved(ReplayBuffer(), share=0.8), [STILL] * 40 + [TOO_SMALL] * 40 + [RIGHT] * 19 + [UP])
    episodes = replay.sample(20_000).ids // 2
    uniform = 1 - 2 * 0.2  # two of the four directions never occur, and leave their parts to the ordinary draw
    assert (episodes == 99).mean() == pytest.approx(0.2 + uniform * 0.01, abs=0.01)
    assert ((episodes >= 80) & (episodes < 99)).mean() == pytest.approx(0.2 + uniform * 0.19, abs=0.01)


def test_the_steps_that_led_to_a_move_are_drawn_too():
    ids = played(Moved(ReplayBuffer(), share=1.0), [STILL] * 500 + [UP]).sample(4000).ids
    assert (ids == 1000).mean() == pytest.approx(0.25 / 3, abs=0.05)  # half of its later steps show the move


def test_it_keeps_to_each_batchs_window():
    ere = RecentEmphasis(ReplayBuffer(1000), eta=0.9, schedule="constant", min_rows=20)
    whole, recent = played(Moved(ere), [UP] + [STILL] * 99).sample(1000, Burst(np.arange(2), 2, 0)).ids.reshape(2, -1)
    assert (whole < 2).mean() > 0.1
    assert recent.min() >= 180


def test_beside_priorities_its_rows_take_the_batchs_mean_weight():
    replay = played(Moved(Prioritized(ReplayBuffer()), share=1.0), [STILL] * 500 + [UP])
    replay.feedback({"priority": np.linspace(0.1, 9, len(replay.sample(4000).ids))})
    samples = replay.sample(400)
    assert np.median(samples.weight[samples.ids >= 1000]) == pytest.approx(samples.weight.mean(), rel=0.05)


@pytest.mark.parametrize(("options", "share"), [({"strategy": "desired"}, 0.75), ({"desired_share": 0.4}, 0.3)])
def test_goals_that_other_episodes_were_asked_to_reach(options, share):
    replay, rows = filled({"her": {"k": 3} | options}, capacity=2000, steps=1000)
    samples, asked = draw(replay, 10_000), np.array([row["obs"][DESIRED] for row in rows])
    goals = samples.obs[:, DESIRED]
    assert (np.isin(goals, asked) & (goals != asked[samples.ids])).mean() == pytest.approx(share, abs=0.02)
