"""Test episodes, without exploration and without any effect on training."""

import math
from typing import Any

import numpy as np

from spinup.core.metrics import Episode, Metrics
from spinup.core.policy import Policy
from spinup.envs.checked import success_of
from spinup.envs.supply import TestEnvs
from spinup.errors import warn
from spinup.seeding import derive_seed, episode_seed, side_stream

ENDLESS_EPISODE = 10_000  # where a test episode is cut if nothing else would end it


class Evaluator:
    def __init__(self, policy: Policy, envs: TestEnvs, seed_bits: int) -> None:
        self._seed_bits, self._has_memory = seed_bits, policy.has_memory
        self._policy, self._envs, self._config = policy, envs, policy.config
        self._longest = math.inf if self._config.max_ep_len or envs.time_limit else ENDLESS_EPISODE
        self._window = self._config.stop_window or self._config.num_test_episodes
        self._recent: list[tuple[float, bool | None]] = []  # return and success of the newest episodes
        self._best: tuple[float, float] | None = None

    def evaluate(self, steps: int, metrics: Metrics) -> bool:
        """Play the test episodes. Returns whether this is the best evaluation so far."""
        seed = derive_seed(self._config.seed, "test", steps)
        with side_stream(seed, self._policy.device), self._policy.state.unchanged(), self._policy.in_eval_mode():
            seeds = [episode_seed(self._seed_bits, seed, number) for number in range(self._config.num_test_episodes)]
            waves = (seeds[first : first + self._envs.lanes] for first in range(0, len(seeds), self._envs.lanes))
            episodes = [episode for wave in waves for episode in self._play(wave)]
        # A task may report success only when there is one.
        reported = any(each[-1] is not None for each in self._recent) or any(e.success is not None for e in episodes)
        episodes = [episode._replace(success=bool(episode.success) if reported else None) for episode in episodes]
        results = [(episode.total, episode.success) for episode in episodes]
        for episode in episodes:
            metrics.add_episode("Test", episode)
        if self._config.stop_at_success is not None and not reported:
            warn(
                "--stop_at_success has nothing to go by: "
                'no test episode ended with info["is_success"] or info["success"].'
            )
        self._recent = (self._recent + results)[-self._window :]
        score = _means(results)
        is_best = self._best is None or score > self._best
        if is_best:
            self._best = score
        return is_best

    def _play(self, seeds: list[int]) -> list[Episode]:
        """An episode for each seed, side by side."""
        self._policy.reset(len(seeds))
        obs = [self._envs.group.reset(lane, seed) for lane, seed in enumerate(seeds)]
        episodes, going = [Episode(0.0, 0, None)] * len(seeds), list(range(len(seeds)))
        while going:
            outcomes = self._envs.group.step_some(going, self._act(obs, going))
            for lane, outcome in zip(list(going), outcomes, strict=True):
                obs[lane], episodes[lane] = outcome.obs, episodes[lane].after(outcome.reward, success_of(outcome.info))
                if not outcome.ended and episodes[lane].length >= self._longest:
                    warn(
                        f"A test episode was cut at {episodes[lane].length:,} steps, as the environment has no time "
                        "limit. Set --max_ep_len."
                    )
                if outcome.ended or episodes[lane].length >= self._longest:
                    going.remove(lane)
        return episodes

    def _act(self, obs: list[np.ndarray], lanes: list[int]) -> list[np.ndarray]:
        if self._has_memory:
            return list(self._policy.act(np.array(obs), explore=False)[lanes])
        # One at a time, since a batch rounds differently, and --env_workers should change no result.
        return [self._policy.act(obs[lane][None], explore=False)[0] for lane in lanes]

    def reached_target(self) -> bool:
        if not self._recent or len(self._recent) < self._window:
            return False
        success, mean_return = _means(self._recent[-self._window :])
        pairs = (mean_return, self._config.stop_at_return), (success, self._config.stop_at_success)
        return any(target is not None and value >= target for value, target in pairs)

    def state_dict(self) -> dict[str, Any]:
        return {"recent": list(self._recent), "best": self._best}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._recent, self._best = state["recent"], state["best"]


def _means(results: list[tuple[float, bool | None]]) -> tuple[float, float]:
    """Success rate, then return: the order in which evaluations are compared."""
    return float(np.mean([bool(success) for _, success in results])), float(np.mean([total for total, _ in results]))
