"""R-max (Brafman and Tennenholtz, 2002): whatever is not yet known is taken to be the best."""

from collections import Counter

import numba
import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from controller.learners.base import Learner, Transition
from firmware_protocol import settings as config
from firmware_protocol.description import Description, Readings
from firmware_protocol.rng import CounterRng

History = tuple[Readings, ...]

_ENDED = -1
_MOST_SWEEPS = 2000
_TOLERANCE = 1e-9


class RMaxSettings(config.Settings):
    # A pair that is not yet known is worth r_max / (1 - discount).
    r_max: float = 1.0
    discount: float = Field(0.99, gt=0, lt=1)
    # How often an action is tried in a state before the pair counts as known.
    tries: int = Field(1, ge=1)
    # A state is this many of the latest readings. Repeats count once, which makes far fewer states.
    window: int = Field(1, ge=1)


class RMax(Learner):
    """Unlike the published method, it goes on refining a known pair, which only helps it."""

    Settings = RMaxSettings
    settings: RMaxSettings

    def __init__(self, robot: Description, settings: RMaxSettings, seed: int) -> None:
        super().__init__(robot, settings, seed)
        self.rng = CounterRng(seed, "rmax")
        self.actions = len(robot.actions)
        self.optimism = settings.r_max / (1 - settings.discount)
        self.past: History = ()
        self.states: dict[History, int] = {}
        self.tries: list[int] = []  # By pair, which is state * actions + action.
        self.rewards: list[float] = []
        self.outcomes: Counter[tuple[int, int]] = Counter()
        self.values = np.zeros((0, self.actions))
        self.stale = False
        self.greedy_values = np.zeros((0, self.actions))
        self.greedy_stale = False

    @classmethod
    def objection(cls, robot: Description, settings: RMaxSettings) -> str | None:
        return None if robot.discrete else "needs discrete sensors"

    def choose(self, readings: Readings, step: int) -> int:
        state = self.states.get((*self.past, readings))
        options = self._unknown_actions(state) or _best_actions(self.values[state])
        return options[int(self.rng.at(step) * len(options))]

    def perform(self, readings: Readings, step: int) -> int:
        """Greedy in the model of every step so far, known or not, with no optimism."""
        if self.greedy_stale:
            self._plan_greedily()
        state = self.states.get((*self.past, readings))
        options = range(self.actions) if state is None else _best_actions(self.greedy_values[state])
        return options[int(self.rng.at(step) * len(options))]

    def observe(self, transition: Transition) -> None:
        readings, action, reward, next_readings, terminated = transition
        pair = self._number((*self.past, readings)) * self.actions + action
        if self.settings.window > 1 and next_readings != readings:
            self.past = (*self.past, readings)[1 - self.settings.window :]
        after = _ENDED if terminated else self._number((*self.past, next_readings))
        self.greedy_stale = True
        self.tries[pair] += 1
        self.rewards[pair] += reward
        self.outcomes[pair, after] += 1
        tries, alike = self.tries[pair], self.outcomes[pair, after]
        count_doubled = alike.bit_count() == 1
        self.stale |= tries == self.settings.tries or (alike < tries and count_doubled)
        # An unknown action is the best whatever the plan says, so planning can wait.
        if self.stale and not terminated and not self._unknown_actions(after):
            self._plan()

    def end_episode(self) -> None:
        self.past = ()
        if self.outcomes:
            self._plan()

    def _number(self, history: History) -> int:
        if history not in self.states:
            self.states[history] = len(self.states)
            self.tries += [0] * self.actions
            self.rewards += [0.0] * self.actions
        return self.states[history]

    def _unknown_actions(self, state: int | None) -> list[int]:
        return [
            action
            for action in range(self.actions)
            if state is None or self.tries[state * self.actions + action] < self.settings.tries
        ]

    def _plan(self) -> None:
        self.values = self._solve(self.settings.tries, self.optimism, np.zeros(len(self.states)))
        self.stale = False

    def _plan_greedily(self) -> None:
        """An action that was never tried is worth the worst reward seen, for ever."""
        worst = min(0.0, self._mean_rewards().min()) / (1 - self.settings.discount)
        start = np.zeros(len(self.states))
        start[: len(self.greedy_values)] = self.greedy_values.max(axis=1)
        self.greedy_values = self._solve(1, worst, start)
        self.greedy_stale = False

    def _mean_rewards(self) -> NDArray[np.float64]:
        return np.asarray(np.array(self.rewards) / np.maximum(self.tries, 1))

    def _solve(
        self, least_tries: int, unknown_value: float, start: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        tries = np.array(self.tries)
        known = tries >= least_tries
        pairs, afters = np.array(list(self.outcomes)).T
        chances = np.array(list(self.outcomes.values())) / tries[pairs]
        goes_on = known[pairs] & (afters != _ENDED)
        return _value_iteration(
            np.where(known, self._mean_rewards(), unknown_value).reshape(-1, self.actions),
            pairs[goes_on],
            afters[goes_on],
            self.settings.discount * chances[goes_on],
            start,
        )


def _best_actions(values: NDArray[np.float64]) -> list[int]:
    options: list[float] = values.tolist()
    best = max(options)
    return [a for a, value in enumerate(options) if value >= best - _TOLERANCE * abs(best)]


@numba.njit(cache=True)
def _value_iteration(
    payoffs: NDArray[np.float64],
    pairs: NDArray[np.int64],
    afters: NDArray[np.int64],
    weights: NDArray[np.float64],
    start: NDArray[np.float64],
) -> NDArray[np.float64]:
    """Each pair's value: its payoff plus the weighted values of the states that follow it."""
    states, actions = payoffs.shape
    best = start.copy()
    values = payoffs.copy()
    for _ in range(_MOST_SWEEPS):
        values = payoffs.copy()
        by_pair = values.reshape(-1)
        for outcome in range(len(pairs)):
            by_pair[pairs[outcome]] += weights[outcome] * best[afters[outcome]]
        settled = True
        for state in range(states):
            value = values[state, 0]
            for action in range(1, actions):
                value = max(value, values[state, action])
            settled &= abs(value - best[state]) <= _TOLERANCE * abs(value)
            best[state] = value
        if settled:
            break
    return values
