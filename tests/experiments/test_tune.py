"""`tune`, and presets in files."""

import json
import re
import shlex
from pathlib import Path

import psutil
import pytest
from helpers import are_gone, cli, slow, start, tiny, wait_until

import spinup
from spinup.algos import ALGORITHMS
from spinup.experiments.job import Job
from spinup.experiments.pruning import Pruner
from spinup.settings import validate
from spinup.tuning.spaces import Range, default_space, extremes, settings_from
from spinup.tuning.study import Study
from spinup.tuning.trials import Trials

pytest.importorskip("optuna")

METHOD = """
import torch
import spinup

class Fixed(spinup.OnPolicy):
    class Config(spinup.OnPolicy.Config):
        action: float = 0.9

    def build(self, spec):
        pass

    def act(self, obs, explore):
        return torch.full((len(obs), 2), self.config.action)

    def update(self, batch):
        return {"Loss": float("nan") if self.config.action < -0.5 else 0.0}
"""
STUDY = """
algorithm = "fixed.py:Fixed"
env = "toys:Match-v0"
trials = 3
finalists = 1
seeds = [0, 1]
settings = { steps = 100, steps_per_epoch = 20 }
space = { action = [0.0, -0.9] }
"""


def trials_on_disk():
    return [json.loads(file.read_text()) for file in sorted(Path("data/study/trials").glob("trial-????.json"))]


@slow
def test_a_killed_study_goes_on_survives_divergence_and_names_its_winner(capsys, monkeypatch):
    monkeypatch.setattr("spinup.experiments.executor.usable_cores", lambda: 2)
    Path("fixed.py").write_text(METHOD)
    Path("study.toml").write_text(STUDY)
    with start("tune", "study.toml", "--allow_code", "--workers", 1) as process:
        wait_until(lambda: len(trials_on_disk()) == 2)
        children = psutil.Process(process.pid).children()
        process.kill()
    wait_until(lambda: are_gone(children))
    before, first_log = trials_on_disk(), next(Path("data/study/trials").rglob("*_s1000/output.log")).stat()
    status, output = cli(capsys, "tune", "study.toml", "--allow_code", "--workers", 2)
    after = trials_on_disk()
    assert status == 0, output
    assert after[0] == before[0] and after[1]["params"] == before[1]["params"]
    assert next(Path("data/study/trials").rglob("*_s1000/output.log")).stat().st_mtime == first_log.st_mtime
    assert {(trial["params"]["action"], trial["state"]) for trial in after} == {("0.0", "finished"), ("-0.9", "failed")}
    assert "diverged" in output and re.search(r"Low +\| +High", output)
    assert {json.loads(file.read_text())["seed"] for file in Path("data/study/results").iterdir()} == {0, 1}
    command = shlex.split(re.search("python -m spinup.run (.*)", output)[1])
    assert cli(capsys, *command, "--output_dir", "again")[0] == 0
    assert (
        cli(capsys, *command[:3], "--steps", 2048, "--preset", "data/study/report/best.toml", "--output_dir", "kept")[0]
        == 0
    )
    assert [json.loads(Path(run, "config.json").read_text())["action"] for run in ("again", "kept")] == [0, 0]


def run_trials(count, score):
    trials = Trials(Path("study"), {"x": Range(low=0.0, high=1.0), "y": [[1], [2, 3]]}, {})
    for _ in range(count):
        trial = trials.propose()
        trial.state, trial.score = "finished", score(settings_from(trial.params))
        trial.curve = [(30, trial.score - 10), (60, trial.score)]
        trials.save(trial)
    return trials


def test_the_search_closes_in_and_finds_what_mattered():
    run_trials(15, lambda settings: -abs(settings["x"] - 0.3))
    trials = run_trials(15, lambda settings: -abs(settings["x"] - 0.3))
    assert [trial.number for trial in trials.all] == list(range(30))
    assert sum(abs(trial.params["x"] - 0.3) < 0.15 for trial in trials.all[15:]) > 7  # by chance, 4.5
    assert trials.importances()["x"] > 0.7


def test_the_bars_are_the_finished_trials_medians():
    scores = iter([1, 5, 2, 9, 4])
    assert run_trials(3, lambda settings: next(scores)).bars(90) == []
    assert run_trials(2, lambda settings: next(scores)).bars(90) == [(30, -6), (45, -6), (60, 4)]


@pytest.mark.parametrize(("bar", "last_step"), [(-100.0, 200), (0.0, 100)])
def test_a_trial_under_its_bar_is_stopped(bar, last_step):
    pruner = Pruner(Job("sac", "", {}, "run", steps=200, bars=[(70, bar)]))
    assert tiny("sac", output_dir="run").learn([pruner])["TotalEnvInteracts"].iloc[-1] == last_step
    assert pruner.has_pruned == (last_step < 200)


def test_a_continued_trial_is_judged_by_its_earlier_rows_too():
    Path("progress.txt").write_text("TotalEnvInteracts\tAverageTestEpRet\n50\t9\n75\t\n100\t1\n")
    pruner = Pruner(Job("sac", "", {}, ".", steps=200, bars=[(70, 5)]))
    pruner(None, {"TotalEnvInteracts": 100, "AverageTestEpRet": 1})
    assert not pruner.has_pruned


@pytest.mark.parametrize("cls", ALGORITHMS.values())
def test_each_default_space_is_valid_and_has_a_step_size(cls):
    space = default_space(cls)
    assert space.keys() & {"lr", "pi_lr", "delta"}
    for name, values in space.items():
        assert [getattr(validate(cls.Config, {name: value}), name) for value in extremes(values)] == extremes(values)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("trails = 3", "Did you mean trials?"),
        ("space = { gama = [0.9] }", "Did you mean --gamma?"),
        ("space = { gamma = { low = 0.9, high = 2 } }", "--gamma 2: should be less than or equal to 1"),
        ("space = { gamma = { low = 0, high = 1, log = true } }", "above 0 if log"),
        ("space = { gamma = 0.9 }", "a list of choices"),
        ("space = { seed = [1, 2] }", "cannot set seed"),
        ("space = { steps = [1000, 2000] }", "one budget"),
        ("space = { gamma = [0.9] }\nsettings = { gamma = 0.9 }", "both"),
        ('space = { wrappers = [["mine.py:A"]] }', "--allow_code"),
        ('value = "LossPi"', "not kept in results"),
        ("space = { lr_schedule = ['cosin'] }", "should be 'constant'"),
        ("space = { goal_offset = [true] }", "needs observations with achieved_goal"),
        ("seeds = [1000, 1]", "less than 1000"),
    ],
)
def test_a_mistake_gets_one_message_before_any_work(capsys, more, message):
    Path("study.toml").write_text(f'algorithm = "ppo"\nenv = "Pendulum-v1"\n{more}')
    status, output = cli(capsys, "tune", "study.toml")
    assert status == 2 and message in output
    assert not Path("data").exists()


def test_a_study_may_change_until_a_trial_has_a_score():
    Path("study.toml").write_text('algorithm = "ppo"\nenv = "Pendulum-v1"\nsettings = { preset = "base.toml" }')

    def opened(clip, path=Path("study.toml")):
        Path("base.toml").write_text(f"max_grad_norm = {clip}")
        study = Study(path, allow_code=False)
        return Trials(Path("home"), study.space, study.identity())

    opened(1).propose()
    trials = opened(2)
    trials.save(trials.propose().model_copy(update={"state": "finished", "score": 0}))
    assert [trial.state for trial in opened(2, Path("study.toml").resolve()).all] == ["finished"]
    with pytest.raises(spinup.UsageError, match="other settings"):
        opened(3)


def test_a_preset_file_lies_between_auto_and_the_flags():
    Path("mine.toml").write_text("lr = 0.01\npolyak = 0.5\n[her]\nk = 2", encoding="utf-16")
    config = tiny("sac", "Line-v0", preset="mine.toml", polyak=0.9).config
    assert (config.gamma, config.lr, config.her.k, config.polyak) == (0.98, 0.01, 2, 0.9)


def test_an_edited_preset_file_is_pointed_out_and_a_lost_one_is_not_needed(capsys):
    Path("mine.toml").write_text("lr = 0.01")
    tiny("sac", preset="mine.toml", steps=50, output_dir="run").learn()
    Path("mine.toml").write_text("lr = 0.02")
    with pytest.warns(spinup.SpinupWarning, match="began with 0.01"):
        tiny("sac", preset="mine.toml", output_dir="run")
    Path("mine.toml").unlink()
    assert cli(capsys, "resume", "run", "--steps", 100)[0] == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gama = 0.9", "Did you mean gamma"),
        ("overwrite = true", "cannot set overwrite"),
        ('replay = "mine.py:Evil"', "cannot name code"),
        ('extends = "mine.toml"', "extends itself"),
        ("num_envs = 0", "greater than or equal to 1"),
        ("nstep.n = 5", "the replay has no nstep"),
        ("hid = [8]\nhidden_sizes = [9]", "two names"),
        ("lr =", "not valid TOML"),
    ],
)
def test_a_bad_preset_file_is_refused(text, message):
    Path("mine.toml").write_text(text)
    with pytest.raises(spinup.UsageError, match=message):
        tiny("sac", preset="mine.toml")
