"""The Markov decision process (MDP) that the counts and shifts imply, with or without optimism."""

from collections.abc import Sequence

import numpy as np

from controller.learners.model.counts import TERMINAL, Counts
from controller.learners.model.planner import Floats, Mdp
from controller.learners.model.shifts import UNPREDICTED, Shift

# An unknown pair is worth this many times the best return: a detour of 40 steps at discount 0.99.
_OPTIMISM = 1.5

# A pair is tried again while its chance of a new next state is above this.
_RETRY_NOVELTY = 0.1

# One that has only stayed put may have slipped. A retry costs one step, so it needs less.
_SLIP_NOVELTY = 0.02
_MOST_SLIPS = 4

# Optimistic values do not propagate back through outcomes rarer than this.
_RARE = 0.15

# Every pair keeps this much optimism, divided by its tries, so that a robot with no way to any
# reward goes back over what it has tried least.
_RESIDUAL_OPTIMISM = 1e-6

# Values this close, as a share of their range, are equal.
_TOLERANCE = 1e-9

# In tolerances: enough to lose a tie, and no more.
_TIE_PENALTY = 100


class Estimate:
    """Arrays run over state-action pairs. Each is tried, predicted by a shift, or unknown."""

    def __init__(self, counts: Counts, shifts: Sequence[Shift], discount: float) -> None:
        self.counts = counts
        self.tries = np.array(counts.tries)
        pairs, next_states = np.array(counts.pair), np.array(counts.next_state)
        rewards, probabilities = np.array(counts.reward), counts.probabilities()
        goes_on = next_states != TERMINAL
        self._set_bounds(rewards[goes_on], rewards[~goes_on], horizon=1 / (1 - discount))

        targets = np.array([shift.targets for shift in shifts]).T.ravel()
        self.predicted = (self.tries == 0) & (targets != UNPREDICTED)
        self.unknown = (self.tries == 0) & ~self.predicted
        shift_rewards = [shift.best_reward - _TIE_PENALTY * self.tolerance for shift in shifts]
        self.mdp = Mdp(
            np.where(
                self.predicted,
                np.tile(shift_rewards, len(counts.states)),
                np.bincount(pairs, probabilities * rewards, len(self.tries)),
            ),
            np.concatenate([pairs[goes_on], np.flatnonzero(self.predicted)]),
            np.concatenate([next_states[goes_on], targets[self.predicted]]),
            discount * np.concatenate([probabilities[goes_on], np.ones(self.predicted.sum())]),
        )

    def pessimistic(self) -> Mdp:
        """The task as far as it is known, with unknown pairs to be avoided."""
        return self.mdp._replace(rewards=np.where(self.unknown, self.worst, self.mdp.rewards))

    def optimistic(self, q: Floats) -> Mdp:
        """With a high value on each pair that should be tried. `q` solves the pessimistic one."""
        # A prediction needs checking where it beats every action that has really been tried.
        best_tried = np.where(self.tries.reshape(q.shape) > 0, q, self.worst).max(axis=1)
        decisive = self.predicted & (q > best_tried[:, None] + self.tolerance).ravel()
        novelty, never_left = self.counts.novelty(), np.equal(self.counts.exits, 0)
        maybe_slipped = never_left & (novelty > _SLIP_NOVELTY) & (self.tries < _MOST_SLIPS)
        wanted = self.unknown | decisive | maybe_slipped | (novelty > _RETRY_NOVELTY)
        optimism = np.where(wanted, 1.0, _RESIDUAL_OPTIMISM / (1 + self.tries))

        # Waiting for a rare outcome, such as a misreading, would cost more steps than it teaches.
        # So those are worth their pessimistic value, or that of staying put.
        rewards, pairs, next_states, weights = self.mdp
        rare, values = weights < _RARE, q.max(axis=1)
        fixed = np.maximum(values[next_states[rare]], values[pairs[rare] // self.counts.actions])
        rewards = rewards + np.bincount(pairs[rare], weights[rare] * fixed, len(optimism))
        return Mdp(
            (1 - optimism) * rewards + optimism * self.optimistic_value,
            pairs[~rare],
            next_states[~rare],
            (weights * (1 - optimism[pairs]))[~rare],
        )

    def without(self, barred: list[int], mdp: Mdp) -> Mdp:
        """Make some pairs end the task, with the worst return there could be."""
        if not barred:
            return mdp
        rewards, kept = mdp.rewards.copy(), ~np.isin(mdp.pairs, barred)
        rewards[barred] = self.worst - _TIE_PENALTY * self.tolerance
        return Mdp(rewards, mdp.pairs[kept], mdp.next_states[kept], mdp.weights[kept])

    def _set_bounds(self, running: Floats, final: Floats, horizon: float) -> None:
        """What the rewards seen so far could add up to, so that their scale needs no setting."""
        self.worst = horizon * running.min(initial=0.0) + final.min(initial=0.0)
        best = horizon * running.max(initial=0.0) + final.max(initial=0.0)
        step_cost = max(0.0, -running.max()) if len(running) else 0.0
        if best == 0 and step_cost == 0:  # No reward has yet shown the scale.
            best = -self.worst or 1.0
        self.optimistic_value = _OPTIMISM * best + horizon * step_cost
        self.tolerance = _TOLERANCE * (self.optimistic_value - self.worst)
