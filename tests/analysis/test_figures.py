"""Reading logs, statistics, plots and reports."""

import csv
import html
import json
import math
import warnings
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers import cli
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import spinup
from spinup.analysis import plots, statistics
from spinup.analysis.curves import find_curves
from spinup.analysis.notes import unlike_run_notes

pytestmark = pytest.mark.filterwarnings("always::spinup.errors.SpinupWarning")

CLEAN = "Epoch\tAverageEpRet\tTotalEnvInteracts\tTime\n0\t-1.5\t2500\t0.25\n1\t1234.125\t5000\t0.5\n"


def write_run(name, seed, xs, ys, env="Hopper-v4", column="AverageTestEpRet"):
    folder = Path(f"logs/{len(list(Path().glob('logs/*')))}/run_s{seed}")
    folder.mkdir(parents=True)
    (folder / "config.json").write_text(json.dumps({"exp_name": name, "env": env}))
    (folder / "progress.txt").write_text(
        f"TotalEnvInteracts\t{column}\n" + "".join(f"{x}\t{y}\n" for x, y in zip(xs, ys, strict=True))
    )
    return folder


def test_runs_that_share_a_name_but_not_their_learning_settings_are_pointed_out():
    for seed, batch_size in enumerate([256, 128, 128]):
        config = {"format_version": 1, "exp_name": "sac", "env": "Hopper-v4", "seed": seed, "gamma": 0.99}
        config |= {"batch_size": batch_size, "threads": seed + 1, "versions": {"torch": str(seed)}}
        (write_run("sac", seed, [1, 2], [3, 4]) / "config.json").write_text(json.dumps(config))
    curves = find_curves(["logs/"], "steps", "Performance")
    assert unlike_run_notes(curves) == ["sac on Hopper-v4: its runs differ in batch_size."]
    assert unlike_run_notes(curves[1:]) == []


@pytest.mark.parametrize(
    ("name", "newer", "differs"),
    [("her", {"k": 4, "desired_share": 0}, False), ("her", {"k": 8}, True), ("env_kwargs", {"k": 4, "g": 2}, True)],
)
def test_a_wrappers_setting_that_an_older_run_lacks_is_no_difference(name, newer, differs):
    for seed, values in enumerate([{"k": 4}, newer]):
        config = {"format_version": 1, "exp_name": "sac", "env": "Hopper-v4", "seed": seed, name: values}
        (write_run("sac", seed, [1, 2], [3, 4]) / "config.json").write_text(json.dumps(config))
    notes = unlike_run_notes(find_curves(["logs/"], "steps", "Performance"))
    assert notes == [f"sac on Hopper-v4: its runs differ in {name}."] * differs


def read(content):
    Path("progress.txt").write_bytes(content if isinstance(content, bytes) else content.encode())
    (curve,) = find_curves(["progress.txt"], "steps", "Performance")
    return curve.x.tolist(), curve.y.tolist()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r").encode("utf-16"),
        CLEAN.encode("utf-16-le"),
        CLEAN.encode("utf-16-be"),
        CLEAN.replace("\t", ","),
        CLEAN.replace("\t", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace("\t", ";"),
        "Résultats\t\t\t\n\n".encode("cp1252") + CLEAN.encode() + b"\t\t\t\n",
        CLEAN.replace("1234", "1,234").replace("2500", "2,500").replace("-", "\N{MINUS SIGN}"),
        CLEAN.replace(".", ",").replace("1234", "1.234").replace("2500", "2.500"),
        CLEAN.replace("\t", ",").replace("1234.125", '"1,234.125"').replace("5000", "5.00E+03"),
        CLEAN.replace("AverageEpRet", " averageepret "),
        CLEAN + "Total\t1232.625\t7500\t0.75\n",
        CLEAN + "2\t77\t75",
        CLEAN + "2\t#N/A\t7500\t1\n",
        CLEAN.replace("-1.5", "99") + CLEAN,
    ],
)
def test_a_log_reads_the_same_however_it_was_saved(content):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        assert read(content) == ([2500, 5000], [-1.5, 1234.125])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("-1.5", "oops"), "line 2, column AverageEpRet: 'oops' is not a number"),
        ("AverageEpRet\tTotalEnvInteracts\n1\t2,500\n", "decimal comma or a thousands mark"),
        (CLEAN.replace("0.25", "0.25\t9"), "line 2: it has 5 cells under 4"),
        (CLEAN.replace("AverageEpRet", "Score"), "It has: Epoch, Score, TotalEnvInteracts, Time"),
        (CLEAN.replace("Time", "AverageEpRet"), "two columns named"),
        (b"PK\x03\x04", "workbook"),
    ],
)
def test_a_log_that_cannot_be_read_says_why(content, message):
    with pytest.raises(spinup.UsageError, match=message):
        read(content)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.tuples(
            st.integers(0, len(CLEAN)),
            st.integers(0, 9),
            st.text('\t\n\r,;."-e0% \x00x', max_size=4) | st.text(max_size=2),
        ),
        max_size=4,
    )
)
def test_any_log_is_read_or_refused(edits):
    text = CLEAN
    for place, length, junk in edits:
        text = text[:place] + junk + text[place + length :]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            x, y = read(text)
        except spinup.UsageError:
            return
    assert x == sorted(set(x))
    assert np.isfinite([x, y]).all()


def test_a_forks_log_without_a_config(capsys):
    folder = Path("HER_SAC_FetchPush-v1/HER_SAC_FetchPush-v1_s100")
    folder.mkdir(parents=True)
    (folder / "progress.txt").write_text(
        "Epoch\tEpRet\tTestEpRet\tTestSuccess\tTotalEnvInteracts\tTotalTime\n0\t-45\t-50\t0.1\t2500\t95\n"
    )
    (curve,), (success,) = find_curves(["HER"], "steps", "Performance"), find_curves(["."], "time", "success")
    assert curve.method == "HER_SAC_FetchPush-v1"
    assert curve.env == "FetchPush-v1"
    assert curve.seed == 100
    assert curve.y[0] == -50
    assert success.x[0] == 95
    assert success.y[0] == 0.1


def test_statistics_by_hand():
    assert statistics.mean_interval([1, 2, 3]) == pytest.approx((2 - 4.302653 / 3**0.5, 2 + 4.302653 / 3**0.5))
    assert statistics.mean_interval([1]) is None
    assert statistics.interquartile_mean(np.array([100, 0, 2, 3]), np.array([4, 7, -50, 9])) == (2 + 3 + 4 + 7) / 4
    # Of the four pairs on the first task two are won and one is tied; on the second task the only pair is won.
    assert statistics.probability_of_improvement([[1, 3], [5]], [[1, 2], [4]]) == (2.5 / 4 + 1) / 2
    x, y = np.array([10, 20, 30, 40]), np.array([0.92, 0.5, 0.86, 0.94])
    assert [statistics.first_reaching(x, y, 0.9, window) for window in (1, 2, 3, 9)] == [10, 30, math.inf, math.inf]


def test_the_bootstrap_resamples_within_environments():
    # Pooled resampling would move this mean; stratified resampling cannot.
    assert statistics.stratified_interval([np.zeros(4), np.ones(4)]) == (0.5, 0.5)
    # Two runs give the means 0, 1 and 2 with chances 1/4, 1/2 and 1/4.
    assert statistics.stratified_interval([np.array([0.0, 2.0])]) == (0, 2)
    assert statistics.stratified_interval([np.array([0.0, 2.0]), np.array([1.0])]) is None


def test_smoothing_is_centred_and_renormalised():
    assert plots.smooth(np.array([3.0, 0, 6, 0]), 3).tolist() == [1.5, 3, 2, 3]


def test_uneven_logs_are_aligned_by_step(capsys):
    write_run("sac", 0, [], [])
    write_run("sac", 1, [100], [100])
    write_run("sac", 2, range(100, 600, 100), range(100, 600, 100))
    torn = write_run("sac", 3, range(100, 1100, 100)[::-1], range(200, 2200, 200)[::-1]) / "progress.txt"
    torn.write_text(torn.read_text() + "11")
    write_run("td3", 0, [150, 450], [1, 2])
    status, output = cli(capsys, "plot", "logs/", "--out", "plot.svg")
    assert status == 0
    assert all(
        text in output for text in ("has no measurement yet", "run_s1 ends at 100", "run_s2 ends at 500", "not whole")
    )
    assert all(text in Path("plot.svg").read_text() for text in ("sac (3 seeds)", "td3 (1 seed)"))

    with pytest.warns(spinup.SpinupWarning):
        curves = find_curves(["logs/"], "steps", "Performance")
    x, values = plots.align(curves[1:])
    np.testing.assert_array_equal(values[:, list(x).index(150)], [150, 300, 1])
    np.testing.assert_array_equal(values[:, list(x).index(600)], [np.nan, 1200, np.nan])
    assert len(plots.draw(curves, "steps").axes[0].collections) == 1  # no band for td3


def test_the_report_by_hand_and_environments_are_never_pooled(capsys):
    for seed, score in enumerate([1, 2, 3]):
        write_run("sac_hopper-v4", seed, [10, 20], [0, score])
        write_run("sac_ant-v4", seed, [10, 20], [0, 100 * score], env="Ant-v4")
    write_run("td3_hopper-v4", 0, [10, 20], [5, 2])
    assert cli(capsys, "report", "logs/", "--threshold", 3, "--out", "out/r.html")[0] == 0
    sac, td3, ant = csv.DictReader(Path("out/r.csv").read_text().splitlines())
    assert sac["Method"] == "sac"
    assert sac["Seeds"] == "3"
    assert sac["Mean"] == "2.0"
    assert sac["Steps to 3"] == "not reached"
    assert sac["Reached 3"] == "1 of 3"
    assert float(ant["Low"]) == pytest.approx(200 - 248.41, abs=0.01)
    assert ant["Steps to 3"] == "20.0"
    assert td3["Low"] == ""
    assert td3["High"] == ""
    assert Path("out/r_interquartile_mean.csv").read_text().splitlines()[1].startswith("sac,2,6,0.5,")
    assert Path("out/r_probability_of_improvement.csv").read_text().splitlines()[1] == "sac,,0.5"
    page = Path("out/r.html").read_text()
    assert page.count("src=") == 1
    assert page.count('src="data:') == 1
    assert page.count("href=") == 0
    figure = plots.draw(find_curves(["logs/"], "steps", "Performance"), "steps")
    assert [axes.get_title() for axes in figure.axes] == ["Hopper-v4", "Ant-v4"]
    assert {axes.lines[0].get_color() for axes in figure.axes} == {plots.COLOURS["sac"]}


@pytest.mark.parametrize("label", ["<b>$x_1$ & =A1", "=A1+1", "_hidden | $\\frac$"])
def test_a_label_stays_text(capsys, label):
    write_run(label, 0, [1, 2], [1, 2])
    assert cli(capsys, "plot", "logs/", "--out", "plot.svg")[0] == cli(capsys, "report", "logs/")[0] == 0
    assert f">{html.escape(label, quote=False)} (1 seed)<" in Path("plot.svg").read_text()
    assert f"<td>{html.escape(label)}</td>" in Path("report.html").read_text()
    assert "<b>" not in Path("report.md").read_text()
    assert (
        next(csv.DictReader(Path("report.csv").read_text().splitlines()))["Method"]
        == "'" * label.startswith("=") + label
    )


def test_spinning_ups_plot_flags(capsys):
    for seed in range(3):
        write_run("run", seed, [1, 2, 3], [seed, 1, 2], column="AverageEpRet")
    words = ["plot", "logs/0", "logs/1", "logs/2", "--exclude", "logs/2", "--select", "logs", "-x", "TotalEnvInteracts"]
    assert "--legend has 1 labels for 2 folders" in cli(capsys, *words, "-l", "one")[1]
    assert cli(capsys, *words, "-l", "one", "two", "--count", "-s", 3, "--out", "a.svg")[0] == 0
    assert "two, seed 1" in Path("a.svg").read_text()
    assert cli(capsys, *words, "--est", "max", "-y", "Performance", "AverageEpRet", "--out", "b.pdf")[0] == 0
    assert sorted(file.name for file in Path().glob("*.pdf")) == ["b_averageepret.pdf", "b_performance.pdf"]
    assert "must end in" in cli(capsys, *words, "--out", "c.doc")[1]


def test_an_unclosed_quote_swallows_no_rows_and_a_cell_of_two_lines_stays_one():
    header = "TotalEnvInteracts\tAverageEpRet\tNote\n"
    assert read(header + '1\t10\t"lr halved\n2\t20\tok\n3\t30\tok\n') == ([1, 2, 3], [10, 20, 30])
    assert read(header + '1\t10\t"lr\nhalved"\n2\t20\tok\n') == ([1, 2], [10, 20])


@pytest.mark.parametrize(("ending", "message"), [("3\t10", "may be cut short"), ("3\tnan\n", "may have diverged")])
def test_a_doubtful_last_score_is_pointed_out_on_the_page_too(capsys, ending, message):
    Path("progress.txt").write_text("TotalEnvInteracts\tAverageEpRet\n1\t1007.5\n2\t1008.5\n" + ending)
    assert "warning: progress.txt" in cli(capsys, "report", "progress.txt")[1]
    assert message in Path("report.html").read_text()


def test_a_copy_of_a_run_counts_once_and_another_run_with_its_seed_is_pointed_out():
    for score in 4, 4, 5:
        write_run("sac", 0, [1, 2], [3, score])
    with pytest.warns(spinup.SpinupWarning, match="is a copy of"):
        curves = find_curves(["logs/"], "steps", "Performance")
    assert [curve.y[-1] for curve in curves] == [4, 5]
    assert unlike_run_notes(curves) == ["sac on Hopper-v4: seed 0 counts more than once, from runs that differ."]


def test_linked_runs_are_found_and_a_circle_of_links_ends():
    elsewhere = write_run("sac", 1, [1], [2])
    Path("data").mkdir()
    Path("data/sac_s1").symlink_to(elsewhere.resolve())
    Path("data/again").symlink_to(Path("data").resolve())
    assert len(find_curves(["data/"], "steps", "Performance")) == 1


def test_dropping_the_environments_name_never_makes_two_methods_one():
    for name, env in ("sac", "Hopper-v4"), ("sac_hopper-v4", "Hopper-v4"), ("td3_ant-v4", "Ant-v4"):
        write_run(name, 0, [1], [2], env)
    assert [curve.method for curve in find_curves(["logs/"], "steps", "Performance")] == ["sac", "sac_hopper-v4", "td3"]


def test_other_algorithms_and_mujoco_versions_under_one_name_are_pointed_out():
    for seed, (algorithm, mujoco) in enumerate([("sac", "3.6.0"), ("td3", "3.9.0")]):
        config = {"format_version": 1, "exp_name": "a", "env": "FetchPush-v4", "algorithm": algorithm}
        (write_run("a", seed, [1], [2]) / "config.json").write_text(
            json.dumps(config | {"versions": {"mujoco": mujoco}})
        )
    algorithms, versions = unlike_run_notes(find_curves(["logs/"], "steps", "Performance"))
    assert algorithms.endswith("differ in algorithm.")
    assert "MuJoCo 3.6.0 and 3.9.0" in versions


@pytest.mark.parametrize("seed", [3, 3.0, "3"])
def test_a_seed_counts_however_its_config_spells_it(seed):
    (write_run("a", 9, [1], [2]) / "config.json").write_text(json.dumps({"seed": seed}))
    assert find_curves(["logs/"], "steps", "Performance")[0].seed == 3


@pytest.mark.parametrize("label", ["a\x01b", "caf\udce9"])
def test_a_control_character_or_a_stray_byte_in_a_label_breaks_no_file(capsys, label):
    write_run(label, 0, [1, 2], [1, 2])
    assert cli(capsys, "plot", "logs/", "--out", "plot.svg")[0] == 0
    assert cli(capsys, "report", "logs/")[0] == 0
    assert "\ufffd" in "".join(ElementTree.parse("plot.svg").getroot().itertext())
