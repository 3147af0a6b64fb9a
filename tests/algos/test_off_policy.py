"""What is particular to single off-policy methods."""

import copy

import pytest
import torch
from helpers import (
    slow,
    tiny,
    weights,
)
from learning import learning_settings, random_batch

import spinup


@pytest.mark.parametrize("name", ["ddpg", "td3"])
def test_the_saturation_penalty_is_the_squared_excess_before_the_tanh(name):
    algorithm = tiny(name, saturation_penalty=0.5, action_l2=2.0)
    algorithm.actor.net = torch.nn.Identity()
    unsquashed = torch.tensor([[1.9, -3.0], [12.0, 0.0]])
    action, penalty = algorithm.action_and_penalty(unsquashed)
    assert torch.equal(action, unsquashed.tanh())
    assert penalty.item() == pytest.approx(0.5 * (1 + 100) / 4 + 2 * action.square().mean().item())

    algorithm.actor = torch.nn.Tanh()  # a user's actor, whose insides are unknown
    assert algorithm.action_and_penalty(unsquashed)[1].item() == pytest.approx(2 * action.square().mean().item())


@pytest.mark.parametrize("name", ["ddpg", "td3"])
@pytest.mark.parametrize("penalty", [0.0, 0.1])
@slow
def test_a_saturated_actor_recovers_only_with_the_penalty(name, penalty):
    algorithm = tiny(name, num_test_episodes=10, saturation_penalty=penalty, **learning_settings(name))
    with torch.no_grad():
        [*algorithm.actor.parameters()][-1].fill_(16)  # the last bias
    assert (algorithm.learn()["AverageTestEpRet"].iloc[-1] > -0.8) == bool(penalty)


def test_sac_temperature_is_learned_unless_fixed():
    assert tiny("sac").learn()["Alpha"].iloc[-1] < 0.19
    assert tiny("sac", alpha=0.3).learn()["Alpha"].tolist() == pytest.approx([0.3] * 4)


def test_td3_delays_its_actor_and_targets():
    td3 = tiny("td3", policy_delay=3)
    before = copy.deepcopy(weights(td3))
    for update in range(1, 4):
        td3.update(random_batch(spinup.TD3))
        moved = {key.split(".")[0] for key, value in weights(td3).items() if not torch.equal(value, before[key])}
        assert moved == ({"critics", "actor", "target_actor", "target_critics"} if update == 3 else {"critics"})
