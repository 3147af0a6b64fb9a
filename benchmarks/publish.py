"""Rebuild graphs/, and the tables of the manual and the README, from benchmarks/results. It trains nothing.

pip install -c constraints.txt -e ".[bench]"    # it builds Box2D, which needs SWIG
python benchmarks/publish.py

A result that today's defaults would not give is left out, and counted as still to run.
"""

import json
import re
import tomllib
from collections.abc import Sequence

import figures
import pandas as pd
import speed_tables
import tables
from finished import FETCH, HERE, MUJOCO, OTHERS, RESULTS, Results
from matplotlib.figure import Figure

from spinup.analysis import plots
from spinup.analysis.curves import Curve, by_env_and_method
from spinup.analysis.results import Result
from spinup.experiments.sweep import write_figures
from spinup.naming import slug
from spinup.runs.pretrained import FOLDER

GRAPHS = HERE.parent / "graphs"
PAGE, README = HERE.parent / "docs" / "benchmarks.md", HERE.parent / "README.md"
MEASUREMENTS = PAGE.with_name("measurements.md")
PUBLISHED = tomllib.loads((HERE / "published.toml").read_text())
TEST_RETURN = "AverageTestEpRet"
SCORES_TO_TIME = {"Swimmer": 100, "HalfCheetah": 5000, "Hopper": 2000, "Walker2d": 3000, "Ant": 2500, "Humanoid": 5000}

Suites = dict[str, Results]
Parts = dict[str, list[str]]  # for each marked place of a page, its paragraphs


def picture(figure: Figure, name: str, caption: str) -> str:
    plots.save(figure, GRAPHS / f"{name}.png")
    return f"![{caption}](../graphs/{name}.png)"


def overview(curves: Sequence[Curve], name: str) -> str:
    return picture(plots.draw(curves, "steps"), f"{name}/overview", f"Learning curves: {name}") if curves else ""


def report(results: Results) -> str:
    if not results.finished:
        return ""
    write_figures(results.entries, results.suite.report, GRAPHS / results.name, results.name)
    return f"![Learning curves: {results.name}](../graphs/{results.name}/overview.png)"


def crowded_report(results: Results) -> str:
    """For curves that leave no room in a panel: the overview is drawn again, with its legend outside."""
    if link := report(results):
        figure = figures.under_one_legend(plots.draw(results.curves(), "steps", width=results.suite.report.smooth))
        plots.save(figure, GRAPHS / results.name / "overview.png")
    return link


def table(rows: tables.Table, labels: int = 2) -> str:
    return tables.as_markdown(rows, labels) if len(rows) > 1 else ""


def joined(*parts: tables.Table) -> tables.Table:
    """Tables with the same header, as one."""
    return [parts[0][0], *(row for part in parts for row in part[1:])]


def mujoco(suites: Suites) -> Parts:
    random = json.loads((RESULTS / "random_policy.json").read_text())
    parts = {"random": [table([list(random), [f"{value:,.0f}" for value in random.values()]], 0)]}
    for results in suites["on-policy"], suites["off-policy"]:
        arguments = results.curves(), results.suite.report.last, PUBLISHED, random
        parts[results.name] = [report(results), table(tables.scores(*arguments)), table(tables.medians(*arguments), 1)]
    swimmer = suites["swimmer"].curves() + suites["on-policy"].curves(TEST_RETURN, "Swimmer")
    to_300k = suites["sac-300k"].curves() + suites["off-policy-300k"].curves()
    million = suites["off-policy-1m"]
    to_1m, eta = million.curves(), million.curves("EreEta", method="SOP")
    td7_and_sac = suites["td7-300k"].curves() + to_300k + to_1m
    newer = [curve for name in ("td7", "short") for curve in suites[name].curves()]
    return parts | {
        "sources": ["\n".join(f"- **{name}.** {source['about']}" for name, source in PUBLISHED["sources"].items())],
        "swimmer": [table(tables.returns(swimmer))],
        "ppo-tests": [table(tables.returns(suites["on-policy"].curves(TEST_RETURN, method="PPO")))],
        "longer": [
            crowded_report(million),
            table(joined(tables.shares(to_300k, PUBLISHED, "at_300k"), tables.shares(to_1m, PUBLISHED, "at_1M"))),
            table(tables.median_shares(to_1m, PUBLISHED, "at_1M"), 1),
        ],
        "sop": [
            table(tables.beside_sac(to_1m, "SOP+ERE", 1_000_000, PUBLISHED, "SOP's paper"), 1),
            picture(plots.draw(eta, "steps"), "off-policy-1m/eta", "ERE's eta during SOP's runs") if eta else "",
        ],
        "newer": [table(tables.returns(newer))],
        "td7": [table(tables.beside_sac(td7_and_sac, "TD7", 300_000, PUBLISHED, "a public rerun"), 1)],
        "td7-recent": [table(tables.recent_beside_sac(td7_and_sac, "TD7", 200_000, 300_000), 1)],
    }


def each_task(suites: Suites) -> Parts:
    """Each method's longest runs, by steps and by wall time."""
    by_steps, by_time = (
        figures.longest([curve for name in MUJOCO for curve in suites[name].curves(TEST_RETURN, x=x)])
        for x in ("steps", "time")
    )
    pictures = []
    for env, methods in by_env_and_method(by_steps).items():
        figure = figures.task([run for runs in methods.values() for run in runs], PUBLISHED["best"][tables.task(env)])
        pictures.append(picture(figure, f"tasks/{slug(env)}", f"All the methods on {env}"))
    robots = suites["fetch-auto"].curves(x="time")
    goals = SCORES_TO_TIME | {"FetchPush": 0.9, "FetchPickAndPlace": 0.9}
    cpus = {curve.path: Result.read(curve.path).hardware["cpu"] for curve in by_time + robots}
    return {
        "tasks": ["\n".join(pictures)],
        "minutes": [
            picture(figures.wall_time(by_time), "wall-time", "Test return against wall time"),
            table(tables.minutes_to(by_time + robots, goals, cpus), 3),
        ],
    }


def fetch(suites: Suites) -> Parts:
    robots = [curve for name in ("fetch", "fetch-auto", "slide") for curve in suites[name].curves()]
    demos = suites["fetch-auto"].curves(env="FetchPickAndPlace") + suites["demos"].curves()
    return {
        "reach": [report(suites["reach"]), table(tables.reach(suites["reach"].curves()), 1)],
        "fetch": [overview(robots, "fetch"), table(tables.fetch(robots))],
        "demos": [overview(demos, "demos"), table([row[:-2] for row in tables.fetch(demos)])],
    }


def ablations(suites: Suites) -> Parts:
    """An ablation is read beside the runs that it differs from."""
    ere = suites["ablations"].curves("Performance", "HalfCheetah")
    ere += [curve for method in ("SAC", "SOP") for curve in suites["off-policy"].curves(None, "HalfCheetah", method)]
    ours = suites["fetch-auto"].curves(env="FetchPush") + suites["push-parts"].curves()
    push = suites["ablations"].curves("success", "FetchPush") + suites["fetch"].curves(env="FetchPush") + ours
    for curves in ere, push:
        curves.sort(key=lambda curve: curve.method)  # so that a method stands before its additions
    return {
        "ablations": [overview(ere + push, "ablations"), table(tables.returns(ere)), table(tables.fetch(push))],
        "push-parts": [table(tables.success_at(ours, 10_000), 1)],
    }


def small_tasks(suites: Suites) -> Parts:
    dqn, bits, minatar, masks = (suites[name].curves() for name in ("dqn", "bit-flip", "minatar", "masks"))
    tested = [curve for name in ("pixels", "memory", "actions") for curve in suites[name].curves()]
    return {
        "discrete": [
            overview(dqn + bits + minatar, "discrete"),
            table(tables.finals(dqn, goals={"CartPole-v1": 475, "LunarLander-v3": 200})),
            table(joined(tables.finals(bits), tables.finals(minatar, last=2))),
        ],
        "senses": [overview(tested + masks, "senses"), table(joined(tables.finals(tested), tables.finals(masks, 3)))],
    }


def inventory(suites: Suites) -> Parts:
    progress = [["Suite", "Runs finished", "Core-hours"], *(results.progress() for results in suites.values())]
    videos = (f"![{path.stem}](../graphs/videos/{path.name})" for path in sorted(GRAPHS.glob("videos/*.gif")))
    return {
        "progress": [table(progress, 1)],
        "pretrained": [table(tables.pretrained(json.loads((FOLDER / "scores.json").read_text())))],
        "videos": ["\n".join(videos)],
    }


def headlines(suites: Suites) -> Parts:
    sections = {("on-policy",): "sources", ("off-policy",): "sources"}
    sections |= {("sac-300k", "off-policy-300k"): "at_300k", ("off-policy-1m",): "at_1M"}
    sides = []
    for names, section in sections.items():
        curves = [curve for name in names for curve in suites[name].curves()]
        sides.append(tables.against(curves, suites[names[0]].suite.report.last, PUBLISHED, "Tianshou", section))
    defaults = suites["fetch-auto"].curves() + suites["slide"].curves()
    return {
        "medians": [table(joined(*sides), 3)],
        "fetch": [table([[row[0], *row[2:5], row[6]] for row in tables.fetch(defaults)], 1)],
    }


def speed(_: Suites) -> Parts:
    measured = pd.read_csv(RESULTS / "speed.csv")
    plots.save(figures.speed(measured), GRAPHS / "speed.png")
    return {"rates": [table(speed_tables.rates(measured), 1)], "costs": [table(speed_tables.costs(measured), 1)]}


def draw_each_method(suites: Suites) -> None:
    for results in (suites[name] for name in ("on-policy", "off-policy", "td7", "short", "dqn")):
        curves, width = results.curves(), results.suite.report.smooth
        for method in dict.fromkeys(curve.method for curve in curves):
            figure = plots.draw([curve for curve in curves if curve.method == method], "steps", width=width)
            plots.save(figure, GRAPHS / "methods" / f"{method.partition('+')[0].lower()}.png")
    plots.save(plots.draw(suites["memory"].curves(), "steps"), GRAPHS / "methods" / "recurrentppo.png")


def fill(page: str, texts: dict[str, str]) -> str:
    """Replace what stands between `<!-- NAME -->` and `<!-- end -->`."""
    for name, text in texts.items():
        marked = re.compile(rf"(<!-- {re.escape(name)} -->\n).*?(<!-- end -->)", re.DOTALL)
        page, count = marked.subn(lambda found, text=text: f"{found[1]}{text}\n{found[2]}", page)
        if count != 1:
            raise SystemExit(f"The page must have one <!-- {name} --> line, and an <!-- end --> after it.")
    return page


def main() -> None:
    suites = {name: Results(name) for name in (*MUJOCO, *FETCH, *OTHERS)}
    draw_each_method(suites)
    sections = {
        PAGE: (inventory, each_task, mujoco, small_tasks, fetch, ablations),
        README: (headlines,),
        MEASUREMENTS: (speed,),
    }
    for path, writers in sections.items():
        parts = {name: paragraphs for write in writers for name, paragraphs in write(suites).items()}
        texts = {name: "\n\n".join(filter(None, each)) or "No run has finished yet." for name, each in parts.items()}
        path.write_text(fill(path.read_text(encoding="utf-8"), texts), encoding="utf-8")


if __name__ == "__main__":
    main()
