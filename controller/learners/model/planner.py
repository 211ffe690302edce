"""Value iteration over a sparse model, warm-started and with a bounded effort for each step."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# The work for one call, in array elements. Each sweep has a fixed cost too.
_BUDGET = 400_000
_SWEEP_OVERHEAD = 1_500

# Values have converged once a sweep moves none by more than this share of their spread.
_CONVERGED = 1e-4


class Mdp(NamedTuple):
    """Pair `pairs[i]` leads to `next_states[i]`, with discounted probability `weights[i]`."""

    rewards: Floats  # By pair.
    pairs: NDArray[np.int64]
    next_states: NDArray[np.int64]
    weights: Floats


class Planner:
    def __init__(self, actions: int) -> None:
        self.actions = actions
        self.values: Floats = np.zeros(0)
        self.q: Floats = np.zeros((0, actions))

    def improve(self, mdp: Mdp, tolerance: float) -> None:
        """Sweep until convergence or the end of the budget. The next call goes on from there."""
        states = len(mdp.rewards) // self.actions
        # With actions as rows, the maximum over them runs along memory, ten times as fast.
        state, action = np.divmod(mdp.pairs, self.actions)
        slots = action * states + state
        rewards = mdp.rewards.reshape(states, self.actions).T.ravel()
        initial = np.full(states - len(self.values), self.values.min(initial=0.0))
        values = np.concatenate([self.values, initial])
        for _ in range(2 + _BUDGET // (len(rewards) + len(slots) + _SWEEP_OVERHEAD)):
            future = np.bincount(slots, mdp.weights * values[mdp.next_states], len(rewards))
            q = (rewards + future).reshape(self.actions, states)
            values, before = q.max(axis=0), values
            if np.abs(values - before).max() <= max(tolerance, _CONVERGED * np.ptp(values)):
                break
        self.values, self.q = values, q.T
