"""The exploration schedule: when to search for something better, and when to use what is known."""

import statistics
from typing import NamedTuple

import numpy as np

from controller.learners.forest.arrays import Floats
from controller.learners.forest.tuning import Tuning
from controller.learners.forest.values import Bonus
from firmware_protocol.task import RunningRewards


class Exploration(NamedTuple):
    searching: bool = False  # Whether to head for the least visited states, whatever they pay.
    optimism: float = 0.0  # If not: the bonus for an untried action, in spreads of value.
    risk: float = 0.0  # If so: the penalty that reaching a new state is worth.
    idleness: float = 0.0  # The chance that a wholly doubtful move does nothing,
    peril: float = 0.0  # and that it ends the task.
    performing: bool = False

    def without_bonus(self) -> "Exploration":
        return self._replace(searching=False, optimism=0.0, performing=True)

    def bonus(self, counts: Floats, here: int | None, spread: float, tuning: Tuning) -> Bonus:
        """`counts` are the tries of each action near each node, and `spread` is that of values."""
        if not self.searching:
            for_actions = self.optimism * spread / (counts + 1)
            return Bonus(np.zeros(len(counts)), for_actions, tuning.bonus_discount)
        visits = counts.sum(axis=1)
        if here is not None:
            visits[here] += 1
        scale = 1 + tuning.search_bonus * spread + self.risk
        for_states = tuning.state_bonus * scale / (visits + tuning.prior_count)
        # A new action leads to a new state at best, which is one step further off.
        share = tuning.bonus_discount / counts.shape[1]
        for_actions = share * scale / (counts + tuning.prior_count)
        return Bonus(for_states, for_actions, tuning.bonus_discount)


class Schedule:
    def __init__(self, optimism: float, tuning: Tuning) -> None:
        self.optimism = optimism
        self.tuning = tuning
        self._running = RunningRewards()
        self._successes = 0
        self._has_failed = False
        self._waited = 0  # Steps since the last success.
        self._waits: list[int] = []  # Those that the last five successes took.

    def observe(self, reward: float, ended: bool) -> None:
        self._waited += 1
        if not ended:
            self._running.add(reward)
        elif self._running.is_success(reward):
            self._successes += 1
            self._waits, self._waited = [*self._waits[-4:], self._waited], 0
        else:
            self._has_failed = True

    def end_rehearsal(self) -> None:
        """Another learner's slow episodes say nothing of how long this one should need."""
        self._waits, self._waited = sorted(self._waits)[:1], 0

    @property
    def just_overdue(self) -> bool:
        """True once, on the step at which the world seems to have changed."""
        return bool(self._waits) and self._waited == self._patience()

    def exploration(self, rewards: Floats) -> Exploration:
        usual, spell = float(np.median(rewards)), self._waited // self.tuning.search_spell
        # One penalty can be mistaken for a wall across the world, so risk grows with the wait.
        risk = (usual - float(rewards.min())) * spell**2
        if self._waits:  # When a success is overdue, search and retry by turns.
            turn = self._waited // self._patience()
            idleness = self.tuning.idleness * (turn == 0)
            return Exploration(turn % 2 == 1, self.optimism / self._successes, risk, idleness)
        optimism = self.optimism / (1 + spell)
        if rewards.mean() > 0:  # It earns, so it looks around once, and only if that seems safe.
            peril = self.tuning.peril * self._has_failed
            return Exploration(spell == 1 and not self._has_failed, optimism, risk, peril=peril)
        # With rewards to follow, it searches only in spells 1, 2, 4, 8 and so on.
        return Exploration(bool(rewards.max() <= usual) or spell.bit_count() == 1, optimism, risk)

    def _patience(self) -> int:
        return self.tuning.overdue * statistics.median_high(self._waits) + self.tuning.grace
