"""What is particular to each tracker. Its own environment variables say where it is."""

import contextlib
import os
import re
import time
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

from spinup.runs.folder import RunFolder

Point = tuple[int, dict[str, float]]  # a step, and values by column


class Tracker(Protocol):
    entry: dict[str, Any]  # the run's "id" there, and for each column the last step that was "sent"

    def send(self, points: list[Point]) -> None: ...

    def close(self, status: str, policy: Path | None) -> None: ...


class MLflow:
    def __init__(self, entry: dict[str, Any] | None, folder: RunFolder, name: str, settings: dict[str, Any]) -> None:
        from mlflow import MlflowClient, MlflowException
        from mlflow.entities import Param

        self._client = client = MlflowClient()
        run = None
        try:
            run = client.get_run(entry["id"]) if entry else None
        except MlflowException as error:
            if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                raise
        if run is None or run.info.lifecycle_stage == "deleted":  # or it is in another store
            name = os.environ.get("MLFLOW_EXPERIMENT_NAME", name)
            with contextlib.suppress(MlflowException):  # another seed's run may have made it
                client.create_experiment(name)
            experiment: Any = client.get_experiment_by_name(name)
            run = client.create_run(experiment.experiment_id, run_name=folder.path.resolve().name)
        self._id = run.info.run_id
        client.update_run(self._id, "RUNNING")
        # A parameter cannot change, so a resumed run keeps those of its first start.
        params = [
            Param(_key(key), str(value)[:500]) for key, value in settings.items() if _key(key) not in run.data.params
        ]
        client.log_batch(self._id, params=params)
        # The store's word counts, since a sender may have been killed between sending and noting it.
        self._last_steps = {
            key: max(m.step for m in client.get_metric_history(self._id, key)) for key in run.data.metrics
        }
        self.entry: dict[str, Any] = {"id": self._id, "sent": {}}

    def send(self, points: list[Point]) -> None:
        from mlflow.entities import Metric

        now = round(1000 * time.time())
        metrics = [
            Metric(_key(column), value, now, step) for step, values in points for column, value in values.items()
        ]
        self._client.log_batch(self._id, [m for m in metrics if m.step > self._last_steps.get(m.key, -1)])

    def close(self, status: str, policy: Path | None) -> None:
        if policy:
            self._client.log_artifact(self._id, str(policy))
        self._client.set_terminated(
            self._id, {"finished": "FINISHED", "stopped": "FINISHED", "failed": "FAILED"}.get(status, "KILLED")
        )


def _key(name: str) -> str:
    """With only the characters that MLflow takes on every system. Names that differ stay apart."""
    plain = name.replace(":", ".")
    if re.fullmatch(r"[\w -]+([./][\w -]+)*", plain) and len(plain) <= 240:
        return plain
    return re.sub(r"[^\w -]", "_", plain)[:240] + f"_{zlib.crc32(name.encode()):08x}"


class WeightsAndBiases:
    def __init__(self, entry: dict[str, Any] | None, folder: RunFolder, name: str, settings: dict[str, Any]) -> None:
        import wandb

        self._run = wandb.init(
            id=entry["id"] if entry else None,
            resume="allow",
            project=os.environ.get("WANDB_PROJECT", "spinup"),
            group=name[:128],
            name=folder.path.resolve().name,
            dir=os.environ.get("WANDB_DIR", folder.path),
            # This process is not the one that trains, so what it would say of itself is of no use.
            settings=wandb.Settings(console="off", x_disable_stats=True, x_disable_meta=True),
        )
        self._run.config.update(settings, allow_val_change=True)
        self._run.define_metric("*", step_metric="TotalEnvInteracts")
        self.entry: dict[str, Any] = {"id": self._run.id, "sent": dict(entry["sent"]) if entry else {}}

    def send(self, points: list[Point]) -> None:
        for step, values in points:
            self._run.log(values | {"TotalEnvInteracts": step}, step=step)

    def close(self, status: str, policy: Path | None) -> None:
        if policy:
            self._run.save(policy, base_path=policy.parent, policy="now", glob=False)
        self._run.finish(exit_code=int(status == "failed"))


TRACKERS: dict[str, Callable[..., Tracker]] = {"mlflow": MLflow, "wandb": WeightsAndBiases}
