import math
import tomllib
from dataclasses import replace
from pathlib import Path

import figures
import numpy as np
import publish
import pytest
import tables

from spinup.analysis.curves import Curve

PUBLISHED = tomllib.loads((publish.HERE / "published.toml").read_text())


def curve(method, env, values, every=5000):
    return Curve(Path("run"), method, env, 0, every * np.arange(1, len(values) + 1), np.array(values, float), "y")


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"), [(300, 100, 2), (-100, 100, 0), (-150, -200, math.inf), (-250, -200, 0)]
)
def test_the_gain_ratio_is_counted_from_a_random_policy(ours, theirs, expected):
    assert tables.gain_ratio(ours, theirs, random=-100) == expected


def test_scores_stand_beside_the_published_ones_for_the_same_task():
    runs = [curve("PPO", "Hopper-v4", [0, score - 50, score + 50]) for score in (3420, 3520, 3620)]
    runs += [curve("PPO", "Ant-v4", [684, 684]), curve("PPO", "Humanoid-v4", [700, 700])]
    arguments = runs, 2, PUBLISHED, {"Hopper-v4": 20, "Ant-v4": -60, "Humanoid-v4": 120}
    header, *rows = tables.scores(*arguments)
    assert header[3:] == ["spinup", "Spinning Up", "Tianshou", "Gain ratio"]
    assert ["Hopper-v4", "PPO", "3", "3,520 ± 248", "1,770", "2,483", "2.00"] in rows
    assert ["Humanoid-v4", "PPO", "1", "700", "", "732", ""] in rows
    assert tables.medians(*arguments)[1:] == [["PPO", "15k", "2", "4", "1.50"]]


def test_a_speed_up_is_a_lower_bound_where_her_does_not_get_there():
    her = curve("SAC+HER", "FetchPush-v4", [0, 0, 0, 0.1, 0.2, 0.5, 0.6, 0.7])
    quick = curve("SAC+HER+KER", "FetchPush-v4", [0, 0.5, 0.6, 0.9, 1, 1, 1, 1])
    assert [row[3:] for row in tables.fetch([her, quick])[1:]] == [
        ["40k", "65%", "30k", "not reached", "", ""],
        ["40k", "100%", "10k", "20k", "3.0x", "at least 2.0x"],
    ]


def test_a_lower_bound_is_rounded_down():
    her, quick = (curve(name, "FetchPush-v4", values) for name, values in (("a", [0] * 5), ("b", [0, 0, 0.9, 1, 1])))
    assert tables.speed_up([her], [quick], 0.9) == "at least 1.6x"  # 25k / 15k


def test_the_fetch_table_shows_each_seed_and_bounds_a_median_that_is_not_known():
    her = [curve("SAC+HER", "FetchPush-v4", values) for values in ([0, 0, 0, 1, 1, 1], [0] * 6)]
    quick = [curve("SAC+HER+KER", "FetchPush-v4", values) for values in ([1] * 6, [0, 0, 1, 1, 1, 1])]
    slow_row, quick_row = tables.fetch(her + quick)[1:]
    assert slow_row[4:7] == ["50% (100%, 0%)", "not reached (15k, not reached)", "not reached (20k, not reached)"]
    assert quick_row[6::2] == ["10k (5k, 15k)", "at least 2.5x"]  # the median of 20k and at least 30k, over 10k


def test_minutes_to_a_score_list_the_quickest_method_first_and_leave_out_those_that_fail():
    scores = {"PPO": [[0, 0, 9], [0, 9, 0], [0, 0, 0]], "SAC": [[9, 0, 0]], "VPG": [[9, 9, 9], [0, 0, 0], [0, 0, 0]]}
    runs = [curve(method, "Ant-v4", values, every=90) for method, seeds in scores.items() for values in seeds]
    runs[0] = replace(runs[0], path=Path("other"))
    cpus = {Path("run"): "AMD EPYC", Path("other"): "Intel(R) Xeon(R) Processor @ 2.80GHz"}
    assert tables.minutes_to(runs, {"Ant": 5}, cpus)[1:] == [
        ["Ant-v4", "SAC", "AMD EPYC", "5", "1.5"],
        ["Ant-v4", "PPO", "AMD EPYC, Intel Xeon 2.80GHz", "5", "4.5 (4.5, 3.0, not reached)"],
    ]


def test_wall_time_is_in_minutes_under_one_legend_that_covers_no_panel():
    runs = [curve(method, env, [1, 2], 60) for method, env in (("SAC", "a"), ("SAC", "b"), ("SAC", "b"), ("PPO", "b"))]
    figure = figures.wall_time(runs)
    figure.draw_without_rendering()
    (legend,) = figure.legends
    assert [text.get_text() for text in legend.get_texts()] == ["SAC", "PPO"]
    assert not any(axes.get_legend() or axes.bbox.overlaps(legend.get_window_extent()) for axes in figure.axes)
    assert figure.axes[0].lines[0].get_xdata().tolist() == [1, 2]


def test_a_share_is_our_mean_over_theirs_where_they_have_a_positive_score():
    runs = [curve("SAC", "Humanoid-v4", [0, score]) for score in (1000, 1045)]
    runs += [curve(method, "Ant-v4", [0, 700]) for method in ("DDPG", "SOP+ERE")]
    assert tables.shares(runs, PUBLISHED, "at_300k")[1:] == [
        ["Humanoid-v4", "SAC", "10k", "1,022", "1,000; 1,045", "2,045", "0.50"],
        ["Ant-v4", "DDPG", "10k", "700", "one seed", "-363", ""],
        ["Ant-v4", "SOP+ERE", "10k", "700", "one seed", "", ""],
    ]


def test_success_is_read_at_the_same_step_however_often_runs_were_tested():
    runs = [curve("SAC", "FetchPush-v4", [0.1, 0.2, 0.3, 0.4], every) for every in (2500, 5000, 10_000)]
    assert tables.success_at(runs, 10_000)[1:] == [["SAC", "20% (40%, 20%, 10%)"]]


def test_a_task_shows_each_methods_longest_runs_with_the_legend_beside_them():
    runs = [curve(method, "Ant-v4", range(length)) for method, length in (("SAC", 4), ("SAC", 8), ("PPO", 6))]
    kept = figures.longest([replace(run, settings={"steps": run.x[-1]}) for run in runs])
    assert {run.method: len(run.x) for run in kept} == {"SAC": 8, "PPO": 6}
    figure = figures.task(kept, PUBLISHED["best"]["Ant"])
    figure.draw_without_rendering()
    (axes,) = figure.axes
    legend = axes.get_legend().get_window_extent()
    assert axes.bbox.x1 <= legend.x0 < legend.x1 <= figure.bbox.x1
    assert axes.get_ylim()[1] > 8509


def test_tables_replace_only_what_is_marked():
    page = "a\n<!-- x -->\n<!-- end -->\nb\n<!-- y -->\nold\n<!-- end -->\n"
    expected = "a\n<!-- x -->\n\\1\n<!-- end -->\nb\n<!-- y -->\nnew\n<!-- end -->\n"
    assert publish.fill(page, {"x": "\\1", "y": "new"}) == expected
    with pytest.raises(SystemExit, match="<!-- z -->"):
        publish.fill(page, {"z": ""})


def test_each_task_is_listed_as_above_or_below_the_peer():
    runs = [curve("PPO", "Hopper-v4", [2484]), curve("PPO", "Ant-v4", [3140]), curve("SOP+ERE", "Ant-v4", [9999])]
    assert tables.against(runs, 1, PUBLISHED, "Tianshou")[1:] == [["PPO, 5k", "Hopper", "Ant"]]


def test_a_longer_run_is_compared_with_the_peer_at_its_own_budget():
    runs = [curve("SAC", "HalfCheetah-v4", [10_000], every=1_000_000)]  # Tianshou: 6,515 at 100k, and 12,122 at 1M
    assert tables.against(runs, 1, PUBLISHED, "Tianshou", "at_1M")[1:] == [["SAC, 1M", "", "HalfCheetah"]]


def test_recent_scores_leave_out_what_came_before_and_after():
    runs = [curve("TD7", "Ant-v4", [999, 10, 50], 100), curve("TD7", "Hopper-v4", [1, 2, 3], 100)]
    runs += [curve("SAC", "Ant-v4", [999, 30, 10, 999], 100)]
    assert tables.recent_beside_sac(runs, "TD7", 100, 300)[1:] == [["Ant-v4", "30", "20", "1.50"]]


def test_a_method_stands_beside_sac_at_the_same_step_on_the_tasks_that_both_have_run():
    runs = [curve("SOP+ERE", env, [0, 300], 500_000) for env in ("Humanoid-v4", "Swimmer-v4", "Ant-v4")]
    runs += [curve("SAC", env, [200, 999], 1_000_000) for env in ("Humanoid-v4", "Swimmer-v4")]
    runs.append(replace(runs[-1], seed=1))
    assert sorted(tables.beside_sac(runs, "SOP+ERE", 1_000_000, PUBLISHED, "SOP's paper")[1:]) == [
        ["Humanoid-v4", "1 and 1", "300", "200", "1.50", "1.24"],  # 6,298 / 5,076
        ["Swimmer-v4", "1 and 2", "300", "200 ± 0", "1.50", ""],
    ]


def test_a_longer_run_stands_in_for_its_own_seed_and_no_other():
    short = [replace(curve("SAC", "Ant-v4", [score], 100), seed=seed) for seed, score in enumerate((999, 30))]
    runs = [curve("TD7", "Ant-v4", [40], 100), curve("SAC", "Ant-v4", [10, 999], 100), *short]
    assert tables.recent_beside_sac(runs, "TD7", 0, 100)[1:] == [["Ant-v4", "40", "20 ± 127", "2.00"]]


def test_the_median_share_counts_tasks_and_names_the_lowest():
    finals = [("Swimmer", 88), ("Swimmer", 176), ("Hopper", 3532), ("Ant", 2857)]  # Tianshou: 44, 3,532 and 5,714
    runs = [curve("SAC", f"{env}-v4", [score], 1_000_000) for env, score in finals]
    runs.append(curve("SOP+ERE", "Ant-v4", [9999], 1_000_000))
    assert tables.median_shares(runs, PUBLISHED, "at_1M")[1:] == [["SAC", "1M", "3 of 6", "1.00", "0.50 (Ant)"]]
