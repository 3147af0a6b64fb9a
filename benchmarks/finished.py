"""The suites that the manual reports, and their finished runs."""

from pathlib import Path

from spinup.analysis.curves import Curve, read_curves
from spinup.experiments.suite import cells_of, read_suite
from spinup.experiments.sweep import plan
from spinup.naming import slug

HERE = Path(__file__).resolve().parent
RESULTS = HERE / "results"

MUJOCO = "on-policy", "swimmer", "off-policy", "sac-300k", "off-policy-300k", "off-policy-1m", "td7", "td7-300k"
FETCH = "reach", "fetch", "fetch-auto", "slide", "push-parts"
OTHERS = "ablations", "short", "dqn", "bit-flip", "minatar", "pixels", "memory", "actions", "masks", "demos"
MORE_SEEDS = {"on-policy": "ppo-seeds"}  # a suite that is reported as a part of another


class Results:
    """One suite's finished runs. A result that today's defaults would not give does not count."""

    def __init__(self, name: str, data_dir: Path = Path("data")) -> None:
        path = HERE / "suites" / f"{name}.toml"
        self.name, self.suite = name, read_suite(path)
        cells = cells_of(self.suite, path, allow_code=True)
        self.entries = plan(cells, self.suite.seeds, data_dir / slug(name), RESULTS / name, False)
        for error in filter(None, (entry.error for entry in self.entries)):
            raise SystemExit(f"The suite {name} cannot be checked against its results: {error}")
        if name in MORE_SEEDS:
            self.entries += Results(MORE_SEEDS[name], data_dir).entries
        self.finished = [entry for entry in self.entries if entry.state() == "finished"]

    def curves(self, value: str | None = None, env: str = "", method: str = "", x: str = "steps") -> list[Curve]:
        """Of the runs whose task and label begin with `env` and `method`."""
        jobs = {entry.result_path: entry.job for entry in self.finished}
        files = [
            (p, job.method) for p, job in jobs.items() if job.env.startswith(env) and job.method.startswith(method)
        ]
        return read_curves(files, x, value or self.suite.report.value) if files else []

    def progress(self) -> list[str]:
        hours = sum(curve.y[-1] for curve in self.curves("time")) / 3600
        return [f"`{self.name}`", f"{len(self.finished)} of {len(self.entries)}", f"{hours:.1f}"]
