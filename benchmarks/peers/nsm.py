"""Nearest sequence memory (McCallum, 1995): do what paid after the most similar pasts."""

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from controller.learners.base import Learner, Transition
from firmware_protocol import settings as config
from firmware_protocol.description import Description, Readings
from firmware_protocol.rng import CounterRng

_NO_ACTION = -1  # What comes before the first readings of an episode.


class NearestSequenceSettings(config.Settings):
    neighbours: int = Field(4, ge=1)
    rate: float = Field(0.5, gt=0, le=1)
    discount: float = Field(0.9, gt=0, lt=1)
    epsilon: float = Field(0.05, ge=0, le=1)
    memory: int = Field(3000, ge=1)  # Steps. The oldest is overwritten.


class NearestSequence(Learner):
    """Every step is kept with a value of its own. An action is worth its nearest steps' mean.

    Unlike the published method, it passes a final reward back along the whole episode at once,
    which only helps it.
    """

    Settings = NearestSequenceSettings
    settings: NearestSequenceSettings

    def __init__(self, robot: Description, settings: NearestSequenceSettings, seed: int) -> None:
        super().__init__(robot, settings, seed)
        self.rng = CounterRng(seed, "nsm")
        self.codes: dict[tuple[int, Readings], int] = {}
        self.percepts = np.full(settings.memory, -1)
        self.actions = np.full(settings.memory, _NO_ACTION)
        self.values = np.zeros(settings.memory)
        self.steps = self.episode_start = 0
        # For each step in memory, how many percepts up to it match the latest ones.
        self.matches: NDArray[np.int64] | None = None
        self.voters: list[NDArray[np.intp]] = []
        self.percept = 0

    def choose(self, readings: Readings, step: int) -> int:
        if self.matches is None:
            self._perceive(_NO_ACTION, readings)
        votes = self._votes()
        options = np.flatnonzero(votes == votes.max())
        if self.rng.at(2 * step) < self.settings.epsilon:
            options = np.arange(len(votes))
        return int(options[int(self.rng.at(2 * step + 1) * len(options))])

    def observe(self, transition: Transition) -> None:
        readings, action, reward, next_readings, terminated = transition
        if self.matches is None:
            self._perceive(_NO_ACTION, readings)
        slot, voters = self.steps % self.settings.memory, self.voters[action]
        self.values[slot] = self._votes()[action]
        self.percepts[slot], self.actions[slot] = self.percept, action
        self.steps += 1
        self._perceive(action, next_readings)
        target = reward + (0.0 if terminated else self.settings.discount * self._votes().max())
        updated = np.append(voters, slot)
        self.values[updated] += self.settings.rate * (target - self.values[updated])
        if terminated:
            ago = np.arange(min(self.steps - self.episode_start, self.settings.memory))
            slots, returns = slot - ago, reward * self.settings.discount**ago
            self.values[slots] = np.maximum(self.values[slots], returns)

    def end_episode(self) -> None:
        self.matches, self.episode_start = None, self.steps

    def _perceive(self, action: int, readings: Readings) -> None:
        self.percept = self.codes.setdefault((action, readings), len(self.codes))
        alike = np.flatnonzero(self.percepts == self.percept)
        lengths = np.ones_like(alike) if self.matches is None else self.matches[alike - 1] + 1
        self.matches = np.zeros_like(self.percepts)
        self.matches[alike] = lengths
        nearest = alike[np.argsort(lengths, kind="stable")[::-1]]  # Ties go to later slots.
        taken = self.actions[nearest]
        self.voters = [
            nearest[taken == action][: self.settings.neighbours]
            for action in range(len(self.robot.actions))
        ]

    def _votes(self) -> NDArray[np.float64]:
        return np.array([self.values[steps].sum() / max(len(steps), 1) for steps in self.voters])
