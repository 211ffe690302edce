"""From counts and guesses to the payoffs and links that a planner needs."""

from collections.abc import Sequence

import numpy as np

from controller.learners.model.counts import ENDED, Counts
from controller.learners.model.planner import Floats, Links
from controller.learners.model.shifts import UNGUESSED, Shift

# The unknown is worth this many times the best seen: a detour of 40 steps at a discount of 0.99.
_OPTIMISM = 1.5

# Chances of a new exit: below the first a pair is settled, above the second as good as unknown.
_LEAST_NOVELTY = 0.02
_PRESSING_NOVELTY = 0.1

# Every pair keeps this much doubt over its tries, so that a robot with no way to any reward
# goes back over what it has tried least.
_LASTING_DOUBT = 1e-6

# Values this close, as a share of their range, are equal.
_TOLERANCE = 1e-9

# In tolerances: of two equal actions, the one that has been tried wins.
_GUESS_HANDICAP = 100


class Prospects:
    """Arrays run over pairs. Each pair is tried, guessed or unknown."""

    def __init__(self, counts: Counts, shifts: Sequence[Shift], discount: float) -> None:
        self.counts = counts
        self.tries = np.array(counts.tries)
        pairs, afters = np.array(counts.pair), np.array(counts.after)
        rewards, chances = np.array(counts.reward), counts.chances()
        goes_on = afters != ENDED
        self._set_bounds(rewards[goes_on], rewards[~goes_on], horizon=1 / (1 - discount))

        targets = np.array([shift.targets for shift in shifts]).T.ravel()
        self.guessed = (self.tries == 0) & (targets != UNGUESSED)
        self.unknown = (self.tries == 0) & ~self.guessed
        guesses = [shift.best_reward - _GUESS_HANDICAP * self.tolerance for shift in shifts]
        self.payoffs = np.where(
            self.guessed,
            np.tile(guesses, len(counts.states)),
            np.bincount(pairs, chances * rewards, len(self.tries)),
        )
        self.links = Links(
            np.concatenate([pairs[goes_on], np.flatnonzero(self.guessed)]),
            np.concatenate([afters[goes_on], targets[self.guessed]]),
            discount * np.concatenate([chances[goes_on], np.ones(self.guessed.sum())]),
        )

    def as_known(self) -> tuple[Floats, Links]:
        """The task as far as it is known, with the unknown to be avoided."""
        return np.where(self.unknown, self.worst, self.payoffs), self.links

    def with_optimism(self, worth: Floats) -> tuple[Floats, Links]:
        """The same, with each pair's backup blended with a high value as far as it is in doubt."""
        # A guess needs checking where it beats every action that has really been tried.
        best_tried = np.where(self.tries.reshape(worth.shape) > 0, worth, self.worst).max(axis=1)
        decisive = self.guessed & (worth > best_tried[:, None] + self.tolerance).ravel()
        # A pair that has only stayed put may have slipped, and costs one step to ask again.
        novelty = self.counts.novelty()
        maybe_slipped = (novelty > _LEAST_NOVELTY) & np.equal(self.counts.exits, 0)
        wanted = self.unknown | decisive | maybe_slipped | (novelty > _PRESSING_NOVELTY)

        doubt = np.where(novelty > _LEAST_NOVELTY, novelty, _LASTING_DOUBT / (1 + self.tries))
        doubt[wanted] = 1.0
        payoffs = (1 - doubt) * self.payoffs + doubt * np.where(wanted, self.hope, self.best)
        weights = self.links.weights * (1 - doubt[self.links.pairs])
        return payoffs, self.links._replace(weights=weights)

    def _set_bounds(self, running: Floats, final: Floats, horizon: float) -> None:
        """What the rewards seen so far could add up to, so that their scale needs no setting."""
        self.worst = horizon * running.min(initial=0.0) + final.min(initial=0.0)
        self.best = horizon * running.max(initial=0.0) + final.max(initial=0.0)
        step_cost = max(0.0, -running.max()) if len(running) else 0.0
        if self.best == 0 and step_cost == 0:  # Nothing yet shows what the task is for.
            self.best = -self.worst or 1.0
        self.hope = _OPTIMISM * self.best + horizon * step_cost
        self.tolerance = _TOLERANCE * (self.hope - self.worst)
