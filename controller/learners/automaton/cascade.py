"""A model with a register beside it, on which the rewards depend.

Every value of the register shares the model's moves. So this takes far less evidence, and less
exploring, than a model that must learn a copy of each state for each value.
"""

import numpy as np

from controller.learners.automaton.history import FIRST, START, Floats, History, Ints, normalised
from controller.learners.automaton.hmm import Hmm
from controller.learners.automaton.machine import Machine
from controller.learners.automaton.pomdp import EDGE, Pomdp
from controller.learners.automaton.reckoner import Reckoner
from controller.learners.automaton.register import Register, events_of, product
from controller.learners.automaton.tuning import MOST_GRADES, TUNING


class Cascade:
    """With no register, it is its base."""

    def __init__(self, history: History, base: Machine | Hmm | Reckoner) -> None:
        self.history, self.base = history, base
        self.register: Register | None = None
        self.lead = 0.0  # Of its forecasts over those of the model that acts, in nats.
        self.update()

    def update(self) -> None:
        self.pomdp: Pomdp = self.base.pomdp
        self.path: Ints = self.base.path
        if self.register:
            self._multiply(self.register)
        self.belief: Floats = self.base.belief if isinstance(self.base, Hmm) else self._filtered()

    def _filtered(self) -> Floats:
        """A path's latest states are its least certain, so the belief is tracked over those."""
        recent, state = self.history.steps[-TUNING.filtered_steps :], START
        if len(starts := np.flatnonzero(recent["action"] == self.history.reset)):
            recent = recent[starts[-1] :]
        elif len(recent):
            state = self.path[-len(recent) - 1]
        return self.pomdp.track(self.pomdp.sure_of(state), recent)[0]

    def _multiply(self, register: Register) -> None:
        base, history, size = self.pomdp, self.history, register.size
        (states, actions), old = base.tries.shape, base.edges
        past = events_of(history, self.path)
        values = register.values(past)
        before = np.roll(values, 1) * (past[:, 0] != history.reset)

        # An edge for each old edge, value and grade. The old edge's rewards count as one step.
        keys = (old["source"] * actions + old["action"]) * states + old["target"]  # In order.
        wanted = (past[:, 1] * actions + past[:, 0]) * states + self.path
        taken = keys.searchsorted(wanted).clip(max=len(keys) - 1)
        counts = np.repeat(old["grades"][:, None], size, axis=1)
        np.add.at(counts, (taken, before, past[:, 3]), 1.0 * (keys[taken] == wanted))
        chances = old["chance"][:, None, None] * normalised(counts, 2)
        chances[old["source"] < FIRST, 1:] = 0
        number, value, grade = np.nonzero(chances > 1e-3)
        old, edges = old[number], np.zeros(len(number), EDGE)
        readings = base.emission.argmax(axis=0)[old["target"]]
        events = np.column_stack([old["action"], old["source"], readings, grade])
        after = register.table(events, past)[range(len(old)), value]
        edges["source"] = product(old["source"], value, states)
        edges["target"] = product(old["target"], after, states)
        edges["action"], edges["chance"] = old["action"], chances[number, value, grade]
        edges["grades"] = np.eye(MOST_GRADES)[grade]

        self.path = product(self.path, values, states)
        tries, earned = history.totals(self.path, size * states)
        unknown, old_tries, old_rewards = (np.tile(each, (size, 1)) for each in base[3:])
        self.pomdp = Pomdp(
            edges,
            np.tile(base.emission, size),
            np.bincount(self.path, minlength=size * states) / len(self.path),
            unknown,
            np.minimum(old_tries, tries + TUNING.shared_tries),
            (earned + old_rewards) / (tries + 1),
        )
