"""Small environments whose right answers are known."""

import os
import signal
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete

import spinup


def box(size, bound=1.0, dtype=np.float32):
    return Box(-bound, bound, (size,), dtype)


class Alarm:
    """Raises a signal from inside an environment's step, as a user's Ctrl-C would arrive."""

    algorithm = due = None

    @classmethod
    def check(cls):
        if cls.due and spinup.clock(cls.algorithm).steps + cls.algorithm.config.num_envs >= cls.due[0]:
            number, cls.due = cls.due[1], None
            signal.raise_signal(number)


class Match(gym.Env):
    """Pays for an action that equals the observation, which is drawn anew at each step."""

    observation_space, action_space = box(2), box(2)

    def __init__(self, length=7):
        self.length = length

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t = 0
        return self.observe(), {}

    def observe(self):
        self.state = self.np_random.uniform(-0.6, 0.6, 2).astype(np.float32)
        return self.state

    def reward(self, action):
        return -float(np.abs(action - self.state).mean())

    def step(self, action):
        assert self.action_space.contains(action), action
        Alarm.check()
        reward = self.reward(action)
        self.t += 1
        return self.observe(), reward, False, self.t >= self.length, {}


class Sign(Match):
    """Discrete actions -1, 0 and 1; the right one is the sign of the first observation."""

    action_space = Discrete(3, start=-1)

    def reward(self, action):
        return float(action == np.sign(self.state[0]))


class Lopsided(Match):
    """float64 spaces, observations near 1000, and bounds that differ. The best action is (0.9, 25)."""

    observation_space = box(2, 2000.0, np.float64)
    action_space = Box(np.array([0.0, -10.0]), np.array([1.0, 30.0]), dtype=np.float64)

    def observe(self):
        return 1000 + super().observe().astype(np.float64)

    def reward(self, action):
        return -float(np.square((action - [0.9, 25]) / [0.5, 20]).sum())


class Counter(gym.Env):
    """Observes (which environment, episode, step) and pays 1."""

    observation_space, action_space = box(3, 1e6), box(1)

    def __init__(self, length=3, terminates=False, truncates=True, name=0, reuses_array=False):
        self.length, self.terminates, self.truncates, self.reuses_array = length, terminates, truncates, reuses_array
        self.state = np.array([name, -1, 0], np.float32)
        self.steps, self.seeds = 0, []

    def observe(self):
        return self.state if self.reuses_array else self.state.copy()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seeds.append(seed)
        self.state[1:] = self.state[1] + 1, 0
        return self.observe(), {}

    def step(self, action):
        self.steps += 1
        self.state[2] += 1
        over = bool(self.state[2] >= self.length)
        return self.observe(), 1.0, over and self.terminates, over and self.truncates, {}


class OneState(Counter):
    def observe(self):
        return np.zeros(3, np.float32)


class Line(gym.Env):
    """A goal task on a line: it may end on success, crash at the left wall, and charge for actions through info."""

    observation_space = Dict(observation=box(2, 99), achieved_goal=box(1, 99), desired_goal=box(1, 99))
    action_space = box(1)
    distance_threshold = 0.1

    def __init__(self, ends_on_success=True, wall=-0.9, cost=0.0, length=12):
        self.ends_on_success, self.wall, self.cost, self.length = ends_on_success, wall, cost, length

    def observe(self):
        values = {"observation": [self.x, self.t / 10], "achieved_goal": [self.x], "desired_goal": [self.goal]}
        return {key: np.array(value, np.float32) for key, value in values.items()}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t, (self.x, self.goal) = 0, self.np_random.uniform(-0.8, 0.8, 2)
        return self.observe(), {}

    def reached(self, achieved, desired):
        return np.abs(achieved - desired)[..., 0] <= self.distance_threshold

    def compute_reward(self, achieved, desired, info):
        return self.reached(achieved, desired) - 1.0 - (info["cost"] if self.cost else 0)

    def compute_terminated(self, achieved, desired, info):
        return bool(self.ends_on_success and self.reached(achieved, desired).all())

    def step(self, action):
        Alarm.check()
        self.x, self.t = self.x + 0.3 * float(action[0]), self.t + 1
        obs = self.observe()
        goals = obs["achieved_goal"], obs["desired_goal"]
        info = {"cost": self.cost * abs(float(action[0])), "is_success": self.reached(*goals), "note": "text"}
        terminated = (self.ends_on_success and bool(self.reached(*goals))) or self.x < self.wall
        return obs, float(self.compute_reward(*goals, info)), terminated, self.t >= self.length, info


class Gated(Match):
    """While the file that $GATE names exists, it waits at the 120th step of its life, unless a stop signal comes.

    It then leaves GATE.reached, so a test can stop a process part-way with no race against it.
    """

    steps = 0

    def step(self, action):
        self.steps += 1
        gate = Path(os.environ.get("GATE", "no gate"))
        if self.steps == 120 and gate.exists():
            arrived, stops = [], (signal.SIGINT, signal.SIGTERM)
            handlers = [signal.signal(stop, lambda number, frame: arrived.append(number)) for stop in stops]
            gate.with_suffix(".reached").touch()
            while gate.exists() and not arrived:
                time.sleep(0.01)
            for stop, handler in zip(stops, handlers, strict=True):
                signal.signal(stop, handler)
            for number in arrived:
                signal.raise_signal(number)
        return super().step(action)


class Faulty(Match):
    """Goes wrong at the given step of its life."""

    def __init__(self, fault="raise", at=120):
        super().__init__()
        self.fault, self.left = fault, at

    def step(self, action):
        obs, reward, *rest = super().step(action)
        self.left -= 1
        if self.left:
            return obs, reward, *rest
        if self.fault == "raise":
            raise OSError("the cable is loose")
        if self.fault == "exit":
            raise SystemExit
        if self.fault == "die":
            os._exit(3)
        return {
            "nan": (obs * np.nan, reward, *rest),
            "inf": (obs, np.inf, *rest),
            "shape": (obs[:1], reward, *rest),
            "rewards": (obs, np.zeros(2), *rest),
            "old": (obs, reward, False, {}),
        }[self.fault]


def picture(x):
    """A bright column, somewhere from -1 to 1."""
    image = np.zeros((12, 12, 3), np.uint8)
    image[:, int(np.clip(6 + 6 * x, 0, 11)), 1] = 255
    return image


class Spot(Match):
    """Pays for an action that equals the place of the picture's bright column."""

    observation_space = Box(0, 255, (12, 12, 3), np.uint8)

    def observe(self):
        self.state = np.full(2, super().observe()[0])
        return picture(self.state[0])


class SpotChoice(Spot):
    action_space = Discrete(2)

    def reward(self, action):
        return float(action == (self.state[0] > 0))


class SpotGoal(Line):
    observation_space = Dict(camera=Spot.observation_space, **Line.observation_space)

    def observe(self):
        return super().observe() | {"camera": picture(self.x)}


class Gate(Match):
    """Allows some of three actions at each step, and fails at any other."""

    action_space = Discrete(3)

    def observe(self):
        self.allowed = self.np_random.permutation([True, False, self.np_random.random() < 0.5])
        return super().observe()

    def info(self):
        return {"action_mask": self.allowed}

    def reset(self, **options):
        return super().reset(**options)[0], self.info()

    def reward(self, action):
        assert self.allowed[action]
        return float(action)

    def step(self, action):
        return *super().step(action)[:4], self.info()


for cls in (Match, Sign, Lopsided, Line, Gated, Faulty, Spot, SpotChoice, SpotGoal, Gate):
    gym.register(f"{cls.__name__}-v0", f"toys:{cls.__name__}")
