"""From counts and guesses to the payoffs and links that a planner needs."""

from collections.abc import Sequence

import numpy as np

from controller.learners.model.counts import ENDED, Counts
from controller.learners.model.planner import Floats, Links
from controller.learners.model.shifts import UNGUESSED, Shift

# The unknown is worth this many times the best seen: a detour of 40 steps at a discount of 0.99.
_OPTIMISM = 1.5

# The chance of a new exit for which a pair is tried again, and less for one that has only stayed.
_PRESSING_NOVELTY = 0.1
_SLIP_NOVELTY = 0.02
_MOST_SLIPS = 4

# Optimism does not reach back through outcomes rarer than this.
_RARE = 0.15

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
        """The same, with a high value on whatever is worth finding out."""
        # A guess needs checking where it beats every action that has really been tried.
        best_tried = np.where(self.tries.reshape(worth.shape) > 0, worth, self.worst).max(axis=1)
        decisive = self.guessed & (worth > best_tried[:, None] + self.tolerance).ravel()
        # A pair that has only stayed put may have slipped, and costs one step to ask again.
        novelty, stuck = self.counts.novelty(), np.equal(self.counts.exits, 0)
        maybe_slipped = stuck & (novelty > _SLIP_NOVELTY) & (self.tries < _MOST_SLIPS)
        wanted = self.unknown | decisive | maybe_slipped | (novelty > _PRESSING_NOVELTY)
        doubt = np.where(wanted, 1.0, _LASTING_DOUBT / (1 + self.tries))

        # Waiting about for a rare outcome, such as a misreading, would cost more than it teaches.
        pairs, afters, weights = self.links
        rare = weights < _RARE
        values = worth.max(axis=1)
        plain = np.maximum(values[afters[rare]], values[pairs[rare] // self.counts.actions])
        payoffs = self.payoffs + np.bincount(pairs[rare], weights[rare] * plain, len(doubt))
        usual = Links(pairs[~rare], afters[~rare], (weights * (1 - doubt[pairs]))[~rare])
        return (1 - doubt) * payoffs + doubt * self.hope, usual

    def without(self, barred: list[int], payoffs: Floats, links: Links) -> tuple[Floats, Links]:
        """Make some pairs end the task, as badly as anything could."""
        if not barred:
            return payoffs, links
        payoffs, kept = payoffs.copy(), ~np.isin(links.pairs, barred)
        payoffs[barred] = self.worst - _GUESS_HANDICAP * self.tolerance
        return payoffs, Links(links.pairs[kept], links.afters[kept], links.weights[kept])

    def _set_bounds(self, running: Floats, final: Floats, horizon: float) -> None:
        """What the rewards seen so far could add up to, so that their scale needs no setting."""
        self.worst = horizon * running.min(initial=0.0) + final.min(initial=0.0)
        best = horizon * running.max(initial=0.0) + final.max(initial=0.0)
        step_cost = max(0.0, -running.max()) if len(running) else 0.0
        if best == 0 and step_cost == 0:  # Nothing yet shows what the task is for.
            best = -self.worst or 1.0
        self.hope = _OPTIMISM * best + horizon * step_cost
        self.tolerance = _TOLERANCE * (self.hope - self.worst)
