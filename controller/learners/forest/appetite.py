"""When to search for something better, and when to make use of what is known."""

import statistics
from collections import deque

import numpy as np

from controller.learners.forest.memory import Memory
from controller.learners.forest.planner import Mood
from firmware_protocol.task import RunningRewards

# A success is overdue after this many times the usual wait, and some steps more.
OVERDUE, GRACE = 3, 20
WAITS_KEPT = 5

# With rewards to follow but no success yet, it searches in spells 1, 2, 4, 8 ... of this length.
SPELL = 100


class Appetite:
    def __init__(self, memory: Memory, optimism: float) -> None:
        self.memory = memory
        self.optimism = optimism
        self._running = RunningRewards()
        self._successes = 0
        self._waited = 0
        self._waits: deque[int] = deque(maxlen=WAITS_KEPT)

    def note_step(self) -> None:
        """Take in the memory's newest step."""
        self._waited += 1
        reward = float(self.memory.rewards[-1])
        if not self.memory.ended[-1]:
            self._running.add(reward)
        elif self._running.is_success(reward):
            self._successes += 1
            self._waits.append(self._waited)
            self._waited = 0

    def end_rehearsal(self) -> None:
        """Another learner's slow episodes say nothing of how long this one should need."""
        self._waited = 0
        self._waits = deque(sorted(self._waits)[:1], maxlen=WAITS_KEPT)

    @property
    def just_overdue(self) -> bool:
        """True once, on the step at which the world seems to have changed."""
        return bool(self._waits) and self._waited == self._patience()

    def mood(self) -> Mood:
        rewards, spell = self.memory.rewards, self._waited // SPELL
        usual = float(np.median(rewards))
        # One penalty can be mistaken for a wall across the world, so daring grows with the wait.
        daring = (usual - float(rewards.min())) * (1 + spell) ** 2
        if self._waits:  # When overdue, search and try again by turns.
            searching = self._waited // self._patience() % 2 == 1
            return Mood(searching, self.optimism / self._successes, daring)
        nothing_to_follow = bool(rewards.max() <= usual)
        searching = usual <= 0 and (nothing_to_follow or spell.bit_count() == 1)
        return Mood(searching, self.optimism / (1 + spell), daring)

    def _patience(self) -> int:
        return OVERDUE * statistics.median_high(self._waits) + GRACE
