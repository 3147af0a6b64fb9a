"""From what the user gave to a run's settings: class defaults, then a preset or the saved run, then the user's."""

import functools
from collections.abc import Collection
from typing import Any

from pydantic import Field, create_model

from spinup.buffers.plan import WRAPPERS, ReplayPlan, canonical_word, plan_replay, split_word, with_default_wrappers
from spinup.buffers.wrapper import Wrapper
from spinup.config.aliases import ALIASES
from spinup.config.history import earlier_values, taken_names
from spinup.config.identity import AlgorithmClass, algorithm_id, short_name
from spinup.config.preset_file import read_preset_file
from spinup.config.presets import Task, merge, preset_settings
from spinup.config.roles import is_learning
from spinup.config.schema import ReplayConfig, RolloutConfig, RunConfig, uses_replay
from spinup.envs.wrapping import same_wrappers, saved_wrappers
from spinup.errors import UsageError, warn
from spinup.naming import default_name, flatten, nest, run_path, user_path
from spinup.runs.folder import RECORD_KEYS, RunFolder
from spinup.runs.warm_start import inherited_settings
from spinup.settings import as_data, validate

# These belong to one start of a run, and are not taken over from its config.json.
_THIS_START_ONLY = ("max_time", "overwrite", "quiet", "data_dir", "output_dir", "datestamp", "epochs")


def tidy(given: dict[str, Any]) -> dict[str, Any]:
    """Spell out aliases, and gather "group:key" names into groups."""
    renamed = {ALIASES.get(key, key): value for key, value in given.items()}
    if len(renamed) < len(given):
        twice = next(key for key in given if ALIASES.get(key) in given)
        raise UsageError(f"--{twice} and --{ALIASES[twice]} are the same setting; give one.")
    try:
        return nest(renamed)
    except ValueError as error:
        raise UsageError(f"--{error}.") from None


def resolve(
    cls: AlgorithmClass, given: dict[str, Any], task: Task
) -> tuple[Any, ReplayPlan | None, RunFolder, dict[str, Any] | None, dict[str, Any]]:
    """The settings, the replay, the folder, its config.json if it has one, and what the preset changed.

    `given` gains the settings that replay objects carry, and the experiment's name.
    """
    _check_config_class(cls)
    plan = None
    if uses_replay(cls.Config) and "replay" in given:
        plan = plan_replay(given["replay"])
        given.update(_with_plan(given, plan))
    preset = preset_settings(str(given.get("preset", cls.Config.model_fields["preset"].default)), cls, task)
    inherited = (
        inherited_settings(cls.Config, algorithm_id(cls), str(given["init_from"])) if given.get("init_from") else {}
    )
    preset = {name: value for name, value in preset.items() if name not in (*inherited, *taken_names(cls.Config))}
    from_file = read_preset_file(user_path(given["preset"]))[1] if str(given.get("preset")).endswith(".toml") else {}
    if "num_envs" in preset.keys() - from_file.keys() and not _suits_several_envs(given, preset["num_envs"]):
        del preset["num_envs"]

    # The folder may hold the settings, so it has to be found before they are known.
    place = validate(RunConfig, {key: given[key] for key in _PLACE if key in given})
    if place.output_dir is None:
        draft, _ = _configure(cls, preset | inherited, given, plan)
        name = place.exp_name or experiment_name(cls, draft, given, task.title)
        folder = RunFolder(run_path(place.data_dir, name, place.seed, place.datestamp))
        given["exp_name"] = name
    else:
        folder = RunFolder(place.output_dir)

    saved = None if place.overwrite else folder.read_config()
    if saved is not None:
        config, plan = _continue(cls, saved, given, plan, folder)
        _check_preset_file(from_file, given, saved, folder)
        return config, plan, folder, saved, {}
    config, plan = _configure(cls, preset | inherited, given, plan)
    for name in from_file.keys() - type(config).model_fields.keys():
        raise UsageError(f"{given['preset']} sets {name}.*, but the replay has no {name}. Add it, or drop those.")
    if config.exp_name is None:
        config = config.model_copy(update={"exp_name": experiment_name(cls, config, given, task.title)})
    if plan is None and config.test_every is None:
        config = config.model_copy(update={"test_every": max(config.steps // 20, config.steps_per_epoch)})
    return config, plan, folder, None, _changes(config, preset, given)


def _check_preset_file(
    from_file: dict[str, Any], given: dict[str, Any], saved: dict[str, Any], folder: RunFolder
) -> None:
    """A run keeps its saved settings, so an edit to the file would otherwise go unheeded."""
    before, typed = dict(flatten(saved)), dict(flatten(given))
    for name, value in flatten(from_file):
        if is_learning(name) and name not in (*typed, "replay") and before.get(name, value) != value:
            warn(
                f"{given['preset']} has {name} {value}, but the run in {folder.path} began with {before[name]}, and "
                "keeps it. For a new run, use another --exp_name, or --overwrite."
            )


def _suits_several_envs(given: dict[str, Any], count: int) -> bool:
    """A preset's number of environments gives way to epochs or workers that it does not fit."""
    sizes = given.get("steps_per_epoch", count), given.get("env_workers", 0)
    return (
        all(isinstance(size, int | float) for size in sizes)
        and isinstance(count, int)
        and count > 0
        and sizes[0] % count == 0
        and sizes[1] <= count
    )


_PLACE = ("exp_name", "data_dir", "output_dir", "datestamp", "overwrite", "seed")


def experiment_name(
    cls: type, config: RunConfig, given: dict[str, Any], env_name: str, leave_out: Collection[str] = ()
) -> str:
    """Made from the learning settings that the user gave."""
    typed = flatten(_typed_values(config, given))
    named = {key: value for key, value in typed if is_learning(key) and key not in ("env", "seed", *leave_out)}
    return default_name(short_name(algorithm_id(cls)), env_name, named)


def _check_config_class(cls: AlgorithmClass) -> None:
    base = next(c for c in cls.__mro__ if c.__module__.startswith("spinup.") and "Config" in vars(c))
    needed = RolloutConfig if issubclass(vars(base)["Config"], RolloutConfig) else ReplayConfig
    if not issubclass(cls.Config, needed):
        raise UsageError(f"{cls.__name__}.Config must subclass spinup.{base.__name__}.Config.")
    for name in (*RECORD_KEYS, *ALIASES, "test_env"):
        if name in cls.Config.model_fields:
            raise UsageError(f"{cls.__name__}.Config.{name} takes a name that spinup uses; rename it.")


def _with_plan(given: dict[str, Any], plan: ReplayPlan) -> dict[str, Any]:
    """Add the settings that wrapper objects carry."""
    typed = dict(flatten({key: value for key, value in given.items() if key != "replay"}))
    for name, value in flatten(plan.settings()):
        if typed.get(name, value) != value:
            raise UsageError(f"{name} is {typed[name]} as a setting, but {value} in the replay object; give it once.")
    return merge(given, plan.settings())


@functools.cache
def config_with_groups(base: type[RunConfig], wrappers: tuple[type[Wrapper], ...]) -> type[RunConfig]:
    groups: dict[str, Any] = {w.name: (w.Config, Field(default_factory=w.Config)) for w in wrappers}
    for name in groups.keys() & base.model_fields.keys():
        raise UsageError(f"A replay wrapper and a setting are both called {name}; give the wrapper another `name`.")
    return create_model("Config", __base__=base, **groups) if groups else base


def _configure(
    cls: AlgorithmClass, lower: dict[str, Any], given: dict[str, Any], plan: ReplayPlan | None
) -> tuple[Any, ReplayPlan | None]:
    values = merge(lower, given)
    wrappers: list[Wrapper] = []
    if uses_replay(cls.Config):
        plan = plan or plan_replay(values.get("replay", cls.Config.model_fields["replay"].default))
        wrappers, values["replay"] = plan.wrappers, plan.word
        for name in WRAPPERS.keys() - {wrapper.name for wrapper in wrappers} - cls.Config.model_fields.keys():
            if name in given:
                raise UsageError(
                    f"--{name}:* would do nothing, since the replay is {plan.word}. Add {name} to --replay."
                )
            values.pop(name, None)
    for wrapper in wrappers:
        group = values.get(wrapper.name, {})
        if not isinstance(group, dict):
            raise UsageError(f"--{wrapper.name} is a group of settings; write --{wrapper.name}:KEY VALUE.")
        values[wrapper.name] = wrapper.config = validate(wrapper.Config, group, f"{wrapper.name}:")
    config = validate(config_with_groups(cls.Config, tuple(map(type, wrappers))), values)
    if config.epochs is not None:
        steps = config.epochs * config.steps_per_epoch
        if values.get("steps", steps) != steps:
            raise UsageError(f"--epochs {config.epochs} means {steps} steps, but --steps is {config.steps}; give one.")
        config = config.model_copy(update={"steps": steps})
    return config, plan


def _typed_values(config: RunConfig, given: dict[str, Any]) -> dict[str, Any]:
    """The given settings in their validated form, so that 1e3 and 1000 are one."""
    data = as_data(config)
    return {
        key: {inner: data[key][inner] for inner in value}
        if isinstance(value, dict) and key != "env_kwargs"
        else data[key]
        for key, value in given.items()
    }


def _changes(config: RunConfig, preset: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    final, typed, fields = dict(flatten(as_data(config))), dict(flatten(given)), type(config).model_fields
    return {
        name: final[name]
        for name, _ in flatten(preset)
        if name in final and name not in typed and (":" in name or getattr(config, name) != fields[name].default)
    }


def _continue(
    cls: AlgorithmClass, saved: dict[str, Any], given: dict[str, Any], plan: ReplayPlan | None, folder: RunFolder
) -> tuple[Any, ReplayPlan | None]:
    """The saved settings, with the user's on top as long as they leave the learning as it was."""
    flag = "--output_dir" if given.get("output_dir") else "--exp_name"
    other_run = f"Use another {flag} for a new experiment, or replace the run in {folder.path} with --overwrite."
    if short_name(saved["algorithm"]) != short_name(algorithm_id(cls)):
        raise UsageError(f"The folder holds a run of {short_name(saved['algorithm'])}, not {cls.__name__}. {other_run}")
    old = earlier_values(cls.Config) | {
        key: value for key, value in saved.items() if key not in RECORD_KEYS and key not in _THIS_START_ONLY
    }
    if uses_replay(cls.Config):
        word = str(old.get("replay"))
        if plan and canonical_word(plan.word) != canonical_word(word):
            raise UsageError(f"--replay {plan.word} disagrees with the run's {word}. {other_run}")
        plan = plan or with_default_wrappers(word, cls.Config)
        if not plan and any(":" in part for part in split_word(word)):
            raise UsageError(
                "This run uses a wrapper of your own, and a run folder never imports code. Name it again: "
                f"--replay {word}"
            )
    config, plan = _configure(cls, old, given, plan)
    if "wrappers" not in taken_names(cls.Config):
        saved_wrappers(earlier := old.get("wrappers", ()), given.get("wrappers"))
        if not same_wrappers(config.wrappers, earlier):
            raise UsageError(
                f"--wrappers {list(config.wrappers)} disagrees with the run's {list(earlier)}. {other_run}"
            )
    # A setting that is newer than the run was at its default.
    before = dict(flatten(as_data((ReplayConfig if plan else RunConfig)()) | old))
    for name, value in flatten(_typed_values(config, given)):
        if (
            is_learning(name)
            and name not in {"replay", "env", "wrappers", "demos"} - {*taken_names(cls.Config)}
            and before.get(name, None if ":" in name else value) != value
        ):
            raise UsageError(f"--{name} {value} disagrees with the run's {before.get(name)}. {other_run}")
    return config, plan
