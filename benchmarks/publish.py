"""Rebuild graphs/, and the tables of docs/benchmarks.md and the README, from benchmarks/results. It trains nothing.

pip install -c constraints.txt -e ".[bench]"
python benchmarks/publish.py

A result that today's defaults would not give is left out, and counted as still to run.
"""

import json
import re
import tomllib
from pathlib import Path
from typing import Any

import figures
import pandas as pd
import tables

from spinup.analysis import plots
from spinup.analysis.curves import Curve, read_curves
from spinup.experiments.suite import cells_of, read_suite
from spinup.experiments.sweep import plan, write_figures
from spinup.naming import slug
from spinup.runs.pretrained import FOLDER

HERE = Path(__file__).resolve().parent
RESULTS, GRAPHS = HERE / "results", HERE.parent / "graphs"
PAGE, README = HERE.parent / "docs" / "benchmarks.md", HERE.parent / "README.md"


class Results:
    """One suite's finished runs."""

    def __init__(self, name: str, data_dir: Path = Path("data")) -> None:
        path = HERE / "suites" / f"{name}.toml"
        self.name, self.suite = name, read_suite(path)
        cells = cells_of(self.suite, path, allow_code=True)
        self.entries = plan(cells, self.suite.seeds, data_dir / slug(name), RESULTS / name, False)
        for error in filter(None, (entry.error for entry in self.entries)):
            raise SystemExit(f"The suite {name} cannot be checked against its results: {error}")
        self.finished = [entry for entry in self.entries if entry.state() == "finished"]

    def curves(self, value: str | None = None, env: str = "") -> list[Curve]:
        files = [(entry.result_path, entry.job.method) for entry in self.finished if entry.job.env.startswith(env)]
        return read_curves(files, "steps", value or self.suite.report.value) if files else []

    def progress(self) -> list[str]:
        hours = sum(curve.y[-1] for curve in self.curves("time")) / 3600
        return [f"`{self.name}`", f"{len(self.finished)} of {len(self.entries)}", f"{hours:.1f}"]


def draw_each_task(suites: list[Results], best: dict[str, Any]) -> list[str]:
    """Returns the pictures, as Markdown."""
    curves = figures.longest([curve for results in suites for curve in results.curves("AverageTestEpRet")])
    envs = list(dict.fromkeys(curve.env for curve in curves))
    for env in envs:
        figure = figures.task([curve for curve in curves if curve.env == env], best[env.partition("-")[0]])
        plots.save(figure, GRAPHS / "tasks" / f"{slug(env)}.png")
    return [f"![All the methods on {env}](../graphs/tasks/{slug(env)}.png)" for env in envs]


def draw_each_method(suites: list[Results]) -> None:
    for results in suites:
        curves, width = results.curves(), results.suite.report.smooth
        for method in dict.fromkeys(curve.method for curve in curves):
            figure = plots.draw([curve for curve in curves if curve.method == method], "steps", width=width)
            plots.save(figure, GRAPHS / "methods" / f"{method.partition('+')[0].lower()}.png")


def fill(page: str, texts: dict[str, str]) -> str:
    """Replace what stands between `<!-- NAME -->` and `<!-- end -->`."""
    for name, text in texts.items():
        marked = re.compile(rf"(<!-- {re.escape(name)} -->\n).*?(<!-- end -->)", re.DOTALL)
        page, count = marked.subn(lambda found, text=text: f"{found[1]}{text}\n{found[2]}", page)
        if count != 1:
            raise SystemExit(f"The page must have one <!-- {name} --> line, and an <!-- end --> after it.")
    return page


def main() -> None:
    names = "on-policy", "off-policy", "reach", "fetch", "fetch-auto", "td7", "short", "dqn", "push-parts", "ablations"
    suites = [Results(name) for name in names]
    on_policy, off_policy, reach, fetch, fetch_auto, td7, short, dqn, push_parts, ablations = suites
    more_names = "ppo-seeds", "bit-flip", "minatar", "pixels", "memory", "actions", "masks", "demos"
    longer = "sac-300k", "swimmer", "off-policy-1m", "td7-300k"
    more = {name: Results(name) for name in more_names + longer}
    suites += more.values()
    on_policy.entries += more["ppo-seeds"].entries
    on_policy.finished += more["ppo-seeds"].finished
    suites.remove(more.pop("ppo-seeds"))
    published = tomllib.loads((HERE / "published.toml").read_text())
    random = json.loads((RESULTS / "random_policy.json").read_text())

    pictures = {}
    for results in on_policy, off_policy, reach:
        if results.finished:
            write_figures(results.entries, results.suite.report, GRAPHS / results.name, results.name)
            pictures[results.name] = f"{results.name}/overview.png"
    robots = fetch.curves() + fetch_auto.curves()
    plots.save(plots.draw(robots, "steps"), GRAPHS / "fetch" / "overview.png")
    pictures["fetch"] = "fetch/overview.png"
    draw_each_method([on_policy, off_policy, td7, short, dqn])
    # An ablation is read beside the runs that it differs from.
    ere, push = ablations.curves("Performance", "HalfCheetah"), ablations.curves("success", "FetchPush")
    ere += [c for c in off_policy.curves(env="HalfCheetah") if ere and c.method.startswith(("SAC", "SOP"))]
    push += [curve for curve in robots + push_parts.curves() if push and curve.env.startswith("FetchPush")]
    for curves in ere, push:
        curves.sort(key=lambda curve: curve.method)  # so that a method stands before its additions
    if ere or push:
        plots.save(plots.draw(ere + push, "steps"), GRAPHS / "ablations" / "overview.png")
        pictures["ablations"] = "ablations/overview.png"
    recurrent = more["memory"].curves()
    plots.save(plots.draw(recurrent, "steps"), GRAPHS / "methods" / "recurrentppo.png")
    demos = fetch_auto.curves(env="FetchPickAndPlace") + more["demos"].curves()
    tested = more["pixels"].curves() + recurrent + more["actions"].curves()
    panels = {
        "discrete": dqn.curves() + more["bit-flip"].curves() + more["minatar"].curves(),
        "senses": tested + more["masks"].curves(),
        "demos": demos,
    }
    for name, curves in panels.items():
        plots.save(plots.draw(curves, "steps"), GRAPHS / name / "overview.png")
        pictures[name] = f"{name}/overview.png"
    plots.save(figures.speed(pd.read_csv(RESULTS / "speed.csv")), GRAPHS / "speed.png")

    found = {"progress": [(1, [["Suite", "Runs finished", "Core-hours"], *(results.progress() for results in suites)])]}
    for results in on_policy, off_policy:
        arguments = results.curves(), results.suite.report.last, published, random
        found[results.name] = [(2, tables.scores(*arguments)), (1, tables.medians(*arguments))]
    found["reach"], found["fetch"] = [(1, tables.reach(reach.curves()))], [(2, tables.fetch(robots))]
    found["newer"] = [(2, tables.returns(td7.curves() + short.curves()))]
    found["sac-300k"] = [(1, tables.shares(more["sac-300k"].curves(), published["envs"], published["at_300k"]))]
    found["swimmer"] = [(2, tables.returns(more["swimmer"].curves() + on_policy.curves("AverageTestEpRet", "Swimmer")))]
    found["pretrained"] = [(2, tables.pretrained(json.loads((FOLDER / "scores.json").read_text())))]
    found["discrete"] = [
        (2, tables.finals(dqn.curves(), goals={"CartPole-v1": 475, "LunarLander-v3": 200})),
        (2, tables.finals(more["bit-flip"].curves()) + tables.finals(more["minatar"].curves(), last=2)[1:]),
    ]
    found["senses"] = [(2, tables.finals(tested) + tables.finals(more["masks"].curves(), 3)[1:])]
    found["demos"] = [(2, [row[:-2] for row in tables.fetch(demos)])]
    found["ablations"] = [(2, tables.returns(ere)), (2, tables.fetch(push))]
    found["minutes"] = [(1, tables.minutes(on_policy.curves("time") + off_policy.curves("time") + td7.curves("time")))]
    found["minutes"] += [(1, tables.minutes(fetch.curves("time") + fetch_auto.curves("time")))]
    found["random"] = [(0, [list(random), [f"{value:,.0f}" for value in random.values()]])]
    texts = {}
    for name, parts in found.items():
        picture = [f"![Learning curves: {name}](../graphs/{pictures[name]})"] if name in pictures else []
        filled = [tables.as_markdown(table, labels) for labels, table in parts if len(table) > 1]
        texts[name] = "\n\n".join(picture + filled) or "No run has finished yet."
    texts["sources"] = "\n".join(f"- **{name}.** {source['about']}" for name, source in published["sources"].items())
    mujoco = [on_policy, off_policy, td7, *(more[name] for name in longer)]
    texts["tasks"] = "\n".join(draw_each_task(mujoco, published["best"]))
    videos = (f"![{path.stem}](../graphs/videos/{path.name})" for path in sorted(GRAPHS.glob("videos/*.gif")))
    texts["videos"] = "\n".join(videos) or "None has been recorded yet."
    (header, *on_rows), (_, *off_rows) = (
        tables.against(results.curves(), results.suite.report.last, published, "Tianshou") for results in suites[:2]
    )
    defaults = fetch_auto.curves() + [curve for curve in fetch.curves(env="FetchSlide") if "KER" in curve.method]
    fetch_rows = [[row[0], *row[2:5], row[6]] for row in tables.fetch(defaults)]
    headlines = {
        "medians": tables.as_markdown([header, *on_rows, *off_rows], 3),
        "fetch": tables.as_markdown(fetch_rows, 1),
    }
    for path, parts in (PAGE, texts), (README, headlines):
        path.write_text(fill(path.read_text(encoding="utf-8"), parts), encoding="utf-8")


if __name__ == "__main__":
    main()
