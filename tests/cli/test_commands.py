"""The training commands, as a user types them."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import DQN, EXAMPLES, assert_same_runs, cli, read_log, slow, start, tiny, tiny_flags
from hypothesis import given
from hypothesis import strategies as st

import spinup
from spinup.algos import ALGORITHMS
from spinup.buffers.plan import split_word
from spinup.cli.flags import parse_flags, parse_value
from spinup.cli.main import COMMANDS
from spinup.config.methods import METHODS


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1e6", 1e6), ("1_000_000", 10**6), ("-1e3", -1000.0), ("[64,64]", [64, 64]), ("(64,64)", (64, 64)),
        ("64,64", (64, 64)), ("true", True), ("False", False), ("none", None), ("relu", "relu"),
        ("torch.nn.ELU", "torch.nn.ELU"), ("HalfCheetah-v4", "HalfCheetah-v4"), ("her+ker", "her+ker"),
        ("dict(a=1,b=torch.nn.ELU)", {"a": 1, "b": "torch.nn.ELU"}), ("{'a':[true]}", {"a": [True]}),
        ("__import__('os').getcwd()", "__import__('os').getcwd()"), ("9**9**9", "9**9**9"),
    ],
)  # fmt: skip
def test_values_are_literals(text, value):
    assert repr(parse_value(text)) == repr(value)


JUNK = st.text("-=:[](){},.'\"+_ \\\n\x00e19aAé", max_size=14) | st.text(max_size=8)


@given(st.lists(JUNK | JUNK.map("--".__add__) | st.sampled_from(["--lr", "--a:b", "dict(a=1)", "[" * 300]), max_size=5))
def test_any_flags_parse_or_are_refused(words):
    try:
        axes = parse_flags(words)
    except spinup.UsageError:
        return
    assert len(axes) == sum(word.startswith("--") for word in words)
    json.dumps([axis.values for axis in axes])


@given(
    st.recursive(
        st.integers() | st.booleans() | st.floats(allow_nan=False, allow_infinity=False), st.lists, max_leaves=6
    )
)
def test_literals_read_back(value):
    assert parse_value(repr(value)) == value


@given(st.lists(st.sampled_from(["her", "iter", "uniform", " per", "a.py:B", "HER"]) | JUNK, max_size=4).map("+".join))
def test_any_replay_word_parses_or_is_refused(word):
    try:
        parts = split_word(word)
    except spinup.UsageError:
        return
    assert split_word("+".join(parts) or "uniform") == parts


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("sacc --env Pendulum-v1", "Did you mean sac?"),
        ("ppo_tf1 --env Pendulum-v1", "no TensorFlow version"),
        ("sac", "Name an environment"),
        ("sac Pendulum-v1", "Expected a flag"),
        ("sac --env Pendulm-v1", "Did you mean Pendulum-v1?"),
        ("sac --env HalfCheetah-v3", "HalfCheetah-v4"),
        ("sac --env FetchPush-v1", "FetchPush-v4"),
        ("sac --env FetchPush-v2", "Did you mean FetchPush-v4?"),
        ("sac --env RoboschoolHalfCheetah-v1", "HalfCheetah-v4"),
        ("ppo --env LunarLander-v2", "Did you mean LunarLander-v3?"),
        ("sac --env Pusher-v4", "Use Pusher-v5"),
        ("sac --env Pusher-v9", "Did you mean Pusher-v5?"),
        ("sac --env CartPole-v1", "Use one of vpg, trpo, ppo"),
        ("sac --env Boat-v0", "write module:Id-v0"),
        ("sac --env envs/boat.py:Boat-v0", "There is no file envs/boat.py"),
        ("sac --env nowhere:Thing-v0", "Cannot import nowhere"),
        ("missing.py:Thing --env Pendulum-v1", "There is no file missing.py"),
        (f"{DQN}x --env Pendulum-v1", "Did you mean DoubleDQN?"),
        *[
            (f"sac --env Pendulum-v1 {flags}", message)
            for flags, message in [
                ("--gama 0.9", "Did you mean --gamma?"),
                ("--batch 9", "no setting --batch"),
                ("--gamma 2", "--gamma 2: should be less than or equal to 1"),
                ("--gamma nan", "finite"),
                ("--steps", "needs a value"),
                ("--steps 10.5", "integer"),
                ("--steps 100 --epochs 3", "give one"),
                ("--lr 1 --lr 2", "given twice"),
                ("--lr 1e-3 -1", "--lr -1"),
                ("--hid 64 64", "--hid [64,64]"),
                ("--hid [8] --hidden_sizes [8]", "given twice"),
                ("--act rleu", "Did you mean relu?"),
                ("--preset fats", "Did you mean fast?"),
                ("--replay hre", "Did you mean her?"),
                ("--her:k 8", "Add her to --replay"),
                ("--replay nstep --nstep:m 2", "no setting --nstep:m"),
                ("--env_kwargs:mass 2", "Check --env_kwargs"),
                ("--exp_name ../up", "without slashes"),
                ("--exp_name ..", "without slashes"),
                ("--replay_size 2e9 --env_kwargs:g 9 --hid [65536,65536,65536]", "GB"),
                ("--data_dir ~nobody-of-that-name", "write ~/nobody"),
                ("--seed 0x" + "f" * 5000, "a huge int"),
                ("--env_kwargs:a " + "[" * 99 + "]" * 99, "limit of 20 levels"),
                ("--env_kwargs " + "dict(a=" * 99 + "1" + ")" * 99, "limit of 20 levels"),
                ("--real_robot --num_envs 2", "Drop --num_envs"),
                ("--cpu 2", "is for vpg, trpo and ppo"),
                ("--device tpu", "cpu, cuda or cuda:N"),
                ("--device cuda:99", "CUDA devices"),
                ("--init_from nowhere", "not a run folder"),
                ("--num_test_episodes 0 --stop_at_return 1", "raise --num_test_episodes"),
                (
                    " ".join(
                        f"--{flag} {' '.join(map(str, range(1, 31)))}" for flag in ("seed", "steps", "batch_size")
                    ),
                    "limit is 10,000",
                ),
            ]
        ],
        ("sac --env Pendulum-v1 --learning_rate 1", "Here it is --lr."),
        ("td3 --env Pendulum-v1 --learning_rate 1", "Here it is --pi_lr and --q_lr."),
        ("ppo --env Pendulum-v1 --lr 1", "Here it is --pi_lr and --vf_lr."),
        ("sac --env Pendulum-v1 --total_timesteps 9", "Here it is --steps."),
        ("sac --env Pendulum-v1 --buffer_size 9", "Here it is --replay_size."),
        ("sac --env Pendulum-v1 --tau 0.1", "--polyak, which is 1 - tau"),
        ("ppo --env Pendulum-v1 --replay her", "no setting --replay"),
        ("ppo --env Pendulum-v1 --preset her-paper", "no settings for PPO"),
        ("test_policy nowhere", "not a run folder"),
        ("test_policy nowhere --episode 2", "Did you mean --episodes?"),
        ("resume", "Name the run's folder"),
    ],
)
def test_a_mistake_gets_one_message_before_any_work(capsys, line, message):
    status, output = cli(capsys, *line.split())
    assert status == 2, output
    assert output.count("\n") == 1
    assert message in output
    assert not Path("data").exists()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"steps": 15, "start_steps": 0}, "end before the first update"),
        ({"start_steps": 500}, "All 200 steps take random actions"),
        ({"replay": "ere", "update_every": 1}, "ere with one update"),
        ({"stop_window": 5}, "--stop_window does nothing"),
        ({"test_every": 5}, "lower --steps_per_epoch"),
        ({"obs_clip": 5, "normalize_obs": False}, "without --normalize_obs"),
    ],
)
def test_a_setting_that_would_do_nothing_is_warned_about(settings, message):
    with pytest.warns(spinup.SpinupWarning, match=message):
        tiny("sac", **settings)


def test_every_numeric_setting_has_a_range():
    from spinup.buffers.plan import WRAPPERS
    from spinup.settings import accepts, validate

    for cls in (*ALGORITHMS.values(), *WRAPPERS.values()):
        for name, field in cls.Config.model_fields.items():
            if (accepts(field.annotation, int) or accepts(field.annotation, float)) and name != "stop_at_return":
                for value in -(10**20), 10**20, float("nan"), True:
                    with pytest.raises(spinup.UsageError):
                        validate(cls.Config, {name: value})


def test_help(capsys):
    assert {name: cls.action_kinds for name, cls in ALGORITHMS.items()} == METHODS
    for command in (*METHODS, *COMMANDS):
        assert command in cli(capsys)[1]
        try:
            status, output = cli(capsys, command, "--help")
        except SystemExit as stop:
            status, output = stop.code, capsys.readouterr().out
        assert status == 0
        assert output.startswith(f"usage: python -m spinup.run {command}")
    assert all(
        text in cli(capsys, "sac_pytorch", "help")[1] for text in ("1812.05905", "--initial_alpha", "--her:k", "--hid")
    )
    assert "chance of a random action (0.05)" in cli(capsys, DQN, "-h")[1]


@slow
def test_help_and_plot_do_not_load_the_heavy_libraries():
    code = (
        "import sys, spinup.cli.main, spinup.cli.plot, spinup.cli.report; print({'torch', 'mujoco'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_train_replay_and_report_finished(capsys):
    words = [*tiny_flags("sop_ere", quiet=False), "--replay", "nstep", "--nstep:n=2", "--act", "torch.nn.ELU"]
    words += ["--exp-name", "1e3", "--env_kwargs:length", "4", "--seed", "3"]
    status, output = cli(capsys, *words)
    assert status == 0
    assert output.count("steps/s") == 4
    assert "\x1b" not in output
    assert "Replay: nstep (no ERE" in output
    config = json.loads(Path("data/1e3/1e3_s3/config.json").read_text())
    assert config["activation"] == "elu"
    assert config["nstep"] == {"n": 2}
    assert config["format_version"] == 2
    assert config["exp_name"] == "1e3"
    assert config["versions"]["torch"]
    assert "already finished" in cli(capsys, *words)[1]

    status, output = cli(capsys, "test_policy", "data/1e3")
    assert status == 2
    assert "Name it again: --env toys:Match-v0" in output
    status, output = cli(capsys, "test_policy", "data/1e3", "--env", "toys:Match-v0", "-n", 2, "-nr", "-d", "--best")
    assert status == 0
    assert output.count("EpLen 4") == 2


def test_a_users_class_and_wrapper_must_be_named_again(capsys):
    wrapper = f"{EXAMPLES}/noisy_replay.py:Noisy"
    words = [*tiny_flags(DQN, "CartPole-v1"), "--replay", wrapper, "--noisy:std", 0.1, "--epsilon", 0.2]
    assert cli(capsys, *words, "--output_dir", "whole")[0] == 0
    assert cli(capsys, *words, "--output_dir", "run", "--max_time", 1e-9)[0] == 75
    assert "--algo FILE.py:DoubleDQN" in cli(capsys, "resume", "run")[1]
    assert "--algo FILE.py:DoubleDQN" in cli(capsys, "test_policy", "run")[1]
    assert "Name it again: --replay" in cli(capsys, "resume", "run", "--algo", DQN)[1]
    assert cli(capsys, "resume", "run", "--algo", DQN, "--replay", wrapper)[0] == 0
    assert_same_runs("whole", "run")
    assert cli(capsys, "test_policy", "run", "--algo", DQN, "-n", 1, "-l", 3)[1].count("EpLen 3") == 1


def test_resume_needs_only_the_folder(capsys):
    cli(capsys, *tiny_flags("td3", "Pendulum-v1", steps=100), "--env_kwargs:g", 3, "--output_dir", "run")
    cli(capsys, *tiny_flags("td3", "Pendulum-v1"), "--env_kwargs:g", 3, "--output_dir", "whole")
    assert cli(capsys, "resume", "run", "--steps", 200)[0] == 0
    assert_same_runs("whole", "run")


@slow
def test_a_grid_has_spinning_ups_names(capsys, monkeypatch):
    monkeypatch.setattr("spinup.experiments.executor.usable_cores", lambda: 2)
    words = ["vpg", "--env", "CartPole-v1", "--epochs", 1, "--steps_per_epoch", 50, "--workers", 2]
    assert cli(capsys, *words, "--exp_name", "try", "--hid[h]", "[8,8]", "--act", "torch.nn.ReLU", "tanh")[0] == 0
    assert sorted(path.name for path in Path("data").iterdir()) == ["try_ac-actrelu", "try_ac-acttanh"]
    assert len(read_log("data/try_ac-actrelu/try_ac-actrelu_s0")) == 1


def test_a_grids_run_is_the_run_that_its_flags_would_make_alone(capsys, monkeypatch):
    jobs = []
    monkeypatch.setattr("spinup.cli.grid.execute", lambda given, *args, **options: jobs.extend(given) or [])
    cli(capsys, "sac", "--env", "Pendulum-v1", "--lr", "1e-3", "3e-4", "--seed", 0, 1, "--hid[h]", "[8]", "[9,9]")
    assert Path(jobs[-1].folder).name == "sac_pendulum-v1_lr0-0003_h9-9_s1"
    cli(capsys, "sac", "--env", "Pendulum-v1", "--lr", "1e-3", "3e-4")
    assert Path(jobs[-1].folder) == spinup.SAC("Pendulum-v1", lr=3e-4)._spinup.plan.folder.path


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        ([], "same command again"),
        (["--overwrite"], "--seed=1 --overwrite=True --exp_name=sac_pendulum-v1 --output_dir="),
    ],
)
def test_a_stopped_grid_says_how_to_go_on(capsys, monkeypatch, flags, advice):
    monkeypatch.setattr("spinup.cli.grid.execute", lambda *args, **options: [])
    status, output = cli(capsys, "sac", "--env", "Pendulum-v1", "--seed", 0, 1, *flags)
    assert status == 75
    assert advice in output


@slow
def test_ctrl_c_in_a_real_process_saves_and_says_how_to_go_on(capsys, gate):
    words = tiny_flags("sac", "toys:Gated-v0", steps=200, quiet=False)
    process = start(*words, "--output_dir", "run")
    gate.wait()
    process.send_signal(signal.SIGINT)
    assert "Run the same command again" in process.communicate()[0]
    assert process.returncode == 75
    gate.open()
    for folder in "run", "whole":
        assert cli(capsys, *words, "--output_dir", folder)[0] == 0
    assert_same_runs("whole", "run")


def test_without_a_compiler_it_runs_eagerly_and_says_so(capsys, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    status, output = cli(capsys, *tiny_flags("sac", quiet=False, compile="on"))
    assert status == 0
    assert output.count("Running eagerly") == 1


@slow
def test_a_method_that_does_not_compile_runs_eagerly():
    from helpers import DoubleDQN, assert_same_weights

    class Marked(DoubleDQN):
        update = spinup.compiled(DoubleDQN.update)

    eager, marked = (tiny(Marked, "Sign-v0", compile=mode, output_dir=mode) for mode in ("off", "on"))
    eager.learn()
    with pytest.warns(spinup.SpinupWarning, match="runs eagerly"):
        marked.learn()
    assert_same_weights(eager, marked)


@slow
def test_dependencies_start_quietly():
    output = start(
        "ppo", "--env", "FetchReach-v4", "--steps_per_epoch", 8, "--epochs", 1, "--num_test_episodes", 0, "--quiet"
    ).communicate()[0]
    assert output == ""
