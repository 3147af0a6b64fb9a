"""The settings that all algorithms share."""

import json
import sys
from typing import Any, Literal, Self

from pydantic import field_validator, model_validator

from spinup.config.history import as_spinup_reads, taken_names
from spinup.config.roles import Stopping, Watching
from spinup.envs.preprocessing import Preprocessing
from spinup.envs.wrapping import wrapper_name
from spinup.errors import did_you_mean
from spinup.naming import DEEPEST, depth
from spinup.nets.mlp import ACTIVATIONS
from spinup.settings import (
    BatchSize,
    Count,
    CountOrZero,
    Episodes,
    Fraction,
    Polyak,
    Positive,
    UpdatesPerStep,
    Widths,
    listed,
    setting,
)


class RunConfig(Watching, Stopping):
    env: str | None = setting(None, "a Gymnasium id, module:Id-v0, or file.py:function that makes the environment")
    env_kwargs: dict[str, Any] = setting({}, "arguments for the environment, as --env_kwargs:KEY VALUE")
    wrappers: tuple[str, ...] = setting((), "Gymnasium wrappers, innermost first, as [module:Class,file.py:Class]")
    preprocess: Preprocessing = setting(
        "none", "atari: grey 84x84, every fourth frame; grid: read a grid of booleans as an image; or none"
    )
    frame_stack: int = setting(1, "observations that the agent sees at once: the newest so many", ge=1, le=256)
    action_masks: Literal["auto", "on", "off"] = setting(
        "auto", "on, off, or auto: take only the discrete actions that the environment allows, if it says which"
    )
    reward_clip: Positive | None = setting(None, "learn from rewards clipped to this size; the log has them unclipped")
    seed: int = setting(0, "seed of all the run's randomness", ge=0, lt=2**63)
    num_envs: int = setting(1, "number of environments that run in parallel", ge=1, le=4096)
    steps_per_epoch: Count = setting(5000, "steps between rows of the log")
    gamma: Fraction = setting(0.99, "discount factor")
    lr_schedule: Literal["constant", "linear", "cosine"] | None = setting(
        None, "how all learning rates change: constant, or to zero by linear or cosine; by default as the method has it"
    )
    hidden_sizes: Widths = setting((256, 256), "widths of the hidden layers")
    activation: str = setting("relu", ", ".join(ACTIVATIONS))
    cnn: Literal["auto", "nature", "small", "tiny"] = setting(
        "auto", "for images: nature, small, tiny, or auto, which goes by their size"
    )
    max_ep_len: Count | None = setting(None, "cut episodes here, if the environment does not do so sooner")
    normalize_obs: bool = setting(False, "standardise observations with running statistics")
    obs_clip: Positive = setting(10.0, "bound on a standardised observation")
    obs_min_std: Positive = setting(1e-4, "floor under the standard deviation that observations are divided by")
    goal_offset: bool = setting(False, "give the networks desired_goal - achieved_goal as an extra input")
    real_robot: bool = setting(
        False, "open the environment once, never replay actions on it, and test between episodes"
    )
    preset: str = setting("auto", "a named set of settings that your flags go on top of, a .toml file of them, or none")
    init_from: str | None = setting(None, "start from this run or policy file, with no random warm-up")

    @model_validator(mode="before")
    @classmethod
    def _take_other_spellings(cls, values: dict[str, Any]) -> dict[str, Any]:
        values = {key: str(value) if hasattr(value, "__fspath__") else value for key, value in values.items()}
        if isinstance(values.get("compile"), bool):
            values["compile"] = "on" if values["compile"] else "off"
        if type(values.get("hidden_sizes")) is int:
            values["hidden_sizes"] = (values["hidden_sizes"],)
        return values

    @field_validator("activation", mode="before")
    @classmethod
    def _name_activation(cls, value: Any) -> str:
        name = str(getattr(value, "__name__", value)).rpartition(".")[2].lower().replace("_", "")
        if name not in ACTIVATIONS:
            raise ValueError(f"should be one of {', '.join(ACTIVATIONS)}.{did_you_mean(name, ACTIVATIONS)}")
        return name

    @field_validator("wrappers", mode="before")
    @classmethod
    def _name_wrappers(cls, value: Any) -> Any:
        return value if "wrappers" in taken_names(cls) else [wrapper_name(wrapper) for wrapper in listed(value)]

    @field_validator("env_kwargs")
    @classmethod
    def _fits_config_json(cls, value: dict[str, Any]) -> dict[str, Any]:
        if depth(value) > DEEPEST:
            raise ValueError(f"nests deeper than the limit of {DEEPEST} levels")
        try:
            json.dumps(value)
        except TypeError, ValueError:
            raise ValueError(
                "takes numbers, text, lists and dicts; for other objects pass a factory as the env"
            ) from None
        return value

    @field_validator("exp_name")
    @classmethod
    def _is_one_folder_name(cls, name: str | None) -> str | None:
        if name is not None and (not name.strip(". ") or len(name.encode()) > 200 or set(name) & set("/\\\0\n")):
            raise ValueError("should be a plain name of at most 200 bytes, without slashes; --data_dir sets the place")
        if name is not None and sys.platform == "win32" and set(name) & set(':*?"<>|'):
            raise ValueError('should have none of : * ? " < > |, which Windows refuses in a name')
        return name

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.steps_per_epoch < self.num_envs:
            raise ValueError(f"--steps_per_epoch {self.steps_per_epoch} must be at least --num_envs {self.num_envs}.")
        if self.env_workers > self.num_envs:
            raise ValueError(f"--env_workers {self.env_workers} must be at most --num_envs {self.num_envs}.")
        if not self.num_test_episodes and (self.stop_at_return is not None or self.stop_at_success is not None):
            raise ValueError("--stop_at_return and --stop_at_success judge test episodes; raise --num_test_episodes.")
        return self

    @property
    def is_spent_at_end(self) -> bool:
        """Whether a schedule leaves nothing to learn with past the first budget."""
        return self.lr_schedule in ("linear", "cosine")


class ReplayConfig(RunConfig):
    replay: str = setting("uniform", "wrappers joined by +, as in her+nstep; they are listed below")
    replay_size: int = setting(1_000_000, "transitions that replay holds", ge=1, lt=2**31)
    batch_size: BatchSize = setting(256, "transitions in the minibatch of one update")
    start_steps: CountOrZero = setting(10_000, "steps of uniformly random actions at the start")
    random_action_prob: Fraction = setting(0.0, "chance of a uniformly random action after start_steps")
    random_action_hold: Count = setting(1, "a random action is held for a random number of steps, up to this many")
    update_after: CountOrZero = setting(1000, "steps before the first update")
    update_every: Count | Literal["episode"] = setting(
        50, "steps between groups of updates; `episode` updates whenever an episode ends"
    )
    updates_per_step: UpdatesPerStep = setting(1.0, "updates for each environment step")
    polyak: Polyak = setting(0.995, "share of its old weights that a target network keeps at each update (1 - tau)")
    demos: str | None = setting(None, "a Minari dataset of demonstrations, by its id or folder, to mix into batches")
    demo_share: float = setting(0.25, "share of each batch that is demonstrations", gt=0, lt=1)

    @model_validator(mode="after")
    def _has_room_for_demos(self) -> Self:
        if self.batch_size < 2 and as_spinup_reads(self).demos:
            raise ValueError("With --demos, --batch_size must be at least 2.")
        return self

    @property
    def demos_in_batch(self) -> int:
        return min(max(round(self.demo_share * self.batch_size), 1), self.batch_size - 1) if self.demos else 0


class RolloutConfig(RunConfig):
    steps_per_epoch: Count = setting(2048, "steps in a rollout, and between rows of the log")
    hidden_sizes: Widths = (64, 64)
    activation: str = "tanh"
    num_test_episodes: Episodes = 5
    test_every: Count | None = setting(None, "steps between evaluations; by default a twentieth of the budget")


def uses_replay(config: type[RunConfig]) -> bool:
    return issubclass(config, ReplayConfig)
