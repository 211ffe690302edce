"""Bursts of exploration beyond the model, which cannot doubt the states that it lacks.

A burst acts at random, or tours the moves that have gone longest untried, or retraces the steps
that led up to a large reward. If that reward was no accident it comes again, and can be explained.
"""

import numpy as np

from controller.learners.automaton.models import Models
from controller.learners.automaton.progress import Progress
from controller.learners.automaton.tuning import TUNING
from firmware_protocol.rng import CounterRng


class Bursts:
    def __init__(self, models: Models, seed: int) -> None:
        self.models, self.history, self.progress = models, models.history, Progress()
        self.rng, self.action_rng = CounterRng(seed, "bursts"), CounterRng(seed, "burst actions")
        self.steps_left = TUNING.burst  # Until the next decision.

        self.bursting = False
        self.touring = 0  # How many situations a tour tells apart, at least. 0 outside a tour.
        self.span = 1  # The longest example.
        self.repetition = 0.0  # The chance that a random burst repeats its last action.
        self.example = range(0)  # The steps of the history that are still to be retraced.

    def action(self, step: int) -> int | None:
        """None outside a burst."""
        if not self.bursting:
            return None
        if self.example:
            return self._retrace()
        if self.touring:
            return self._stalest(step)
        draw = self.action_rng.at(step)
        if draw < self.repetition:
            return int(self.history.steps["action"][-1])
        return int((draw - self.repetition) / (1 - self.repetition) * self.history.reset)

    def observe(self, action: int, reward: float, terminated: bool) -> None:
        blind, path = self.bursting and not (self.example or self.touring), self.models.acting.path
        self.progress.add(action, reward, terminated, not self.bursting, blind)
        self.steps_left -= 1
        if self.example:
            if self.example.stop <= len(path) and path[-2] == path[self.example[0] - 1]:
                self.example = self.example[1:]
            if not self.example or self.example.stop > len(path):
                self.example = self._good_stretch()
        if not self.progress.since_win:
            self.cancel()
        if not self.steps_left:
            self._decide()

    def cancel(self) -> None:
        if self.bursting:
            self.bursting, self.example = False, range(0)
            self.steps_left = min(self.steps_left, TUNING.burst // 4)

    def _decide(self) -> None:
        self.bursting = self.rng.uniform() < self._share() * (
            TUNING.frontier_share if self._near_unknown() else 1
        )
        self.repetition = TUNING.repetition * self.rng.uniform()
        self.span = int(TUNING.longest_example ** self.rng.uniform())
        kind = np.cumsum(TUNING.burst_shares).searchsorted(self.rng.uniform())
        self.touring = (0, 8, self.history.length // 3, self.history.length // 3)[kind]
        self.example = self._good_stretch() if self.bursting and kind == 3 else range(0)
        self.steps_left = TUNING.burst + len(self.example)

    def _share(self) -> float:
        """With a goal, there are bursts only while the robot is lost. With none, they fade."""
        steps, lost = self.progress.steps, self.progress.lost
        if self.progress.waits:
            return TUNING.most_bursts * lost
        age = steps / (TUNING.lost_half_life if lost else TUNING.burst_half_life)
        return TUNING.most_bursts * min(1, steps / TUNING.first_steps) / (1 + age**4)

    def _near_unknown(self) -> bool:
        """Whether the model can still lead the way to a move that it knows nothing of."""
        unknown = self.models.acting.pomdp.unknown[:, :-1] > 0.5
        return bool(self._approach(unknown).max() > 0.05)

    def _approach(self, wanted: np.ndarray) -> np.ndarray:
        model = self.models.acting
        return model.belief @ model.pomdp.state_values(1.0 * wanted, 0.9 - 0.9 * wanted)

    def _good_stretch(self) -> range:
        """Steps that earned much in all, and ended on an unusually large reward, if any did."""
        history, steps = self.history, self.history.steps
        moved = steps["action"] != history.reset
        usual, spread = steps["reward"][moved].mean(), steps["reward"][moved].std()
        if not (len(history.cuts) and history.cuts[-1] > usual + spread / 2):
            return range(0)
        totals = np.convolve(moved * (steps["reward"] - usual), np.ones(self.span))[: len(steps)]
        weights = ((steps["grade"] == history.grades - 1) * np.maximum(totals, 1e-9) ** 2).cumsum()
        end = int(weights.searchsorted(self.rng.uniform() * weights[-1], "right"))
        return range(1 + max(int(np.flatnonzero(~moved[:end])[-1]), end - self.span), end + 1)

    def _stalest(self, step: int) -> int:
        """The action that has gone longest untried in this state, after the same few actions."""
        models, actions, choices = self.models, self.history.steps["action"], self.history.reset
        path = models.acting.base.path
        alike, moves = path == path[-1], np.count_nonzero(np.bincount(path)) * choices
        for lag in range(6):
            if moves * choices**lag >= self.touring:
                break
            alike &= np.roll(actions, lag) == np.roll(actions, lag)[-1]
        taken = actions[1:][alike[:-1]]
        last = np.full(choices + 1, -1)
        last[taken] = range(len(taken))
        stalest = np.flatnonzero(last[:-1] == last[:-1].min())
        return int(stalest[int(self.action_rng.at(step) * len(stalest))])

    def _retrace(self) -> int:
        """The example's next action or, away from the state that it was taken in, the way there."""
        model = self.models.acting
        state = model.path[self.example[0] - 1]
        if model.path[-1] == state:
            return int(self.history.steps["action"][self.example[0]])
        wanted = np.zeros((len(model.belief), self.history.reset), bool)
        wanted[state] = True
        return int(self._approach(wanted).argmax())
