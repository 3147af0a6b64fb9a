"""Settings and edits that would otherwise pass without effect, and without a word."""

import shutil
from pathlib import Path

import pytest
from helpers import DQN, EXAMPLES, cli, tiny, tiny_flags
from torch import nn

import spinup


@pytest.mark.parametrize(("name", "setting"), [("crossq", {"polyak": 0.9}), ("tqc", {"twin": "mean"})])
def test_a_setting_that_a_method_disowns_draws_a_warning(name, setting):
    with pytest.warns(spinup.SpinupWarning, match=f"--{next(iter(setting))} does nothing"):
        tiny(name, **setting)


@pytest.mark.parametrize(("method", "env", "is_said"), [(DQN, "CartPole-v1", True), ("sac", "toys:Match-v0", False)])
def test_sizes_that_build_never_reads_are_pointed_out(capsys, method, env, is_said):
    output = cli(capsys, *tiny_flags(method, env, steps=50, quiet=False))[1]
    assert ("--hidden_sizes does nothing" in output) == is_said


def test_an_actor_that_cannot_take_the_saturation_penalty_is_pointed_out(capsys):
    class Own(spinup.DDPG):
        def networks(self, spec):
            return nn.Sequential(nn.Linear(2, 2), nn.Tanh()), self.make_critics(spec, 1)

    tiny(Own, steps=50, quiet=False).learn()
    assert "saturation_penalty does nothing" in capsys.readouterr().out
    with pytest.warns(spinup.SpinupWarning, match="no before_tanh"):
        tiny(Own, saturation_penalty=0.2)


@pytest.mark.filterwarnings("always::spinup.errors.SpinupWarning")
def test_a_changed_method_is_pointed_out_when_its_run_is_already_finished(capsys):
    file = Path(shutil.copy(EXAMPLES / "double_dqn.py", "edited.py"))
    words = tiny_flags("edited.py:DoubleDQN", "CartPole-v1", steps=50)
    cli(capsys, *words)
    assert "has changed" not in cli(capsys, *words)[1]
    file.write_text(file.read_text().replace("128", "64 + 64"))
    assert "has changed since the run" in cli(capsys, *words)[1]
