"""A hidden register, such as a counter, a phase, a latch or a toggle, and the search for one.

Such memory changes the state of every step at once, so local search seldom finds it. Yet any
automaton is a cascade of such parts (Krohn and Rhodes, 1965), and one takes only a few rules of the
form "on this event, do that to the register". So the rules themselves are searched for.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from controller.learners.automaton.history import FIRST, START, Floats, History, Ints
from controller.learners.automaton.pomdp import kernel
from controller.learners.automaton.tuning import TUNING

_LONGEST, _RULES = 12, 4

# An event is an action, the state that it left, a reading and a grade. A rule heeds some of them.
_MASKS = np.array(
    [[0, 0, 0, 0], *np.eye(4), *np.eye(4)[[0, 0, 3]], *[[1, 1, 0, 0]] * 3, [1, 0, 1, 0]], bool
)


def _operations(period: int) -> list[Ints]:
    """Each one's next value for each value. A register is a counter with this period and a flag."""
    flag, count = np.divmod(np.arange(2 * _LONGEST), period)
    full = period - 1
    pairs: list[tuple[Ints | int, Ints | int]] = [
        (flag, (count + 1) % period),
        (flag, (count - 1) % period),
        (flag, np.minimum(count + 1, full)),
        (flag, np.maximum(count - 1, 0)),
        (0 * flag, 0),
        (flag, full),
        # The rest use the flag.
        (flag, np.where(flag, full, count)),
        (1 - flag, count),
        (1, count),
        (0, count),
        (flag | (count == full), count),
    ]
    return [np.add(flag * period, count) for flag, count in pairs]


_TABLES = np.array([_operations(max(period, 1)) for period in range(_LONGEST + 1)])
_FIRST_WITH_FLAG = 6


class Register(NamedTuple):
    """Each rule is a step, a mask and an operation, and applies to events like that step's.

    It names a step because states are renumbered. Rules apply in turn.
    """

    period: int
    rules: Ints

    @property
    def size(self) -> int:
        return self.period * (2 if self.rules[:, 2].max() >= _FIRST_WITH_FLAG else 1)

    def table(self, events: Ints, past: Ints) -> Ints:
        """For each event and value, the next value. A new episode clears the register."""
        table = np.tile(np.arange(self.size), (len(events), 1))
        for matched, rule in zip(_matches(self.rules, events, past), self.rules, strict=True):
            table[matched] = _TABLES[self.period, rule[2]][table[matched]]
        table[events[:, 1] == START] = 0
        return table

    def values(self, past: Ints) -> Ints:
        """After each step."""
        events, kinds = _distinct(past)
        table = self.table(events, past).tolist()
        values = itertools.accumulate(kinds.tolist(), lambda old, kind: table[kind][old], initial=0)
        return np.fromiter(values, np.int64)[1:]


def events_of(history: History, path: Ints) -> Ints:
    steps = history.steps
    actions, readings, grades = steps["action"], steps["reading"], steps["grade"]
    return np.column_stack([actions, history.sources(path), readings, grades])


def product(path: Ints, values: Ints, states: int) -> Ints:
    """A state for each pair of a state and a value. The endings stay single."""
    return np.where(path < FIRST, path, values * states + path)


def search(
    past: Ints, start: Register | None, rng: np.random.Generator, rewards_only: bool, price: float
) -> Register | None:
    """The register that best explains what the events' states do not, if it pays for its rules."""
    events, kinds = _distinct(past)

    # Each step has two outcomes to explain, its reading and its grade, given its move.
    moves = np.unique(np.add.outer(past[:, :2] @ [2, 2**6], [0, 1]).ravel(), return_inverse=True)[1]
    outcomes = np.unique(moves * 2**10 + past[:, 2:].ravel(), return_inverse=True)[1]
    chances = np.bincount(outcomes)[outcomes] / np.bincount(moves)[moves]
    chances[::2] **= not rewards_only

    # Rules are drawn from the steps that were surprising, and those shortly before them.
    trials = TUNING.register_work // (6 * len(past) + 40 * len(events) + 8 * outcomes.max() + 200)
    surprises = (1 / chances - 1 + 1e-9).cumsum()
    steps = surprises.searchsorted(rng.random(trials) * surprises[-1]) // 2
    operations = rng.choice(np.repeat(range(_TABLES.shape[1]), TUNING.operation_weights), trials)
    steps -= rng.geometric(0.12, trials) * (rng.random(trials) < 0.7)
    rules = np.column_stack([steps % len(past), rng.integers(len(_MASKS), size=trials), operations])
    current = np.array([0] * _RULES + [start.period if start else 2])
    if start:
        numbers = np.arange(len(start.rules))
        rules[1 + numbers], current[numbers] = start.rules, 1 + numbers

    choices = np.log([len(np.unique(column)) for column in events.T])
    costs = price * (TUNING.rule_cost + _MASKS[rules[:, 1]] @ choices)
    registers = np.tile(current, (3, 1))
    gain = _anneal(
        (_matches(rules, events, past), rules[:, 2].copy(), costs),
        (events, kinds, moves, outcomes, chances),
        rng.random((trials, 4)),
        registers,
        np.zeros((len(events), 2 * _LONGEST), np.int64),
        np.zeros((3, outcomes.max() + 1, 2 * _LONGEST)),
    )
    *best, period = registers[2].tolist()
    chosen = rules[[number for number in best if number]]
    return Register(period, chosen) if gain > 0 and len(chosen) else None


def _distinct(past: Ints) -> tuple[Ints, Ints]:
    """The different events, and which of them each step had."""
    _, firsts, kinds = np.unique(past @ [1, 2**5, 2**15, 2**25], True, True)
    return past[firsts], kinds


def _matches(rules: Ints, events: Ints, past: Ints) -> np.ndarray:
    """Whether each rule applies to each event."""
    differs = (past[rules[:, 0], None] != events) & _MASKS[rules[:, 1], None]
    return np.asarray(~differs.any(axis=2))


Rules = tuple[np.ndarray, Ints, Floats]  # For each: the events it matches, its operation, its cost.
Steps = tuple[Ints, Ints, Ints, Ints, Floats]  # As `search` names them.


@kernel
def _anneal(
    rules: Rules, steps: Steps, draws: Floats, registers: Ints, table: Ints, counts: Floats
) -> float:
    """Return the best gain. A register is its rules' numbers, or 0, and then its period."""
    current, trial, best = registers[0], registers[1], registers[2]
    current_gain = best_gain = -np.inf
    for number in range(len(draws)):
        kind = draws[number, 0]
        for index in range(_RULES + 1):
            trial[index] = current[index]
        if number and kind < 0.3:  # Two rules may do together what neither does alone.
            trial[0], trial[1], trial[2:_RULES] = number, number - 1, 0
        elif number and kind < 0.85:
            trial[int(draws[number, 1] * _RULES)] = number * (kind < 0.8)
        if number and not 0.4 < kind < 0.85:
            trial[-1] = 2 + int(draws[number, 2] ** 2 * (_LONGEST - 1))
        gain = _gain(rules, steps, trial, table, counts)
        if gain - current_gain > math.log(draws[number, 3]) * (1.5 + 0.02 * max(current_gain, 0)):
            current_gain, best_gain = gain, max(best_gain, gain)
            for index in range(_RULES + 1):
                current[index] = trial[index]
                best[index] = trial[index] if gain == best_gain else best[index]
    return best_gain


@kernel
def _gain(rules: Rules, steps: Steps, register: Ints, table: Ints, counts: Floats) -> float:
    """In nats: how much likelier the register makes the outcomes, less the cost of its rules."""
    (matches, operations, costs), (events, kinds, moves, outcomes, chances) = rules, steps
    size = period = register[-1]
    gain = -math.log(period)
    for rule in register[:-1]:
        gain -= costs[rule] if rule else 0.0
        size = 2 * period if rule and operations[rule] >= _FIRST_WITH_FLAG else size
    for event in range(len(events)):
        for value in range(size):
            table[event, value] = 0 if events[event, 1] == START else value
        for rule in register[:-1]:
            if rule and matches[rule, event] and events[event, 1] != START:
                for value in range(size):
                    table[event, value] = _TABLES[period, operations[rule], table[event, value]]

    tries, seen, odds, value = counts[0], counts[1], counts[2, :, 0], 0
    odds[:], tries[:, :size], seen[:, :size] = 1.0, 0.0, 0.0
    for t in range(len(kinds)):
        for index in range(2 * t, 2 * t + 2):
            move, outcome, chance = moves[index], outcomes[index], chances[index]
            if chance < 1:
                ratio = (seen[outcome, value] + chance) / (chance * (tries[move, value] + 1))
                odds[move] = min(odds[move] * ratio, 1e300)
                tries[move, value] += 1
                seen[outcome, value] += 1
        value = table[kinds[t], value]
    for ratio in odds:  # A move may or may not depend on the register.
        gain += math.log(0.9 + 0.1 * ratio) if ratio != 1 else 0.0
    return gain
