"""A run before it trains: its settings, environments, networks and folder."""

import contextlib
import json
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Any

import torch

from spinup.buffers.plan import canonical_word
from spinup.core import checks
from spinup.core.agent import Agent
from spinup.core.config import ReplayConfig
from spinup.core.feeds import ReplayFeed, RolloutFeed
from spinup.core.process import find_device, torch_threads
from spinup.core.resolve import Resolved, algorithm_id, as_data, experiment_name, resolve, tidy
from spinup.core.streams import side_stream
from spinup.core.warm_start import warm_start
from spinup.envs.goals import is_goal_env
from spinup.envs.group import LaneGroup
from spinup.envs.lane import Lane
from spinup.envs.source import (
    Env,
    EnvLike,
    EnvSource,
    added_wrappers,
    env_name,
    plain_id,
    stateful_wrapper_warning,
    time_limit,
)
from spinup.envs.spec import Spec
from spinup.errors import UsageError, warn
from spinup.nets.compile import has_compiled_methods, why_no_compiler
from spinup.runs.folder import FORMAT_VERSION, cpu_model, package_versions
from spinup.seeding import derive_seed
from spinup.settings import validate

if TYPE_CHECKING:
    from spinup.core.algorithm import Algorithm

# Compiling takes about as long as it saves over this many updates, or on-policy steps.
_UPDATES_TO_REPAY, _ROLLOUT_STEPS_TO_REPAY = 15_000, 200_000


class Run:
    """Checks everything that can be checked up front, and writes nothing."""

    def __init__(self, cls: "type[Algorithm]", env: EnvLike, test_env: EnvLike | None, given: dict[str, Any]) -> None:
        self._cls, given = cls, tidy(given)
        kwargs = validate(ReplayConfig, {key: given[key] for key in ("env_kwargs",) if key in given}).env_kwargs
        self._source = EnvSource(env, kwargs)
        self._test_source = self._source if test_env is None or test_env is env else EnvSource(test_env)
        self.env: Env = self._make_first_env()
        plain_spec = Spec(self.env.observation_space, self.env.action_space)
        checks.check_actions(cls, plain_spec)
        given = given | {"env": self._source.id or plain_id(self.env)}
        self.resolved: Resolved = resolve(cls, given, env_name(self.env), is_goal_env(self.env, plain_spec))
        self.config, self.folder = self.resolved.config, self.resolved.folder
        if self.config.env_kwargs != kwargs and not self._source.is_instance:  # from the saved run
            self.env.close()
            self._source.kwargs = self.config.env_kwargs
            self.env = self._make_first_env()
        self.spec = Spec(self.env.observation_space, self.env.action_space, self.config.goal_offset)
        if self._source.is_instance and (self.config.num_envs > 1 or self.config.env_workers):
            raise UsageError(
                "An environment instance is never copied. For num_envs or env_workers, pass an id or a factory."
            )
        self.device = find_device(self.config.device)
        checks.check_machine(self.config, self.spec)
        self.fixed = self._fix_at_start()
        self.steps = 0
        self.has_started = self._env_is_closed = False

    def _make_first_env(self) -> Env:
        # The run's seed may lie in its folder, which is named after the environment.
        with side_stream(0, torch.device("cpu")):
            return self._source.make()

    @property
    def progress(self) -> float:
        return min(self.steps / self.fixed["schedule_steps"], 1.0)

    @property
    def is_instance(self) -> bool:
        return self._source.is_instance

    @property
    def tests_between_episodes(self) -> bool:
        return self.is_instance and self._test_source is self._source

    def default_name(self, leave_out: Collection[str] = ()) -> str:
        return experiment_name(self._cls, self.config, self.resolved.given, env_name(self.env), leave_out)

    def _fix_at_start(self) -> dict[str, Any]:
        spec = self.env.unwrapped.spec
        kwargs: dict[str, Any] = {
            k: v for k, v in (spec.kwargs if spec else {}).items() if isinstance(v, int | float | str)
        }
        kwargs.pop("render_mode", None)
        kwargs |= {"time limit": time_limit(self.env), "wrappers": added_wrappers(self.env)}
        task = {
            "env_name": env_name(self.env),
            "spaces": self.spec.summary(),
            "env_arguments": json.dumps(kwargs, sort_keys=True),
        }
        if (saved := self.resolved.saved) is None:
            return task | {"schedule_steps": self.config.steps, "compiled": self._should_compile()}
        fixed = saved["fixed_at_start"]
        # An id and its --env_kwargs are settings already; only a factory or an instance can change unseen.
        for key in ("env_name", "spaces") if self._source.id else task:
            if fixed.get(key) != task[key]:
                raise UsageError(
                    f"The run in {self.folder.path} has the environment {fixed.get(key)}, not {task[key]}. "
                    "Use another --exp_name for a new experiment, or replace the run with --overwrite."
                )
        if not (isinstance(fixed.get("schedule_steps"), int) and fixed["schedule_steps"] > 0 and "compiled" in fixed):
            raise UsageError(f"fixed_at_start in {self.folder.config} is damaged. Restore the file from a copy.")
        if self.config.steps > fixed["schedule_steps"] and self.config.is_spent_at_end:
            raise UsageError(
                f"This run cannot go past {fixed['schedule_steps']:,} steps: its learning rate decays to zero there. "
                f"Start a longer one under another --exp_name, with --init_from {self.folder.path} to keep its "
                "networks."
            )
        return fixed

    def _should_compile(self) -> bool:
        return self._wants_compiling() and why_no_compiler() is None

    def _wants_compiling(self) -> bool:
        config = self.config
        if isinstance(config, ReplayConfig):
            repays = (config.steps - config.update_after) * config.updates_per_step >= _UPDATES_TO_REPAY
        else:
            repays = config.steps >= _ROLLOUT_STEPS_TO_REPAY
        return has_compiled_methods(self._cls) and (config.compile == "on" or (config.compile == "auto" and repays))

    def build(self, algorithm: "Algorithm") -> None:
        with torch_threads(self.config.threads), side_stream(derive_seed(self.config.seed, "build"), self.device):
            self.agent = Agent(algorithm, self.config, self.spec, self.device)
        self.new_feed()  # so that a wrapper refuses an environment now
        self.agent.snapshot()  # names the state that cannot be saved
        if self.resolved.saved is None:
            checks.warn_of_idle_settings(self.resolved)
        if self.config.init_from and not any(self.folder.checkpoints.glob("state-*") if self.resolved.saved else ()):
            warm_start(self.agent, self.config.init_from)
        if message := stateful_wrapper_warning(self.env):
            warn(message)

    def new_feed(self) -> ReplayFeed | RolloutFeed:
        plan = self.resolved.replay
        return ReplayFeed(self.agent, plan, self.env) if plan else RolloutFeed(self.agent)

    @contextlib.contextmanager
    def environments(self) -> Iterator[tuple[LaneGroup, Lane]]:
        """The training lanes and the test lane. Wrappers call `self.env`, so it trains only if it is an instance."""
        config = self.config
        with contextlib.ExitStack() as stack:

            def lane(source: EnvSource, env: Env | None = None) -> Lane:
                env = env or source.make()
                stack.callback(source.close, env)
                if Spec(env.observation_space, env.action_space, config.goal_offset).summary() != self.spec.summary():
                    raise UsageError(
                        f"{env_name(env)} has other spaces than the training environment, {self.spec.summary()}."
                    )
                return Lane(env, self.spec, config.max_ep_len)

            with side_stream(derive_seed(config.seed, "environments"), self.device):
                if self._env_is_closed:
                    self.env = self._make_first_env()
                self._env_is_closed = not self.is_instance
                test = lane(self._source, self.env)
                if self._test_source is not self._source:
                    test = lane(self._test_source)
                if config.env_workers:
                    from spinup.envs.workers import WorkerGroup

                    if self._source.id is None and lane(self._source).env is self.env:
                        raise UsageError("The factory returns one and the same environment; drop env_workers.")
                    seed = derive_seed(config.seed, "workers")
                    workers = WorkerGroup(
                        self._source, self.spec, config.max_ep_len, config.num_envs, config.env_workers, seed
                    )
                    group: LaneGroup = stack.enter_context(workers)
                else:
                    lanes = [lane(self._source) for _ in range(config.num_envs)]
                    if any(made.env is self.env for made in lanes):  # as `lambda: env` does
                        if len(lanes) > 1:
                            raise UsageError("The factory returns one and the same environment, so num_envs must be 1.")
                        self._source.is_instance, self._env_is_closed = True, False
                    group = LaneGroup(lanes)
            yield group, test

    def record(self) -> dict[str, Any]:
        """The content of config.json."""
        first = self.resolved.saved or {}
        gpu = {"gpu": torch.cuda.get_device_name(self.device)} if self.device.type == "cuda" else {}
        return as_data(self.config) | {
            "format_version": FORMAT_VERSION,
            "algorithm": algorithm_id(self._cls),
            "fixed_at_start": self.fixed,
            "versions": first.get("versions") or package_versions(),
            "hardware": first.get("hardware") or {"cpu": cpu_model(), **gpu},
        }

    def introduction(self) -> Iterator[str]:
        config, changes = self.config, self.resolved.from_preset
        yield f"{self._cls.__name__} on {env_name(self.env)}, seed {config.seed}, in {self.folder.path}"
        if changes and config.preset != "none":
            yield f"Preset {config.preset}: " + ", ".join(f"{name} {value}" for name, value in changes.items())
        if config.init_from and self.resolved.saved is None:
            yield f"From {config.init_from}: the networks, the normaliser and the settings that shape them"
        if isinstance(config, ReplayConfig):
            usual = canonical_word(self._cls.Config.model_fields["replay"].default).split("+")
            left_out = [
                part.upper() for part in usual if part not in ("uniform", *canonical_word(config.replay).split("+"))
            ]
            yield f"Replay: {config.replay}" + "".join(f" (no {part}; add +{part.lower()} for it)" for part in left_out)
        if (self.fixed["compiled"] or self._wants_compiling()) and (reason := why_no_compiler()):
            yield f"Running eagerly, which is slower: {reason}."
        elif self.fixed["compiled"]:
            yield "Running compiled: the first update takes up to a minute."
        elif self._wants_compiling():
            yield "Running eagerly, as this run did at its first start."
