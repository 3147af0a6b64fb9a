"""Spinning Up's `load_policy_and_env` and `run_policy`."""

from collections.abc import Callable
from typing import Any

from spinup.core.policy import Policy
from spinup.deploy.episodes import play, print_episodes
from spinup.deploy.policy import load_policy, make_env_for
from spinup.envs.source import Env, EnvLike
from spinup.envs.wrapping import names_own_code
from spinup.errors import UsageError
from spinup.utils.adapters import algorithm_for


def load_policy_and_env(
    fpath: str,
    itr: int | str = "last",
    deterministic: bool = False,
    *,
    env: EnvLike | None = None,
    algorithm: Any = None,
    actor_critic: Any = None,
    ac_kwargs: dict[str, Any] | None = None,
    wrappers: Any = None,
) -> tuple[Env | None, Policy]:
    """`itr` is "last" or "best". Nothing is pickled, so name a class or environment of your own again.

    The environment is None if the run's was made by your own code and `env` is not given.
    """
    if itr not in ("last", "best", -1):
        raise UsageError(f"itr={itr!r}: a run keeps its 'last' and its 'best' policy, not one for each epoch.")
    algorithm = algorithm_for(fpath, actor_critic, ac_kwargs) if actor_critic else algorithm
    policy = load_policy(fpath, best=itr == "best", deterministic=deterministic, algorithm=algorithm)
    is_built_in = ":" not in (policy.config.env or ":") and (
        wrappers or not any(map(names_own_code, policy.config.wrappers))
    )
    can_be_made = env is not None or is_built_in
    return make_env_for(policy, env, wrappers=wrappers) if can_be_made else None, policy


def run_policy(
    env: Env | None,
    get_action: Callable[[Any], Any],
    max_ep_len: int | None = None,
    num_episodes: int = 100,
    render: bool = True,
) -> None:
    """An environment is drawn if it was made with a render_mode."""
    if env is None:
        raise UsageError(
            "The run's environment was made by your own code. Name it again: load_policy_and_env(..., env=env_fn)."
        )
    if render and env.render_mode is None:
        print('Nothing is drawn: pass an environment made with render_mode="human", or use the test_policy command.')
    print_episodes(play(env, get_action, num_episodes, max_ep_len))
