"""When a run stops."""

import math
from typing import NamedTuple

from controller.run_statistics import RunStatistics
from firmware_protocol.task import TaskKind

DEFAULT_EPISODES = 100

# For a task that need never end: 50 minutes, at a step a second.
ENDLESS_STEPS = 3_000

# With no max_steps, a run may take this many steps for each episode asked of it.
_STEPS_PER_EPISODE_ON_A_ROBOT = 1_000
_STEPS_PER_EPISODE_SIMULATED = 10_000
_FEWEST_EPISODES_BUDGETED = 20


class Budget(NamedTuple):
    """Totals for the whole run, and the length at which an episode is cut off."""

    steps: int
    episodes: int | None = None
    episode_limit: int | None = None

    # Unless it is looking for a goal, the run also stops after this many steps in all,
    steps_without_goal: int | None = None
    # or after this many in one episode.
    steps_without_end: int | None = None

    def spent(self, stats: RunStatistics) -> bool:
        return (
            stats.steps >= self.steps
            or (self.episodes is not None and stats.episodes >= self.episodes)
            or (self._is_long(stats) and stats.shown_kind() != TaskKind.GOAL)
        )

    def in_force(self, stats: RunStatistics) -> "Budget":
        """The totals that the run is heading for, once it has shown that it has no goal."""
        never_ended = stats.steps_without_end == stats.steps
        steps = self.steps_without_goal or (never_ended and self.steps_without_end)
        if steps and stats.shown_kind() != TaskKind.GOAL:
            episodes = self.episodes if stats.episodes else None
            return Budget(min(self.steps, steps), episodes, self.episode_limit)
        return self

    def _is_long(self, stats: RunStatistics) -> bool:
        if self.steps_without_goal is not None:
            return stats.steps >= self.steps_without_goal
        return stats.steps_without_end >= (self.steps_without_end or math.inf)


def budget_for(
    max_steps: int | None,
    episodes: int | None,
    episode_limit: int | None,
    physical: bool,
    kind: TaskKind | None,
) -> Budget:
    """The step budget is always finite. Given alone, it is the only limit."""
    if max_steps is not None:
        return Budget(max_steps, episodes, episode_limit)
    if episodes is None and kind in (TaskKind.AVOID, TaskKind.EARN):
        return Budget(ENDLESS_STEPS, None, episode_limit)
    total = episodes or DEFAULT_EPISODES
    each = _STEPS_PER_EPISODE_ON_A_ROBOT if physical else _STEPS_PER_EPISODE_SIMULATED
    budget = Budget(each * max(total, _FEWEST_EPISODES_BUDGETED), total, episode_limit)
    if kind == TaskKind.GOAL:
        return budget
    if episodes is None:
        return budget._replace(steps_without_goal=ENDLESS_STEPS)
    return budget if episode_limit else budget._replace(steps_without_end=ENDLESS_STEPS)
