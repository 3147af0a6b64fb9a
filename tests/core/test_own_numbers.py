"""`--log_info`, the keys that callbacks add, and `--lr_schedule`."""

import math

import numpy as np
import pytest
import torch
import toys
from helpers import DoubleDQN, check_resumes_exactly, needs_compiler, read_log, stop_at, tiny

import spinup
from spinup.algos import ALGORITHMS


class Telling(toys.Match):
    def step(self, action):
        *outcome, _ = super().step(action)
        info = {"t": self.t, "pair": np.array([1, 2]), "LossQ": -1, "word": "a"}
        return *outcome, info | ({"end": 3} if self.t == 5 else {})


def test_info_columns_are_means_over_the_steps_that_have_them():
    history = tiny("sac", lambda: Telling(5), log_info="[t,end,pair,LossQ]", update_after=80).learn()
    assert history[["t", "end", "pair", "InfoLossQ"]].drop_duplicates().to_numpy().tolist() == [[3, 3, 1.5, -1]]


@pytest.mark.parametrize(("key", "message"), [("pairs", "Did you mean pair"), ("word", "no step has had a number")])
def test_a_key_without_numbers_is_pointed_out(key, message):
    with pytest.warns(spinup.SpinupWarning, match=message):
        tiny("ppo", Telling, log_info=[key]).learn()


def test_info_columns_and_a_schedule_resume_exactly(interrupt_at):
    check_resumes_exactly(interrupt_at, "sac", Telling, log_info=["t"], lr_schedule="cosine")


def test_the_numbers_that_a_callback_adds_are_kept():
    def add(algorithm, row):
        row.update(Twice=torch.tensor(2 * row["TotalEnvInteracts"]), Note="text", Epoch=-1)

    def add_more(algorithm, row):
        row["More"] = row["Twice"] + 1

    tiny("sac", steps=100, output_dir="run").learn([add, add_more])
    tiny("sac", output_dir="run").learn([add])
    log = read_log("run")
    assert log["Twice"].tolist() == [100, 200, 300, 400]
    assert log["More"].fillna(0).tolist() == [101, 201, 0, 0]
    assert log["Epoch"].tolist() == [0, 1, 2, 3] and "Note" not in log


SHARES = {
    "constant": [1] * 4,
    "linear": [0.75, 0.5, 0.25, 0],
    "cosine": [0.5 + math.sqrt(1 / 8), 0.5, 0.5 - math.sqrt(1 / 8), 0],
}


def rates(algorithm):
    return np.array([v.param_groups[0]["lr"] for v in vars(algorithm).values() if isinstance(v, torch.optim.Optimizer)])


@pytest.mark.parametrize(
    ("name", "schedule"),
    [*((name, "cosine") for name in [*ALGORITHMS, DoubleDQN]), ("ppo", "constant"), ("sac", "linear")],
)
def test_every_optimiser_follows_the_schedule(name, schedule):
    algorithm, seen = tiny(name, "Sign-v0" if name is DoubleDQN else None, lr_schedule=schedule), []
    first = rates(algorithm)
    algorithm.learn([lambda algorithm, row: seen.append(rates(algorithm) / first)])
    assert len(first) and np.allclose(np.transpose(seen), SHARES[schedule])


def test_linear_is_the_on_policy_methods_lr_decay():
    for folder, settings in {"decay": {}, "linear": {"lr_schedule": "linear", "lr_decay": False}}.items():
        tiny("ppo", output_dir=folder, **settings).learn()
    assert read_log("decay").equals(read_log("linear"))


def test_a_spent_schedule_is_not_extended():
    tiny("sac", lr_schedule="linear", steps=50, output_dir="run").learn()
    with pytest.raises(spinup.UsageError, match="decays to zero"):
        tiny("sac", output_dir="run")


@needs_compiler
def test_a_schedule_compiles_nothing_again():
    torch._dynamo.utils.counters.clear()
    tiny("dqn", lr_schedule="cosine", compile="on").learn()
    assert torch._dynamo.utils.counters["stats"]["unique_graphs"] == 1


def test_a_callback_cannot_fill_in_a_missing_score():
    history = tiny("sac", test_every=100).learn([lambda algorithm, row: row.setdefault("AverageTestEpRet", 0.0)])
    assert history["AverageTestEpRet"].isna().tolist() == [True, False, True, False]


@pytest.mark.parametrize("base", [spinup.SAC, spinup.PPO])
def test_a_class_keeps_its_own_meaning_for_a_name_that_the_loop_has_too(base, capsys):
    class Own(base):
        class Config(base.Config):
            lr_schedule: str = "step"
            reward_clip: float = 1e-3
            frame_stack: int = 3
            wrappers: int = 2
            preprocess: bool = True
            demos: int = 10
            track: bool = True
            log_info: bool = True

    tiny(base, output_dir="plain").learn()
    tiny(Own, wrappers=5, output_dir="own").learn([stop_at(100)])
    tiny(Own, output_dir="own", quiet=False).learn()
    assert read_log("own").equals(read_log("plain"))
    assert "has its own frame_stack" in capsys.readouterr().out
    assert spinup.load_policy("own", algorithm=Own).algorithm.config.wrappers == 5
