"""Spinning Up's six training functions, with its parameters in its order and with its defaults.

Each also takes any other setting of its class as a keyword, and returns the log as a DataFrame.
"""

from collections.abc import Callable
from typing import Any

from spinup.algos import ALGORITHMS
from spinup.config.aliases import our_settings
from spinup.core.algorithm import OnPolicy
from spinup.errors import UsageError
from spinup.utils.adapters import adapt, storable
from spinup.utils.logx import default_output_dir
from spinup.utils.run_utils import EnvById, experiment_cpus


def _train(name: str, arguments: dict[str, Any]) -> Any:
    cls = ALGORITHMS[name]
    given: dict[str, Any] = {"preset": "spinningup", "num_cpu": experiment_cpus.get()} | arguments
    given |= given.pop("settings")
    env, actor_critic, ac_kwargs = given.pop("env_fn"), given.pop("actor_critic"), given.pop("ac_kwargs") or {}
    logger_kwargs = dict(given.pop("logger_kwargs") or {})
    if logger_kwargs.pop("output_fname", "progress.txt") != "progress.txt":
        raise UsageError("A run's log is always progress.txt; drop output_fname from logger_kwargs.")
    given = logger_kwargs | given
    given["output_dir"] = given.get("output_dir") or default_output_dir()
    if "steps" in given:
        del given["epochs"]
    if (kind := given.pop("algo", "trpo")) == "npg":
        given["backtrack_iters"] = 0
    elif kind != "trpo":
        raise UsageError(f"algo={kind!r} should be 'trpo' or 'npg'.")
    env_kwargs, on_policy = given.pop("env_kwargs", {}), issubclass(cls, OnPolicy)
    if actor_critic is None:
        settings = our_settings(given | {"ac_kwargs": ac_kwargs}, on_policy)
    else:
        cls = adapt(cls, actor_critic, ac_kwargs)
        settings = our_settings(given, on_policy) | {"ac_kwargs": storable(ac_kwargs)}
    return cls(env.id if isinstance(env, EnvById) else env, env_kwargs=env_kwargs, **settings).learn()


def vpg_pytorch(
    env_fn: Callable[[], Any],
    actor_critic: Any = None,
    ac_kwargs: dict[str, Any] | None = None,
    seed: int = 0,
    steps_per_epoch: int = 4000,
    epochs: int = 50,
    gamma: float = 0.99,
    pi_lr: float = 3e-4,
    vf_lr: float = 1e-3,
    train_v_iters: int = 80,
    lam: float = 0.97,
    max_ep_len: int = 1000,
    logger_kwargs: dict[str, Any] | None = None,
    save_freq: int = 10,
    **settings: Any,
) -> Any:
    return _train("vpg", locals())


def trpo_pytorch(
    env_fn: Callable[[], Any],
    actor_critic: Any = None,
    ac_kwargs: dict[str, Any] | None = None,
    seed: int = 0,
    steps_per_epoch: int = 4000,
    epochs: int = 50,
    gamma: float = 0.99,
    delta: float = 0.01,
    vf_lr: float = 1e-3,
    train_v_iters: int = 80,
    damping_coeff: float = 0.1,
    cg_iters: int = 10,
    backtrack_iters: int = 10,
    backtrack_coeff: float = 0.8,
    lam: float = 0.97,
    max_ep_len: int = 1000,
    logger_kwargs: dict[str, Any] | None = None,
    save_freq: int = 10,
    algo: str = "trpo",
    **settings: Any,
) -> Any:
    return _train("trpo", locals())


def ppo_pytorch(
    env_fn: Callable[[], Any],
    actor_critic: Any = None,
    ac_kwargs: dict[str, Any] | None = None,
    seed: int = 0,
    steps_per_epoch: int = 4000,
    epochs: int = 50,
    gamma: float = 0.99,
    clip_ratio: float = 0.2,
    pi_lr: float = 3e-4,
    vf_lr: float = 1e-3,
    train_pi_iters: int = 80,
    train_v_iters: int = 80,
    lam: float = 0.97,
    max_ep_len: int = 1000,
    target_kl: float = 0.01,
    logger_kwargs: dict[str, Any] | None = None,
    save_freq: int = 10,
    **settings: Any,
) -> Any:
    return _train("ppo", locals())


def ddpg_pytorch(
    env_fn: Callable[[], Any],
    actor_critic: Any = None,
    ac_kwargs: dict[str, Any] | None = None,
    seed: int = 0,
    steps_per_epoch: int = 4000,
    epochs: int = 100,
    replay_size: int = 1_000_000,
    gamma: float = 0.99,
    polyak: float = 0.995,
    pi_lr: float = 1e-3,
    q_lr: float = 1e-3,
    batch_size: int = 100,
    start_steps: int = 10_000,
    update_after: int = 1000,
    update_every: int = 50,
    act_noise: float = 0.1,
    num_test_episodes: int = 10,
    max_ep_len: int = 1000,
    logger_kwargs: dict[str, Any] | None = None,
    save_freq: int = 1,
    **settings: Any,
) -> Any:
    return _train("ddpg", locals())


def td3_pytorch(
    env_fn: Callable[[], Any],
    actor_critic: Any = None,
    ac_kwargs: dict[str, Any] | None = None,
    seed: int = 0,
    steps_per_epoch: int = 4000,
    epochs: int = 100,
    replay_size: int = 1_000_000,
    gamma: float = 0.99,
    polyak: float = 0.995,
    pi_lr: float = 1e-3,
    q_lr: float = 1e-3,
    batch_size: int = 100,
    start_steps: int = 10_000,
    update_after: int = 1000,
    update_every: int = 50,
    act_noise: float = 0.1,
    target_noise: float = 0.2,
    noise_clip: float = 0.5,
    policy_delay: int = 2,
    num_test_episodes: int = 10,
    max_ep_len: int = 1000,
    logger_kwargs: dict[str, Any] | None = None,
    save_freq: int = 1,
    **settings: Any,
) -> Any:
    return _train("td3", locals())


def sac_pytorch(
    env_fn: Callable[[], Any],
    actor_critic: Any = None,
    ac_kwargs: dict[str, Any] | None = None,
    seed: int = 0,
    steps_per_epoch: int = 4000,
    epochs: int = 100,
    replay_size: int = 1_000_000,
    gamma: float = 0.99,
    polyak: float = 0.995,
    lr: float = 1e-3,
    alpha: float = 0.2,
    batch_size: int = 100,
    start_steps: int = 10_000,
    update_after: int = 1000,
    update_every: int = 50,
    num_test_episodes: int = 10,
    max_ep_len: int = 1000,
    logger_kwargs: dict[str, Any] | None = None,
    save_freq: int = 1,
    **settings: Any,
) -> Any:
    return _train("sac", locals())
