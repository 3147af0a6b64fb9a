"""The environments of one run: a reference to read spaces and goal functions from, and those that train and test."""

import contextlib
from collections.abc import Iterator
from typing import Any

from spinup.envs.checked import CheckedEnv
from spinup.envs.local import LocalEnvs
from spinup.envs.source import Env, EnvLike, EnvSource, env_name
from spinup.envs.spec import Spec
from spinup.envs.training import SeededEnvs, TrainingEnvs
from spinup.errors import UsageError
from spinup.seeding import derive_seed, side_stream


class EnvSupply:
    """Replay wrappers call the reference environment's functions, so it trains only if it is an instance.

    Another kind of environment, such as a batched simulator, is a subclass with its own `training_envs`.
    An algorithm takes such a supply in place of its environment.
    """

    def __init__(self, env: EnvLike, test_env: EnvLike | None = None, kwargs: dict[str, Any] | None = None) -> None:
        self.source = EnvSource(env, kwargs)
        self._test_source = self.source if test_env is None or test_env is env else EnvSource(test_env)
        self._reference: Env | None = None

    @property
    def tests_between_episodes(self) -> bool:
        """Whether one environment has to serve for both training and testing."""
        return self.source.is_instance and self._test_source is self.source

    def reference(self) -> Env:
        if self._reference is None:
            with side_stream(0):  # the run's seed may lie in its folder, which is named after the environment
                self._reference = self.source.make()
        return self._reference

    def close(self) -> None:
        env, self._reference = self._reference, None
        if env is not None:
            self.source.close(env)

    def use_kwargs(self, kwargs: dict[str, Any]) -> None:
        if kwargs != self.source.kwargs and not self.source.is_instance:
            self.close()
            self.source.kwargs = kwargs

    def check_count(self, num_envs: int, env_workers: int) -> None:
        if self.source.is_instance and (num_envs > 1 or env_workers):
            raise UsageError(
                "An environment instance is never copied. For num_envs or env_workers, pass an id or a factory."
            )

    @contextlib.contextmanager
    def opened(self, config: Any, spec: Spec) -> Iterator[tuple[TrainingEnvs, CheckedEnv]]:
        """The training environments and the test environment, which are closed after the block."""
        with contextlib.ExitStack() as stack:
            stack.callback(self.close)
            with side_stream(derive_seed(config.seed, "environments")):
                test = CheckedEnv(self.reference(), spec, config.max_ep_len)
                if self._test_source is not self.source:
                    test = _open(self._test_source, config, spec, stack)
                training = self.training_envs(config, spec, stack)
            yield training, test

    def training_envs(self, config: Any, spec: Spec, stack: contextlib.ExitStack) -> TrainingEnvs:
        """Open `config.num_envs` environments, and leave their closing to `stack`."""
        if config.env_workers:
            from spinup.envs.workers import WorkerEnvs

            if self.source.id is None and _open(self.source, config, spec, stack).env is self._reference:
                raise UsageError("The factory returns one and the same environment; drop env_workers.")
            seed = derive_seed(config.seed, "workers")
            group: LocalEnvs = stack.enter_context(
                WorkerEnvs(self.source, spec, config.max_ep_len, config.num_envs, config.env_workers, seed)
            )
        else:
            lanes = [_open(self.source, config, spec, stack) for _ in range(config.num_envs)]
            if any(lane.env is self._reference for lane in lanes):  # as `lambda: env` does
                if len(lanes) > 1:
                    raise UsageError("The factory returns one and the same environment, so num_envs must be 1.")
                self.source.is_instance = True
            group = LocalEnvs(lanes)
        return SeededEnvs(group, config.num_envs, spec.layout.width, config.seed, not self.source.is_instance)


def _open(source: EnvSource, config: Any, spec: Spec, stack: contextlib.ExitStack) -> CheckedEnv:
    env = source.make()
    stack.callback(source.close, env)
    if Spec(env.observation_space, env.action_space, spec.goal_offset).summary() != spec.summary():
        raise UsageError(f"{env_name(env)} has other spaces than the training environment, {spec.summary()}.")
    return CheckedEnv(env, spec, config.max_ep_len)
