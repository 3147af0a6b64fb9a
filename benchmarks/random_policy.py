"""The return of uniformly random actions on the six MuJoCo tasks, into benchmarks/results/random_policy.json.

python benchmarks/random_policy.py
"""

import json
import statistics
import tomllib
from pathlib import Path

from spinup.envs.source import EnvSource

HERE = Path(__file__).resolve().parent
EPISODES = 100


def mean_return(env_id: str) -> float:
    env, totals = EnvSource(env_id).make(), [0.0] * EPISODES
    env.action_space.seed(0)
    for episode in range(EPISODES):
        env.reset(seed=episode)
        ended = False
        while not ended:
            _, reward, terminated, truncated, _ = env.step(env.action_space.sample())
            totals[episode] += float(reward)
            ended = terminated or truncated
    return round(statistics.mean(totals), 1)


if __name__ == "__main__":
    envs = tomllib.loads((HERE / "suites" / "on-policy.toml").read_text())["envs"]
    text = json.dumps({env: mean_return(env) for env in envs}, indent=1)
    (HERE / "results" / "random_policy.json").write_text(text + "\n")
    print(text)
