"""Optional dependencies."""

import importlib.util

from spinup.errors import UsageError

# For each extra of pyproject.toml: the modules that it brings, and what pip calls them.
_EXTRAS = {
    "atari": (("ale_py", "cv2"), "ale-py opencv-python-headless"),
    "demos": (("minari", "h5py"), '"minari[hdf5]"'),
    "mlflow": (("mlflow",), "mlflow-skinny sqlalchemy alembic"),
    "tensorboard": (("tensorboard",), "tensorboard"),
    "tune": (("optuna",), "optuna"),
    "wandb": (("wandb",), "wandb"),
}


def require(extra: str, user: str) -> None:
    """Refuse `user`, a flag or a command, unless the extra is installed."""
    modules, packages = _EXTRAS[extra]
    if not all(map(importlib.util.find_spec, modules)):
        raise UsageError(f"{user} needs the {extra} extra: pip install {packages}")
