"""The plan of a run: its settings, spaces and folder, checked before any work."""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import torch

from spinup.buffers.dataset import Dataset
from spinup.buffers.plan import ReplayPlan, canonical_word, default_word
from spinup.config import abilities, checks, continuing
from spinup.config.history import as_spinup_reads, taken_names
from spinup.config.identity import AlgorithmClass, algorithm_id, code_hashes
from spinup.config.presets import Task
from spinup.config.resolve import experiment_name, resolve, tidy
from spinup.config.schema import RunConfig
from spinup.envs.goals import is_goal_env
from spinup.envs.source import Env, EnvLike, EnvSource, added_wrappers, env_name, plain_id, time_limit
from spinup.envs.spec import Spec
from spinup.envs.supply import EnvSupply
from spinup.envs.vector_supply import VectorSupply
from spinup.fast.compile import has_compiled_methods
from spinup.fast.toolchain import why_no_compiler
from spinup.runs.folder import FORMAT_VERSION, RunFolder, cpu_model, package_versions
from spinup.settings import as_data, listed, validate

# Compiling takes about as long as it saves over this many updates, or on-policy steps.
_UPDATES_TO_REPAY, _ROLLOUT_STEPS_TO_REPAY = 15_000, 200_000


@dataclass(frozen=True)
class RunPlan:
    cls: AlgorithmClass
    config: Any  # as the loop reads it
    own_config: Any  # the algorithm's Config, with one more field for each replay wrapper
    given: dict[str, Any]  # the settings that the user gave
    from_preset: dict[str, Any]  # those that the preset changed
    replay: ReplayPlan | None  # None for an on-policy method
    env_name: str
    spec: Spec
    device: torch.device
    folder: RunFolder
    saved: dict[str, Any] | None  # config.json, if the run had started before
    fixed_at_start: dict[str, Any]
    demos: Dataset | None

    @property
    def seed_bits(self) -> int:
        return self.fixed_at_start.get("seed_bits", 32)

    def default_name(self, leave_out: Collection[str] = ()) -> str:
        return experiment_name(self.cls, self.own_config, self.given, self.env_name, leave_out)

    def code_hashes(self) -> list[str]:
        return _code_hashes(self.cls, self.replay)

    def record(self) -> dict[str, Any]:
        """The content of config.json."""
        first = self.saved or {}
        gpu = {"gpu": torch.cuda.get_device_name(self.device)} if self.device.type == "cuda" else {}
        return as_data(self.own_config) | {
            "format_version": FORMAT_VERSION,
            "algorithm": algorithm_id(self.cls),
            "fixed_at_start": self.fixed_at_start,
            "versions": first.get("versions") or package_versions(),
            "hardware": first.get("hardware") or {"cpu": cpu_model(), **gpu},
        }

    def introduction(self) -> Iterator[str]:
        config = self.config
        yield f"{self.cls.__name__} on {self.env_name}, seed {config.seed}, in {self.folder.path}"
        if self.from_preset and config.preset != "none":
            yield f"Preset {config.preset}: " + ", ".join(f"{name} {value}" for name, value in self.from_preset.items())
        if config.init_from and self.saved is None:
            yield f"From {config.init_from}: the networks, the normaliser and the settings that shape them"
        if changed := continuing.changed_versions(self.saved or {}):
            yield f"This run began with {', '.join(changed)}. It goes on, but may differ from an unbroken run."
        for name in taken_names(self.cls.Config):
            yield f"{self.cls.__name__}.Config has its own {name}, so spinup's setting of that name is off."
        if self.spec.masks:
            yield "Taking only the actions that the environment's masks allow."
        if self.replay:
            usual = canonical_word(default_word(self.cls.Config)).split("+")
            left_out = [part for part in usual if part not in ("uniform", *canonical_word(config.replay).split("+"))]
            yield f"Replay: {config.replay}" + "".join(
                f" (no {part.upper()}; add +{part.lower()} for it)" for part in left_out
            )
        if self.demos:
            yield f"Demonstrations: {self.demos.size:,} steps, {config.demos_in_batch} in each batch"
        is_compiled, wanted = self.fixed_at_start["compiled"], _wants_compiling(self.cls, config, self.replay)
        if (is_compiled or wanted) and (reason := why_no_compiler()):
            yield f"Running eagerly, which is slower: {reason}."
        elif is_compiled:
            yield "Running compiled."
        elif wanted:
            yield "Running eagerly, as this run did at its first start."


def plan_run(cls: AlgorithmClass, env: EnvLike, settings: dict[str, Any]) -> RunPlan:
    """What `cls(env, **settings)` would do. It builds no network, and leaves no environment open."""
    settings = dict(settings)
    envs = supply_for(cls, env, settings.pop("test_env", None), settings)
    try:
        return plan_with(cls, envs, settings)
    finally:
        envs.close()


def supply_for(cls: AlgorithmClass, env: EnvLike, test_env: EnvLike | None, settings: dict[str, Any]) -> EnvSupply:
    ours = {"env_kwargs", "wrappers"} - {*taken_names(cls.Config)}
    given = {key: value for key, value in tidy(settings).items() if key in ours}
    envs = EnvSupply(env, test_env, validate(RunConfig, given).env_kwargs, listed(given.get("wrappers")))
    if settings.get("preprocess") == "grid":  # at once, since a large grid of booleans would be refused
        envs.source.preprocessing = "grid"
    made = envs.reference()
    return VectorSupply(envs, made) if isinstance(made, gym.vector.VectorEnv) else envs


def plan_with(cls: AlgorithmClass, envs: EnvSupply, settings: dict[str, Any]) -> RunPlan:
    env = envs.reference()
    spec = Spec(env.observation_space, env.action_space)
    checks.check_actions(cls, spec)
    given = tidy(settings) | {"env": envs.source.id or plain_id(env)}
    given |= envs.settings_implied(given)
    described = _task_for_presets(envs.source, env, spec, bool(given.get("real_robot")))
    own_config, replay, folder, saved, from_preset = resolve(cls, given, described)
    config = as_spinup_reads(own_config)
    envs.configure(config)
    env = envs.reference()
    masks = bool(saved["fixed_at_start"].get("masks")) if saved else abilities.uses_masks(cls, config, env, spec)
    spec = Spec(env.observation_space, env.action_space, config.goal_offset, config.frame_stack, masks)
    abilities.check_images(cls, spec)
    abilities.check_held_actions(config, spec)
    device = checks.find_device(config.device)
    checks.check_machine(config, spec, replay)
    if replay:
        checks.check_wrappers(replay, env, spec, config)
    demos = Dataset(config.demos, spec) if replay and config.demos else None
    fingerprint = demos.fingerprint() if demos else None
    task = _describe_task(env, spec)
    if saved is None:
        checks.warn_of_idle_settings(config, given, replay)
        checks.warn_of_loose_bounds(config, given, spec)
        checks.warn_of_long_path(folder)
        compiled = _wants_compiling(cls, config, replay) and why_no_compiler() is None
        fixed = task | {"schedule_steps": config.steps, "compiled": compiled, "code": _code_hashes(cls, replay)}
        fixed |= {"seed_bits": 31, "given_in_python": _given_in_python(replay), "masks": masks, "demos": fingerprint}
    else:
        fixed = saved["fixed_at_start"]
        # An id and its --env_kwargs are settings already; only a factory or an instance can change unseen.
        compared = {key: task[key] for key in (("env_name", "spaces") if envs.source.is_registered else task)}
        continuing.check_task(fixed, compared, spec, folder)
        continuing.check_demos(fixed, fingerprint, folder)
        continuing.check_budget(fixed, config, folder)
        continuing.check_code(fixed, _code_hashes(cls, replay), _given_in_python(replay), folder)
        if envs.test_source is envs.source and config.num_test_episodes and fixed.get("test_env"):
            envs.test_source = EnvSource(continuing.saved_test_env(fixed))
            envs.configure(config)
    if envs.test_source is not envs.source:
        fixed = fixed | {"test_env": envs.test_source.id or continuing.MADE_IN_PYTHON}
    return RunPlan(
        cls, config, own_config, given, from_preset, replay, described.title, spec, device, folder, saved, fixed, demos
    )


def _task_for_presets(source: EnvSource, env: Env, spec: Spec, is_real: bool) -> Task:
    title = source.id.rpartition(":")[2] if source.id and not source.is_registered else env_name(env)
    image_side = max((min(image.height, image.width) for image in spec.images.values()), default=0)
    return Task(env_name(env), title, is_goal_env(env, spec), source.is_registered and not is_real, image_side)


def _describe_task(env: Env, spec: Spec) -> dict[str, Any]:
    made_with = env.unwrapped.spec.kwargs if env.unwrapped.spec else {}
    kwargs: dict[str, Any] = {key: value for key, value in made_with.items() if isinstance(value, int | float | str)}
    kwargs.pop("render_mode", None)
    kwargs |= {"time limit": time_limit(env), "wrappers": added_wrappers(env)}
    return {"env_name": env_name(env), "spaces": spec.summary(), "env_arguments": json.dumps(kwargs, sort_keys=True)}


def _code_hashes(cls: AlgorithmClass, replay: ReplayPlan | None) -> list[str]:
    return code_hashes([cls, *map(type, replay.wrappers if replay else ())])


def _given_in_python(replay: ReplayPlan | None) -> list[str]:
    """The arguments of wrappers that config.json cannot hold."""
    names = {"reward_fn": "reward_fn", "terminated_fn": "terminated_fn", "_given_symmetry": "symmetry"}
    return sorted(
        {
            name
            for wrapper in (replay.wrappers if replay else ())
            for key, name in names.items()
            if vars(wrapper).get(key)
        }
    )


def _wants_compiling(cls: AlgorithmClass, config: Any, replay: ReplayPlan | None) -> bool:
    if replay:
        repays = (config.steps - config.update_after) * config.updates_per_step >= _UPDATES_TO_REPAY
    else:
        repays = config.steps >= _ROLLOUT_STEPS_TO_REPAY
    return has_compiled_methods(cls) and (config.compile == "on" or (config.compile == "auto" and repays))
