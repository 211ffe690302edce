"""Robots for the smooth benchmark: ways to spoil a driver, and some practice robots.

`smooth` was tuned with the practice robots in view, so they show nothing of how it generalises.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from drivers.contract import Driver, Outcome
from firmware_protocol.description import Description, Readings, Sensor


class Spoiled(Driver):
    """Another robot with only some of its sensors, with noise on them, or acting a step late."""

    def __init__(
        self, robot: Driver, seed: int, sensors: Sequence[int], noise: float = 0, late: bool = False
    ) -> None:
        self.robot, self.kept, self.noise, self.late = robot, sensors, noise, late
        self.rng = np.random.default_rng([seed, 1])
        whole = robot.description
        self.description = replace(whole, sensors=tuple(whole.sensors[k] for k in sensors))

    def reset(self) -> Readings:
        self.pending = len(self.description.actions) // 2
        return self.sense(self.robot.reset())

    def step(self, action: int) -> Outcome:
        if self.late:
            action, self.pending = self.pending, action
        outcome = self.robot.step(action)
        return outcome._replace(readings=self.sense(outcome.readings))

    def sense(self, readings: Readings) -> Readings:
        noisy = self.rng.normal([readings[k] for k in self.kept], self.noise)
        return self.description.clamp(tuple(noisy.tolist()))


class Rewired(Driver):
    """Another robot, whose actions swap ends after some steps, as if a motor's leads had."""

    def __init__(self, robot: Driver, after: int) -> None:
        self.robot, self.steps_left, self.description = robot, after, robot.description

    def reset(self) -> Readings:
        return self.robot.reset()

    def step(self, action: int) -> Outcome:
        self.steps_left -= 1
        swapped = len(self.description.actions) - 1 - action
        return self.robot.step(action if self.steps_left >= 0 else swapped)


class Oven(Driver):
    """Hold 60°C with a heater that acts a few steps late. The reward is noisy, and nothing ends.

    The other sensors read only noise.
    """

    def __init__(self, seed: int, decoys: int = 1, delay: int = 3) -> None:
        self.rng, self.delay = np.random.default_rng([seed, 1]), delay
        decoy = (Sensor(f"decoy{k}", "continuous", 0, 1) for k in range(decoys))
        sensors = (Sensor("temperature", "continuous", 0, 150), *decoy)
        self.description = Description("oven", sensors, ("off", "on"))

    def reset(self) -> Readings:
        self.temperature, self.pending = 20.0, [0] * self.delay
        return self.read()

    def step(self, action: int) -> Outcome:
        self.pending.append(action)
        self.temperature += 0.04 * (20 + 90 * self.pending.pop(0) - self.temperature)
        return Outcome(
            self.read(), self.rng.normal(1 - abs(self.temperature - 60) / 40, 0.1), False
        )

    def read(self) -> Readings:
        decoys = self.rng.random(len(self.description.sensors) - 1).tolist()
        return self.rng.normal(self.temperature, 0.2), *decoys


class Puck(Driver):
    """Slide between four walls to a small goal that nothing points to. Speed is not sensed."""

    description = Description(
        "puck",
        (Sensor("x", "continuous", 0, 1), Sensor("y", "continuous", 0, 1)),
        ("coast", "north", "east", "south", "west"),
    )
    PUSHES = 0.01 * np.array([(0, 0), (0, 1), (1, 0), (0, -1), (-1, 0)])
    GOAL, RADIUS = (0.7, 0.6), 0.1

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng([seed, 1])

    def reset(self) -> Readings:
        self.place, self.speed = self.rng.uniform(0.1, 0.2, 2), np.zeros(2)
        return self.read()

    def step(self, action: int) -> Outcome:
        place = np.clip(self.place + 0.85 * self.speed + self.PUSHES[action], 0, 1)
        self.place, self.speed = place, place - self.place
        arrived = math.dist(place, self.GOAL) < self.RADIUS
        return Outcome(self.read(), float(arrived), arrived)

    def read(self) -> Readings:
        return self.description.clamp(tuple(self.rng.normal(self.place, 0.002).tolist()))


class Turntable(Driver):
    """Turn to a bearing and stay there. Only that pays, and the reading wraps at 360°."""

    description = Description(
        "turntable", (Sensor("bearing", "continuous", 0, 360),), ("left", "coast", "right")
    )
    GOAL, TOLERANCE = 220, 15

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng([seed, 1])

    def reset(self) -> Readings:
        self.bearing, self.speed = self.rng.uniform(10, 50), 0.0
        return self.read()

    def step(self, action: int) -> Outcome:
        self.speed = 0.9 * self.speed + 1.5 * (action - 1)
        self.bearing = (self.bearing + self.speed) % 360
        return Outcome(self.read(), float(abs(self.bearing - self.GOAL) < self.TOLERANCE), False)

    def read(self) -> Readings:
        return (self.rng.normal(self.bearing, 0.3) % 360,)


class Swing(Driver):
    """Swing a hanging arm up with a weak motor. Height pays, and only the angle is sensed."""

    description = Description(
        "swing", (Sensor("angle", "continuous", 0, math.tau),), ("left", "coast", "right")
    )
    TOP, SECONDS = math.pi / 2, 0.05

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng([seed, 1])

    def reset(self) -> Readings:
        self.tilt, self.speed = self.rng.normal(math.pi, 0.05), 0.0
        return self.read()

    def step(self, action: int) -> Outcome:
        torque = 12 * math.sin(self.tilt) + 5 * (action - 1) - 0.1 * self.speed
        self.speed += torque * self.SECONDS
        self.tilt += self.speed * self.SECONDS
        return Outcome(self.read(), (1 + math.cos(self.tilt)) / 2, False)

    def read(self) -> Readings:
        return (self.rng.normal(self.tilt + self.TOP, 0.005) % math.tau,)


class Propeller(Driver):
    """Raise an arm by a propeller that takes time to spin up. Only a narrow band of angles pays."""

    description = Description(
        "propeller", (Sensor("angle", "continuous", -30, 150),), ("0", "25", "50", "75", "100")
    )
    GOAL, TOLERANCE, STOPS, TICK = 50, 6, (-0.4, 2.2), 0.01

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng([seed, 1])

    def reset(self) -> Readings:
        self.angle = self.speed = self.thrust = 0.0
        return self.read()

    def step(self, action: int) -> Outcome:
        for _ in range(5):
            self.thrust += 0.08 * ((action / 4) ** 2 - self.thrust)
            torque = 25 * self.thrust - 12 * math.sin(self.angle) - 1.2 * self.speed
            free = self.angle + (self.speed + torque * self.TICK) * self.TICK
            angle = min(max(free, self.STOPS[0]), self.STOPS[1])
            self.angle, self.speed = angle, (angle - self.angle) / self.TICK
        paid = abs(math.degrees(self.angle) - self.GOAL) < self.TOLERANCE
        return Outcome(self.read(), float(paid), False)

    def read(self) -> Readings:
        return (self.rng.normal(math.degrees(self.angle), 0.4),)


class Servo(Driver):
    """Move to a target that is new in each episode, against dry friction."""

    description = Description(
        "servo",
        (Sensor("position", "continuous", -3, 3), Sensor("target", "continuous", -3, 3)),
        ("back", "coast", "forward"),
    )

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng([seed, 1])

    def reset(self) -> Readings:
        (self.position, self.target), self.speed = self.rng.uniform(-1.5, 1.5, 2).tolist(), 0.0
        return self.position, self.target

    def step(self, action: int) -> Outcome:
        speed = 0.9 * self.speed + 0.03 * (action - 1)
        self.speed = math.copysign(max(abs(speed) - 0.008, 0), speed)
        self.position = min(max(self.position + self.speed, -3), 3)
        return Outcome((self.position, self.target), -abs(self.position - self.target), False)
