"""How far the Fetch simulators drift from their mirrored, turned and shifted copies while the gripper pushes.

python benchmarks/symmetries.py
"""

from functools import partial
from typing import Any

import numpy as np

import spinup
from spinup.envs.fetch_relocation import fetch_relocation
from spinup.envs.source import EnvSource

TASKS = "Push", "PickAndPlace", "Slide"


def toward_the_object(obs: dict[str, np.ndarray], speed: float = 0.5) -> np.ndarray:
    """At full speed the object tumbles, and any two simulations drift apart."""
    gap = obs["observation"][6:9] if len(obs["observation"]) == 25 else obs["desired_goal"] - obs["achieved_goal"]
    return np.array([*(speed * gap[:2] / np.linalg.norm(gap[:2])), np.clip(20 * gap[2], -1, 1), -1])


def median_errors(env_id: str, symmetry: Any = None, policy: Any = toward_the_object) -> list[float]:
    """In metres, after ten steps: of the gripper, and of the object."""
    errors = spinup.check_symmetry(env_id, symmetry, policy=policy).observation
    return [np.median(np.linalg.norm(part, axis=1)) for part in (errors["observation"][:, :3], errors["achieved_goal"])]


def main() -> None:
    for task in TASKS:
        env_id = f"Fetch{task}-v4"
        with EnvSource(env_id).make() as env:
            cases = {
                "mirror, half speed": median_errors(env_id),
                "mirror, full speed": median_errors(env_id, policy=partial(toward_the_object, speed=1.0)),
                "half turn": median_errors(env_id, fetch_relocation(env, shift=0, turn=True)),
                "shift": median_errors(env_id, fetch_relocation(env, turn=False)),
            }
        for case, (gripper, thing) in cases.items():
            print(f"{task}, {case}: gripper {1000 * gripper:.2f} mm, object {1000 * thing:.1f} mm")


if __name__ == "__main__":
    main()
