"""Playing a policy for some episodes, and summing them up."""

import statistics
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from spinup.core.policy import Policy
from spinup.envs.checked import success_of
from spinup.envs.masks import mask_reader
from spinup.envs.source import Env


class Episode(NamedTuple):
    total: float
    length: int
    success: bool | None


def play(
    env: Env,
    policy: Callable[..., Any],
    episodes: int,
    max_ep_len: int | None = None,
    seed: int | None = None,
    watch: Callable[[], Any] = lambda: None,
) -> Iterator[Episode]:
    """`watch` is called at each state, to draw it."""
    mask_of = mask_reader(env) if isinstance(policy, Policy) and policy.spec.masks else None
    for number in range(episodes):
        obs, info = env.reset(seed=None if seed is None else seed + number)
        getattr(policy, "reset", lambda: None)()  # a plain function has no memory
        total, length, over = 0.0, 0, False
        watch()
        while not over:
            action = policy(obs, mask=mask_of(info)) if mask_of else policy(obs)
            obs, reward, terminated, truncated, info = env.step(action)
            total, length = total + float(reward), length + 1
            over = terminated or truncated or length == max_ep_len
            watch()
        yield Episode(total, length, success_of(info))


def print_episodes(episodes: Iterator[Episode]) -> None:
    played = []
    for number, episode in enumerate(episodes):
        played.append(episode)
        print(f"Episode {number} \t EpRet {episode.total:.3f} \t EpLen {episode.length}", flush=True)
    returns = [episode.total for episode in played]
    summary = {
        "AverageEpRet": statistics.fmean(returns),
        "StdEpRet": statistics.pstdev(returns),
        "MaxEpRet": max(returns),
        "MinEpRet": min(returns),
        "EpLen": statistics.fmean(episode.length for episode in played),
    }
    if any(episode.success is not None for episode in played):
        summary["SuccessRate"] = statistics.fmean(bool(episode.success) for episode in played)
    print_table(summary)


def print_table(values: dict[str, Any]) -> None:
    width = max([15, *map(len, values)])
    cells = {key: f"{float(value):.6g}" if hasattr(value, "__float__") else str(value) for key, value in values.items()}
    rule = "-" * (width + 22)
    print(rule, *(f"| {key:>{width}} | {cell:>15} |" for key, cell in cells.items()), rule, sep="\n", flush=True)
