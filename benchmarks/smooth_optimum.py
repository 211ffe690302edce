"""The best that Pendulum-v1 allows, by value iteration on its true equations.

A return depends heavily on the start, so a learner is compared from the same starts.
"""

import functools

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import map_coordinates

from drivers.gym import GymDriver

Floats = NDArray[np.float64]

TORQUES = np.array([-2.0, 0.0, 2.0])
STEPS, TOP_SPEED, POINTS = 200, 8.0, 241


def swing(angle: Floats, speed: Floats, torque: Floats) -> tuple[Floats, Floats, Floats]:
    """The next angle and speed, and the reward. Upright is 0."""
    reward = -(angle**2 + 0.1 * speed**2 + 0.001 * torque**2)
    speed = np.clip(speed + 0.05 * (15 * np.sin(angle) + 3 * torque), -TOP_SPEED, TOP_SPEED)
    return (angle + 0.05 * speed + np.pi) % (2 * np.pi) - np.pi, speed, reward


def q_values(values: Floats, angle: Floats, speed: Floats) -> Floats:
    angle, speed, reward = swing(angle[..., None], speed[..., None], TORQUES)
    cell = (np.stack([angle / np.pi, speed / TOP_SPEED]) + 1) / 2 * (POINTS - 1)
    return np.asarray(reward + map_coordinates(values, cell, order=1, mode="nearest"))


@functools.cache
def optimal_values() -> Floats:
    axis = np.linspace(-1, 1, POINTS)
    angle, speed = np.meshgrid(np.pi * axis, TOP_SPEED * axis, indexing="ij")
    values = np.zeros_like(angle)
    for _ in range(STEPS):
        values = q_values(values, angle, speed).max(axis=-1)
    return values


def optimal_returns(seed: int, episodes: int) -> list[float]:
    """Played out in the real environment, with three torques and every sensor."""
    driver, returns = GymDriver.make("Pendulum-v1", seed, action_levels=len(TORQUES)), []
    for _ in range(episodes):
        (cos, sin, speed), earned = driver.reset(), 0.0
        for _ in range(STEPS):
            best = q_values(optimal_values(), np.arctan2(sin, cos), np.array(speed)).argmax()
            (cos, sin, speed), reward, *_ = driver.step(int(best))
            earned += reward
        returns.append(earned)
    return returns
