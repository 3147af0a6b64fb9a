"""The environments of one run: a reference to read spaces and goal functions from, and those that train and test."""

import contextlib
import functools
import gc
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import gymnasium as gym

from spinup.envs.checked import CheckedEnv
from spinup.envs.local import LocalEnvs
from spinup.envs.source import Env, EnvLike, EnvSource, env_name, time_limit
from spinup.envs.spec import Spec
from spinup.envs.training import SeededEnvs, TrainingEnvs
from spinup.envs.wrapping import WrapperLike
from spinup.errors import UsageError, warn
from spinup.seeding import CPU, GlobalGenerators, derive_seed, episode_seed, side_stream


class TestEnvs(NamedTuple):
    group: LocalEnvs
    lanes: int  # episodes that can be played side by side
    time_limit: int | None


class EnvSupply:
    """The reference plays the test episodes. It also trains if it is the only one, or is otherwise idle.

    Another kind of environment is a subclass with its own `training_envs`.
    An algorithm takes such a supply in place of its environment.
    """

    def __init__(
        self,
        env: EnvLike,
        test_env: EnvLike | None = None,
        kwargs: dict[str, Any] | None = None,
        wrappers: Sequence[WrapperLike] = (),
    ) -> None:
        self.source = EnvSource(env, kwargs, wrappers)
        self.test_source = self.source if test_env is None or test_env is env else EnvSource(test_env, None, wrappers)
        self._reference_index = 0
        self._reference: Env | None = None
        self.tests_between_episodes = False  # whether one environment serves for both, once they are opened

    def reference(self) -> Env:
        if self._reference is None:
            with side_stream(0):  # the run's seed may lie in its folder, which is named after the environment
                is_factory = self.source.factory() is not None
                earlier = [each for each in gc.get_objects() if issubclass(type(each), gym.Env)] if is_factory else []
                before = _random_state()
                self._reference = self.source.make_any(self._reference_index)
                self._drew_at_random = _random_state() != before
            self._existed_before = any(each is self._reference.unwrapped for each in earlier)  # as with `lambda: env`
        return self._reference

    def close(self) -> None:
        env, self._reference = self._reference, None
        if env is not None:
            self.source.close(env)

    def settings_implied(self, given: dict[str, Any]) -> dict[str, Any]:
        """Those that this kind of environment decides."""
        return {}

    def configure(self, config: Any) -> None:
        """Take up the run's settings, which may differ from those that the reference was made with."""
        index = config.num_envs if self.source.takes("env_index") and not config.real_robot else 0
        if self.source.configure(config) or index != self._reference_index:
            self.close()
        self._reference_index = index
        self.test_source.preprocessing, self.test_source.wrappers = config.preprocess, self.source.wrappers
        if (self.source.is_instance or config.real_robot) and (config.num_envs > 1 or config.env_workers):
            raise UsageError(
                "With --real_robot there is one environment, in this process. Drop --num_envs and --env_workers."
                if config.real_robot
                else "An environment instance is never copied. For num_envs or env_workers, pass an id or a factory."
            )

    @contextlib.contextmanager
    def opened(self, config: Any, spec: Spec, seed_bits: int) -> Iterator[tuple[TrainingEnvs, TestEnvs]]:
        """The training environments and the test environments, which are closed after the block."""
        self._seeds = functools.partial(episode_seed, seed_bits, config.seed)
        with contextlib.ExitStack() as stack:
            stack.callback(self.close)
            with side_stream(derive_seed(config.seed, "environments")):
                self._test = CheckedEnv(self.reference(), spec, config.max_ep_len)
                if self.test_source is not self.source and config.num_test_episodes:
                    self._test = _open(self.test_source, config, spec, stack, config.num_envs + 1)
                training = self.training_envs(config, spec, stack)
                tests = TestEnvs(*self._test_group(config, spec, stack), time_limit(self._test.env))
            yield training, tests

    def _test_group(self, config: Any, spec: Spec, stack: contextlib.ExitStack) -> tuple[LocalEnvs, int]:
        count = min(config.env_workers, config.num_test_episodes)
        if count < 2 or self.test_source is not self.source:  # a test_env may be a device that there is one of
            return LocalEnvs([self._test]), 1
        from spinup.envs.workers import WorkerEnvs

        indices = range(config.num_envs + 1, config.num_envs + 1 + count)
        seed = derive_seed(config.seed, "test workers")
        return stack.enter_context(WorkerEnvs(self.source, spec, config.max_ep_len, indices, count, seed)), count

    def training_envs(self, config: Any, spec: Spec, stack: contextlib.ExitStack) -> TrainingEnvs:
        """Open `config.num_envs` environments, and leave their closing to `stack`."""
        reference, is_only = self.reference(), self.source.is_instance or config.real_robot
        if config.env_workers:
            from spinup.envs.workers import WorkerEnvs

            may_repeat = self.source.id is None and not self.source.takes("env_index")
            if may_repeat and _open(self.source, config, spec, stack, 0).env.unwrapped is reference.unwrapped:
                raise UsageError("The factory returns one and the same environment; drop env_workers.")
            seed = derive_seed(config.seed, "workers")
            group: LocalEnvs = stack.enter_context(
                WorkerEnvs(self.source, spec, config.max_ep_len, range(config.num_envs), config.env_workers, seed)
            )
        else:
            is_idle = not config.num_test_episodes or self._test.env is not reference
            is_spare = is_only or (is_idle and config.num_envs == 1 and not self._reference_index)
            if is_spare and self._existed_before:
                self.source.is_instance = is_only = True
            elif is_spare and self._drew_at_random and not is_only:  # or every seed would get the same draws
                self.close()
                reference = self._reference = self.source.make()
            lanes = [CheckedEnv(reference, spec, config.max_ep_len)] if is_spare else []
            lanes += [_open(self.source, config, spec, stack, index) for index in range(len(lanes), config.num_envs)]
            if len({id(lane.env.unwrapped) for lane in lanes}) < len(lanes):
                self.source.is_instance = True
                raise UsageError("The factory returns one and the same environment, so num_envs must be 1.")
            if not is_spare and lanes[0].env.unwrapped is reference.unwrapped:  # as `lambda: env` does
                self.source.is_instance = is_only = True
            self.tests_between_episodes = any(lane.env.unwrapped is self._test.env.unwrapped for lane in lanes)
            group = LocalEnvs(lanes)
        return SeededEnvs(group, config.num_envs, spec.rows.width, self._seeds, may_replay=not is_only)


def _random_state() -> tuple[Any, ...]:
    """It differs once a global generator has been used or seeded."""
    state = GlobalGenerators(CPU).state_dict()
    return (
        state["torch"].numpy().tobytes(),
        state["numpy"]["state"]["key"].tobytes(),
        state["numpy"]["state"]["pos"],
        state["python"],
    )


def _open(source: EnvSource, config: Any, spec: Spec, stack: contextlib.ExitStack, index: int) -> CheckedEnv:
    env = source.make(index)
    stack.callback(source.close, env)
    theirs = Spec(env.observation_space, env.action_space)
    if theirs.summary() != spec.summary():
        raise UsageError(f"{env_name(env)} has other spaces than the training environment, {spec.summary()}.")
    if difference := spec.other_meaning(theirs):
        warn(f"{env_name(env)} differs from the training environment, whose actions it gets: {difference}.")
    return CheckedEnv(env, spec, config.max_ep_len)
