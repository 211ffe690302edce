"""What a task wants: to reach a goal, to avoid an ending, or to earn for ever.

A robot only pays rewards and reports endings, so the rest is read from those. Learners and figures
both ask here, and so never disagree about whether an ending was a success.
"""

import math
from enum import StrEnum

# A final reward stands out once it is beyond the running rewards by this share of their spread.
_MARGIN = 0.05

# The same, for a penalty. Where costs grow on the way, the last step is the dearest by a stride.
_PENALTY_MARGIN = 0.25


class TaskKind(StrEnum):
    GOAL = "goal"
    AVOID = "avoid"
    EARN = "earn"


class RunningRewards:
    """A summary of the rewards of the steps that did not end the task."""

    def __init__(self) -> None:
        self.count = self.positive = self.negative = 0
        self.at_high = 0
        self.low, self.high = math.inf, -math.inf

    def add(self, reward: float) -> None:
        self.count += 1
        if reward > 0:
            self.positive += 1
        elif reward < 0:
            self.negative += 1
        if reward < self.low:
            self.low = reward
        if reward > self.high:
            self.high, self.at_high = reward, 0
        self.at_high += reward == self.high

    @property
    def steps_pay(self) -> bool:
        return self._prevail(self.positive, self.negative)

    @property
    def steps_cost(self) -> bool:
        return self._prevail(self.negative, self.positive)

    def is_success(self, final_reward: float) -> bool:
        """Whether an ending beats carrying on: it is a prize, or it stops a cost for each step."""
        spread = self.high - self.low
        if self.steps_cost:
            return final_reward >= self.low - _PENALTY_MARGIN * spread
        return final_reward > (self.high + _MARGIN * spread if self.steps_pay else 0)

    def task_kind(self, worst_ending: float, best_ending: float) -> TaskKind:
        """The kind that a run has shown. With no ending yet, the worst final reward is inf."""
        if self.high < 0 and 2 * self.at_high > self.count:
            return (
                TaskKind.GOAL
            )  # A fixed cost for each step says to hurry, whatever else it costs.
        if worst_ending <= best_ending:
            # A pit that costs nothing, on a floor that pays nothing, only bars the way to a goal.
            costly = self.steps_pay or worst_ending < 0
            return TaskKind.AVOID if costly and not self.is_success(best_ending) else TaskKind.GOAL
        if self.low < self.high:
            return TaskKind.EARN
        return TaskKind.AVOID if self.steps_pay else TaskKind.GOAL

    def _prevail(self, these: int, opposites: int) -> bool:
        """Most rewards have this sign, and by more than noise around zero would give."""
        return 2 * these > self.count and these > 2 * opposites
