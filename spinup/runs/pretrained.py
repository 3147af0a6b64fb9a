"""The trained policies that ship with spinup. `pretrained:Ant-v4` stands wherever a policy file does."""

from pathlib import Path

from spinup.errors import UsageError, did_you_mean
from spinup.naming import user_path

PREFIX = "pretrained:"
FOLDER = Path(__file__).parents[1] / "pretrained"


def pretrained_tasks() -> list[str]:
    return sorted(file.stem for file in FOLDER.glob("*.safetensors"))


def saved_path(name: str | Path) -> Path:
    """The run folder or policy file that a user means by `name`."""
    path, task = user_path(name), str(name).removeprefix(PREFIX)
    if task == str(name) or path.exists():
        return path
    if task not in (tasks := pretrained_tasks()):
        raise UsageError(
            f"No trained policy ships for {task[:60]!r}.{did_you_mean(task, tasks)} Choose from {', '.join(tasks)}."
        )
    return FOLDER / f"{task}.safetensors"
