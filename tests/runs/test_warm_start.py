"""--init_from."""

import shutil

import numpy as np
import pytest
import torch
from helpers import tiny, weights

import spinup


def test_init_from_takes_networks_and_normaliser_but_no_counters():
    first = tiny("sac", normalize_obs=True, output_dir="first")
    first.learn()
    second = spinup.SAC("Match-v0", hidden_sizes=(16, 16), normalize_obs=True, init_from="first", seed=1)
    torch.testing.assert_close(weights(second), weights(first))
    assert second.config.start_steps == second.critic_optimizer.state_dict()["count"] == 0
    assert np.array_equal(second._spinup.policy.normalizer.shift, first._spinup.policy.normalizer.shift)
    with pytest.raises(spinup.UsageError, match=r"hidden_sizes \[16,16\]. Drop --hidden_sizes"):
        spinup.SAC("Match-v0", hidden_sizes=(8,), init_from="first")
    with pytest.raises(spinup.UsageError, match="does not fit"):
        tiny("sac", "Pendulum-v1", normalize_obs=True, init_from="first")


@pytest.mark.parametrize(
    "name, unusual",
    [
        ("ddpg", {"layer_norm": False, "normalize_obs": False, "critic_sizes": (4,)}),
        ("ppo", {"activation": "elu", "obs_clip": 2.0, "obs_min_std": 0.5}),
    ],
)
def test_init_from_needs_no_flags_for_a_run_with_other_defaults(name, unusual):
    first = tiny(name, **unusual, output_dir="first")
    first.learn()
    second = type(first)("Match-v0", init_from="first")
    torch.testing.assert_close(weights(second), weights(first))
    assert {key: getattr(second.config, key) for key in unusual} == unusual


@pytest.mark.filterwarnings("ignore:.*start afresh")
@pytest.mark.parametrize("is_alone", [False, True])
def test_init_from_a_policy_file_takes_that_files_actor(is_alone):
    early = tiny("sac", steps=100, output_dir="run")
    early.learn()
    file = shutil.copy("run/policy.safetensors", "early.safetensors" if is_alone else "run/early.safetensors")
    late = tiny("sac", steps=200, output_dir="run")
    late.learn()
    new = spinup.SAC("Match-v0", init_from=file)
    torch.testing.assert_close(new.actor.state_dict(), early.actor.state_dict())
    assert np.array_equal(new._spinup.policy.normalizer.shift, early._spinup.policy.normalizer.shift)
    if not is_alone:
        torch.testing.assert_close(new.critics.state_dict(), late.critics.state_dict())


def test_init_from_another_method_keeps_this_ones_layer_norm():
    first = tiny("ddpg", output_dir="first")
    first.learn()
    with pytest.warns(spinup.SpinupWarning, match="no weights for critics, target_critics"):
        second = spinup.TD3("Match-v0", init_from="first")
    assert not second.config.layer_norm
    torch.testing.assert_close(second.actor.state_dict(), first.actor.state_dict())
