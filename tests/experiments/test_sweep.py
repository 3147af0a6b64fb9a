"""Suites: locally, in shards, and on a real Dask cluster on 127.0.0.1."""

import contextlib
import json
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import psutil
import pytest
from helpers import EXAMPLES, are_gone, cli, logged_rows, slow, start, tiny, wait_until
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import spinup
from spinup.analysis.curves import find_curves
from spinup.experiments import cluster
from spinup.experiments.cluster import _keep_files
from spinup.experiments.job import Job
from spinup.experiments.shelf import home_of
from spinup.experiments.suite import cells_of, read_suite
from spinup.runs.folder import RunFolder

SUITE = """
envs = ["toys:Gated-v0"]
seeds = [0, 1]

[[methods]]
algorithm = "vpg"

[[methods]]
algorithm = "dqn.py:DoubleDQN"
envs = ["CartPole-v1"]
settings = { start_steps = 100, update_after = 100, batch_size = 8 }

[settings]
steps = 300
steps_per_epoch = 100
hid = [8]
num_test_episodes = 1
"""
SWEEP = ["sweep", "suite.toml", "--allow_code"]


def write_suite(text=SUITE):
    Path("suite.toml").write_text(text)
    shutil.copy(EXAMPLES / "double_dqn.py", "dqn.py")


def results(home="."):
    found = {file.name: json.loads(file.read_text()) for file in Path(home, "data/suite/results").glob("*.result.json")}
    return {name: (result["settings"], result["curve"] | {"Time": None}) for name, result in found.items()}


def result_times():
    return {file: file.stat().st_mtime_ns for file in Path("data/suite/results").glob("*.json")}


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    home = tmp_path_factory.mktemp("unbroken")
    with contextlib.chdir(home), pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path(__file__).parents[1]))
        write_suite()
        process = start(*SWEEP)
        output = process.communicate()[0]
    assert process.returncode == 0, output
    return home


@slow
def test_results_are_reported_on_a_machine_without_the_suites_gpu(unbroken, capsys):
    write_suite(SUITE + 'device = "cuda:99"')
    shutil.copytree(unbroken / "data/suite/results", "data/suite/results")
    status, output = cli(capsys, *SWEEP, "--report_only")
    assert status == 0 and "CartPole-v1" in output and "CUDA" not in output


@slow
def test_a_missing_gpu_fails_the_run_with_the_cause(capsys):
    write_suite('envs = ["CartPole-v1"]\nseeds = [0]\nmethods = ["vpg"]\nsettings = { device = "cuda:99" }')
    status, output = cli(capsys, *SWEEP)
    assert status != 0 and "CUDA devices here" in output


@slow
def test_a_sweep_writes_results_and_figures_and_drops_replay(unbroken, capsys):
    assert len(results(unbroken)) == 4
    assert {"overview.png", "cartpole-v1.png", "report.html", "report.md", "report.csv"} <= {
        f.name for f in (unbroken / "data/suite/report").iterdir()
    }
    assert not list(unbroken.rglob("replay-*.safetensors"))
    run = unbroken / "data/suite/doubledqn_cartpole-v1/doubledqn_cartpole-v1_s0"
    assert (
        "replay was dropped" in cli(capsys, "resume", run, "--algo", f"{unbroken}/dqn.py:DoubleDQN", "--steps", 2000)[1]
    )
    assert "from 4 runs" in cli(capsys, "plot", f"{unbroken}/data/", "--out", "all.png")[1]


@slow
def test_results_count_while_their_settings_and_code_match(unbroken, capsys):
    write_suite()
    shutil.copytree(unbroken / "data/suite/results", "data/suite/results")
    status, output = cli(capsys, *SWEEP)
    assert status == 0
    assert "4 finished, 0 to do" in output
    assert Path("data/suite/report/report.csv").read_text() == (unbroken / "data/suite/report/report.csv").read_text()

    Path("dqn.py").write_text(Path("dqn.py").read_text() + "# changed\n")
    assert cli(capsys, *SWEEP, "--dry-run")[1].count("changed  DoubleDQN") == 2
    write_suite(SUITE + "gamma = 0.99\nsave_freq = 2")
    assert "4 finished" in cli(capsys, *SWEEP, "--dry-run")[1]
    write_suite(SUITE + "gamma = 0.9")
    assert "0 finished" in cli(capsys, *SWEEP, "--dry-run")[1]


@pytest.mark.parametrize(("setting", "is_kept"), [("", True), ("gamma = 0.9", False)])
@slow
def test_a_setting_newer_than_a_run_changes_it_only_off_its_default(unbroken, capsys, setting, is_kept):
    write_suite(SUITE + setting)
    shutil.copytree(unbroken / "data", "data")
    for file in [*Path("data").rglob("*.result.json"), *Path("data").rglob("job.json")]:
        content = json.loads(file.read_text())
        del content["settings"]["gamma"]
        file.write_text(json.dumps(content))
    assert f"{4 * is_kept} finished" in cli(capsys, *SWEEP, "--dry-run")[1]

    shutil.rmtree("data/suite/results")
    log = next(Path("data/suite").glob("vpg*/*_s0/progress.txt"))
    before = log.read_text()
    assert cli(capsys, *SWEEP, "--shard", "0/4")[0] == 0
    assert (log.read_text() == before) == is_kept


@slow
def test_a_killed_sweep_finishes_the_same_and_repeats_nothing(unbroken, capsys, gate):
    write_suite()
    process = start(*SWEEP, "--workers", 2)
    gate.wait()
    wait_until(results)
    children = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    process.communicate()
    before = result_times()
    assert children
    assert 0 < len(before) < 4
    wait_until(lambda: are_gone(children))
    gate.open()
    assert cli(capsys, *SWEEP)[0] == 0
    assert results() == results(unbroken)
    assert before.items() <= result_times().items()


@slow
def test_a_shard_checkpoints_on_sigterm_and_writes_no_report(unbroken, capsys, gate):
    write_suite()
    process = start(*SWEEP, "--shard", "0/4")
    gate.wait()
    process.terminate()
    assert "1 not finished" in process.communicate()[0]
    assert process.returncode == 75
    gate.open()
    assert cli(capsys, *SWEEP, "--shard", "1/4", "--max_time", 0.01)[0] == 75
    assert cli(capsys, *SWEEP, "--shard", "4/4")[0] == 0
    assert "Continuing from step" in next(Path("data/suite").glob("vpg*/*_s0/output.log")).read_text()
    assert len(results()) == 1
    assert results().items() <= results(unbroken).items()
    assert not Path("data/suite/report").exists()


@slow
def test_a_failed_run_does_not_stop_the_others(capsys):
    write_suite(
        'methods = ["vpg", {algorithm = "sac", envs = ["CartPole-v1"]}]\nenvs = ["toys:Faulty-v0", "toys:Match-v0"]\n'
        "settings = {steps = 200, steps_per_epoch = 50}"
    )
    status, output = cli(capsys, *SWEEP)
    assert status == 1
    assert len(results()) == 1
    assert all(text in output for text in ("2 failed:", "the cable is loose", "cannot handle discrete"))
    assert Path("data/suite/report/report.html").read_text().count("1 failed") == 2


@slow
def test_a_killed_dask_worker_costs_nothing_but_time(unbroken, capsys, gate):
    pytest.importorskip("distributed")
    write_suite()
    with contextlib.ExitStack() as stack:

        def dask(folder, *words):
            Path(folder).mkdir()
            command = [sys.executable, "-m", "dask", *words, "--host", "127.0.0.1", "--no-dashboard"]
            process = subprocess.Popen(
                [*command, "--dashboard-address", "127.0.0.1:0"], cwd=folder, stderr=subprocess.DEVNULL
            )
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        dask("scheduler", "scheduler", "--port", "0", "--scheduler-file", "about.json")
        wait_until(
            lambda: Path("scheduler/about.json").exists() and Path("scheduler/about.json").read_text().endswith("}")
        )
        address = json.loads(Path("scheduler/about.json").read_text())["address"]
        workers = {name: dask(name, "worker", address, "--nthreads", "1", "--no-nanny") for name in ("one", "two")}
        sweep = start(*SWEEP, "--scheduler", address)
        stack.callback(sweep.kill)

        def busy_worker():
            return next(
                (name for name in workers if any(map(logged_rows, Path(name).glob("data/suite/vpg*/*_s?")))), None
            )

        gate.wait()
        wait_until(lambda: results() and busy_worker())
        victim = workers[busy_worker()]
        children = psutil.Process(victim.pid).children(recursive=True)
        victim.kill()
        sweep.kill()
        sweep.communicate()
        before = result_times()
        assert 0 < len(before) < 4
        wait_until(lambda: are_gone(children))
        gate.open()
        assert cli(capsys, *SWEEP, "--scheduler", address)[0] == 0
    assert results() == results(unbroken)
    assert before.items() <= result_times().items()
    assert spinup.load_policy(next(Path("data/suite").glob("vpg*/*_s1")))([0, 0]).shape == (2,)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SUITE, "names code to run: toys:Gated-v0. If you trust it, add --allow_code"),
        ('methods = ["sac"]\nenv = ["Pendulum-v1"]', "no key env. Did you mean envs?"),
        ('methods = ["sac"]', "has no environments"),
        ("methods = [\u201csac\u201d]", "curly quotes"),
        ("methods = " + "[" * 5000, "not valid TOML"),
        ("#" * 2**21, "over the limit"),
        ("[settings]\n" + "a." * 10_000 + "a = 1", "limit of 10 levels"),
        ('methods = ["sac"]\nreport.value = "AverageTestEpRett"', "Did you mean AverageTestEpRet?"),
        *[
            (f'envs = ["Pendulum-v1"]\n{text}', message)
            for text, message in [
                ('methods = ["sacc"]', "Did you mean sac?"),
                ('methods = ["sac", "sac"]', "twice"),
                ('methods = ["sac"]\nseeds = [1, 1]', "listed twice"),
                ('methods = ["sac"]\nsettings.gama = 1', "Did you mean --gamma?"),
                ('methods = ["sac"]\nsettings.data_dir = "/"', "cannot set data_dir"),
                ('methods = ["sac"]\ngrid.lr = 1', "should be a list"),
                (f'methods = ["sac"]\nseeds = {list(range(200))}\ngrid.steps = {list(range(60))}', "limit is 10,000"),
                ('methods = ["sac"]\nenv_settings.Ant-v4.steps = 5', "which no method runs on"),
            ]
        ],
    ],
    ids=lambda value: value[:30],
)
def test_a_wrong_suite_is_refused_before_any_work(capsys, text, message):
    Path("suite.toml").write_text(text)
    status, output = cli(capsys, "sweep", "suite.toml")
    assert status == 2, output
    assert message in output
    assert not Path("data").exists()


def test_a_clusters_files_replace_an_older_attempt_but_not_themselves():
    tiny("vpg", output_dir="run").learn()
    folder = RunFolder("run")
    _keep_files(folder, {"progress.txt": folder.progress.read_bytes()})
    assert list(folder.checkpoints.iterdir())
    _keep_files(folder, {"progress.txt": b"theirs", "../outside": b""})
    assert folder.progress.read_text() == "theirs"
    assert not folder.checkpoints.exists()
    assert list(Path("run/.replaced/1/checkpoint").iterdir())
    assert not Path("outside").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_suite_saved_on_windows_with_an_odd_label(capsys, encoding):
    text = 'envs = ["Pendulum-v1"]\r\nmethods = [{algorithm = "sac", label = "../é", grid = {lr = [1e-3, 1e-4]}}]\r\n'
    Path("suite.toml").write_bytes(text.encode(encoding))
    first, second, _ = cli(capsys, "sweep", "suite.toml", "--dry_run")[1].splitlines()
    assert "../é lr=0.0001 on Pendulum-v1" in second
    assert ".." not in first.partition(": ")[2]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.integers(0, len(SUITE)),
    st.integers(0, 20),
    st.sampled_from(["", "[", "{}", "=", "1", '"', "\n", "[[grid]]", "grid.a=[1,{}]\n", "nan"]) | st.text(max_size=3),
)
def test_any_suite_is_read_or_refused(place, length, junk):
    Path("suite.toml").write_text(SUITE[:place] + junk + SUITE[place + length :])
    with contextlib.suppress(spinup.UsageError):
        assert cells_of(read_suite(Path("suite.toml")), Path("suite.toml"), allow_code=True)


@pytest.mark.parametrize(
    "suite", sorted((EXAMPLES.parent / "benchmarks/suites").glob("*.toml")), ids=lambda path: path.stem
)
@slow
def test_the_shipped_suites_are_valid(capsys, suite):
    for word, module in {"MinAtar": "minatar", "LunarLander": "Box2D"}.items():  # of the bench extra
        if word in suite.read_text():
            pytest.importorskip(module)
    status, output = cli(capsys, "sweep", suite, "--dry_run", "--allow_code")
    assert status == 0, output
    assert "warning" not in output


SMALL = 'envs = ["CartPole-v1"]\nmethods = ["VPG"]\n[settings]\nsteps_per_epoch = 50\nhid = [8]\nlr_decay = false\n'
RUN = Path("data/suite/vpg_cartpole-v1/vpg_cartpole-v1_s0")


@slow
def test_a_larger_budget_extends_a_run_and_another_setting_sets_it_aside(capsys):
    for steps in 100, 200:
        write_suite(f"{SMALL}steps = {steps}")
        assert cli(capsys, "sweep", "suite.toml", "--keep_replay", "--shard", "0/1")[0] == 0
    assert "Continuing from step 100" in (RUN / "output.log").read_text()

    write_suite(f"{SMALL}steps = 50\ngamma = 0.5")
    assert cli(capsys, "sweep", "suite.toml", "--shard", "0/1")[0] == 0
    assert logged_rows(RUN / ".replaced/1") == 4
    assert [curve.x.tolist() for curve in find_curves(["data/"], "steps", "Performance")] == [[50]]


@pytest.mark.parametrize("names", [("\u57fa\u7ebf.toml", "\u6d88\u878d.toml"), ("a/suite.toml", "b/suite.toml")])
def test_two_suites_never_share_a_folder(names):
    first, second = suites = [Path(name) for name in names]
    for suite in suites:
        suite.parent.mkdir(exist_ok=True)
        suite.touch()
    homes = [home_of(suite, Path("data"), claim=True) for suite in suites]
    assert homes[0] != homes[1]
    first.unlink()
    assert home_of(second, Path("data"), claim=False) == homes[1]


def test_a_suite_that_was_moved_keeps_its_folder():
    write_suite()
    home = home_of(Path("suite.toml"), Path("data"), claim=True)
    Path("elsewhere").mkdir()
    assert home_of(Path("suite.toml").rename("elsewhere/suite.toml"), Path("data"), claim=False) == home


@slow
@pytest.mark.parametrize("change", ["settings", "a longer log"])
def test_a_run_folder_wins_over_a_result_that_no_longer_agrees(unbroken, change):
    shutil.copytree(unbroken / "data", "data")
    run = next(Path("data/suite").glob("vpg*/*_s0"))
    (run / "progress.txt").write_text(
        "TotalEnvInteracts\tAverageTestEpRet\n" + ("9\t77\n" if change == "settings" else "999\t77\n")
    )
    if change == "settings":
        (run / "job.json").write_text("{}")
    with pytest.warns(spinup.SpinupWarning, match="out of date"):
        curves = [curve for curve in find_curves(["data/"], "steps", "Performance") if curve.method == "VPG"]
    assert [curve.y[-1] == 77 for curve in sorted(curves, key=lambda curve: curve.seed)] == [True, False]


def test_a_figure_of_results_that_no_longer_count_is_removed(capsys):
    write_suite(SMALL)
    picture = Path("data/suite/report/overview.png")
    picture.parent.mkdir(parents=True)
    picture.touch()
    cli(capsys, "sweep", "suite.toml", "--report_only")
    assert not picture.exists()


def test_a_sweep_stops_waiting_once_a_clusters_workers_are_gone(monkeypatch):
    distributed, workers = pytest.importorskip("distributed"), [{}, {"one": 1}, {"one": 1}]
    client = mock.MagicMock(nthreads=lambda: workers.pop() if workers else {})
    client.submit.return_value.done.return_value = False
    monkeypatch.setattr(distributed, "Client", lambda *args, **options: client)
    monkeypatch.setattr(cluster, "SECONDS_WITHOUT_WORKERS", 0.1)
    with pytest.warns(spinup.SpinupWarning, match="workers have gone"):
        assert not list(cluster.run_on_cluster([Job("sac", "Pendulum-v1", {}, "run", 1)], "stand-in", lambda: False))
