"""Playing policies in a simulator, on episodes that are the same for each of them."""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from controller.budget import Budget
from controller.learners.base import Learner, Transition
from controller.loop import drive, teach
from controller.objective import Objective
from controller.run_statistics import Ending, RunStatistics
from controller.steps import Step
from drivers.contract import Driver
from drivers.simulator import uncovered_steps
from firmware_protocol.description import Readings
from firmware_protocol.task import RunningRewards, TaskKind


class Episode(NamedTuple):
    """`value` is higher for a better episode, whatever the kind of task."""

    steps: list[Step]
    reward: float
    missed: bool  # It failed, or did not reach its goal.
    value: float


class Score(NamedTuple):
    """Means over some episodes. With a goal, those that missed it count as long as the limit."""

    episodes: int
    missed: int
    length: float
    reward: float
    length_unless_missed: float | None


class Deployed(Learner):
    """The text of a policy.py, so that what is scored is what is shipped."""

    def __init__(self, source: str) -> None:
        self._module: dict[str, Any] = {}
        exec(source, self._module)

    def choose(self, readings: Readings, step: int) -> int:
        return int(self._module["act"](readings))

    def observe(self, transition: Transition) -> None:
        return

    def end_episode(self) -> None:
        self._module["reset"]()


class Trials(NamedTuple):
    """A task in a simulator. `rewards` are training's, which tell a success from a failure."""

    simulator: Callable[[int], Driver]
    objective: Objective | None
    kind: TaskKind
    limit: int
    rewards: RunningRewards

    def play(
        self, policy: Learner, seeds: Iterable[int], limit: int | None = None
    ) -> Iterator[Episode]:
        """An episode for each seed."""
        limit, stats = min(limit or self.limit, self.limit), RunStatistics()
        stats.running_rewards = copy.copy(self.rewards)
        for seed in seeds:
            budget, steps = Budget(stats.steps + limit, None, limit), []
            with self.simulator(seed) as driver:
                for step in drive(driver, policy, budget, stats, objective=self.objective):
                    steps.append(step)
                    # Leave before the loop gives up: a jam at the first move is only a miss here.
                    if step.ends_episode:
                        teach(policy, step)
                        break
                strayed = sum(uncovered_steps(driver))
            yield self._judge(steps, stats.returns[-1], stats.endings[-1], strayed)

    def play_for(self, policy: Learner, seeds: Iterable[int], steps: int) -> list[Episode]:
        """Whole episodes, until they come to this many steps. There are always two at least."""
        episodes: list[Episode] = []
        for episode in self.play(policy, seeds):
            episodes.append(episode)
            steps -= len(episode.steps)
            if steps <= 0 and len(episodes) > 1:
                break
        return episodes

    def score(self, episodes: Sequence[Episode]) -> Score:
        goal = self.kind == TaskKind.GOAL
        lengths = [len(each.steps) for each in episodes if not each.missed]
        return Score(
            len(episodes),
            sum(each.missed for each in episodes),
            fmean(self.limit if goal and each.missed else len(each.steps) for each in episodes),
            fmean(each.reward for each in episodes),
            fmean(lengths) if lengths else None,
        )

    def _judge(self, steps: list[Step], reward: float, ending: int, strayed: int) -> Episode:
        """`strayed` counts the steps that lay beyond a learned simulator's data."""
        if self.kind == TaskKind.GOAL:
            missed = ending != Ending.SUCCESS
            return Episode(steps, reward, missed, -2 * self.limit if missed else -len(steps))
        # A run that never fell gives a simulator in which nothing falls, so straying must not pay.
        pay = max(-self.rewards.low, self.rewards.high, 0)
        reward -= strayed * pay
        # A robot that runs alone must not fail, however late, so that costs a whole episode's pay.
        missed = ending != Ending.LIMIT
        return Episode(steps, reward, missed, reward - missed * self.limit * pay)
