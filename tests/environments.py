"""Gymnasium environments as labs write them. The task for each is `task("Name")`."""

import gymnasium
import numpy as np
from gymnasium import spaces


def task(name):
    return f"gym:{__name__}:{name}-v0"


class Rail(gymnasium.Env):
    """Six stops, and the last is the goal."""

    action_space = spaces.Discrete(2)
    observation_space = spaces.Box(0, 5, (1,))
    calls: list[str] = []  # noqa: RUF012 - shared, so that a test sees every instance's

    def __init__(self):
        self.calls.append("open")

    def observe(self):
        return np.array([self.at], np.float32)

    def reward(self):
        return float(self.at == 5)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.calls.append("reset")
        self.at = 0
        return self.observe(), {}

    def step(self, action):
        self.calls.append("step")
        self.at = min(5, max(0, self.at + (1 if action == 1 else -1)))
        return self.observe(), self.reward(), self.at == 5, False, {}

    def close(self):
        self.calls.append("close")


class Rounding(Rail):
    observation_space = spaces.Box(0, 0.7, (1,))

    def observe(self):
        return np.clip([self.at * 0.15], 0, 0.7)  # 0.7 is more than float32(0.7).


class Overshoot(Rail):
    def observe(self):
        return [self.at * 1.01]


class Glitch(Rail):
    def observe(self):
        return [50.1 if self.at == 3 and self.np_random.random() < 0.2 else self.at]


class ArrayReward(Rail):
    def reward(self):
        return np.array([super().reward()])


class TwoRewards(Rail):
    def reward(self):
        return np.zeros(2)


class OldReset(Rail):
    def reset(self):
        return super().reset()[0]


class OldResetWithSeed(Rail):
    observation_space = spaces.Box(0, 5, (2,))

    def reset(self, seed=None, options=None):
        return np.zeros(2)


class OldStep(Rail):
    def step(self, action):
        observation, reward, terminated, _, info = super().step(action)
        return observation, reward, terminated, info


class WrongShape(Rail):
    def observe(self):
        return [self.at, 0]


class Unplugged(Rail):
    def step(self, action):
        raise OSError(5, "Input/output error")


class Absent(Rail):
    def __init__(self):
        raise OSError(2, "No bench is plugged in")


class Huge(Rail):
    observation_space = spaces.Discrete(2**25)

    def observe(self):
        return 2**24 + 1


class Bumper(Rail):
    """The stop, and a switch at the first stop, both in one Box."""

    observation_space = spaces.Box(0, 5, (2,))

    def observe(self):
        return [self.at, self.at == 0]


class SoftBumper(Bumper):
    def observe(self):
        return [self.at, 0.37]


class NamedBumper(Rail):
    """Gymnasium sorts the keys, so that `bump` comes first."""

    observation_space = spaces.Dict({"stop": spaces.Discrete(6), "bump": spaces.Discrete(2)})

    def observe(self):
        return {"stop": self.at, "bump": self.at == 0}


class ARoverWhoseNameIsTooLongForTheLinkToCarry(gymnasium.Env):
    """Two motors, double precision, open ranges, long keys, chance and a time limit."""

    action_space = spaces.Box(-np.pi / 4, np.pi / 4, (2,))
    observation_space = spaces.Dict(
        position_measured_by_the_overhead_camera=spaces.Box(-np.inf, np.inf, (2,), np.float64),
        battery=spaces.Tuple([spaces.Box(0.1, 0.9, (), np.float64), spaces.Discrete(2)]),
    )

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.position = self.np_random.normal(size=2)
        return self.step(np.zeros(2))[0], {}

    def step(self, action):
        self.position += action + self.np_random.normal(size=2) / 10
        observation = {"position_measured_by_the_overhead_camera": self.position}
        observation["battery"] = self.np_random.uniform(0.1, 0.9), 1
        distance = np.hypot(*self.position)
        return observation, -distance, distance < 0.5, False, {}


ROVER = ARoverWhoseNameIsTooLongForTheLinkToCarry.__name__

for name, kind in list(globals().items()):
    if isinstance(kind, type) and issubclass(kind, gymnasium.Env):
        gymnasium.register(f"{name}-v0", kind, max_episode_steps=7 if name == ROVER else 1000)
