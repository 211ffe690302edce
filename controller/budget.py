"""When a run stops."""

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

    # The run also stops after so many steps with no ending, unless it is looking for a goal.
    endless_steps: int | None = None

    # Whether a time limit counts as an ending there. It does if episodes were asked for.
    limits_count: bool = True

    def spent(self, stats: RunStatistics) -> bool:
        return (
            stats.steps >= self.steps
            or (self.episodes is not None and stats.episodes >= self.episodes)
            or (
                self.endless_steps is not None
                and self._without_ending(stats) >= self.endless_steps
                and stats.shown_kind() != TaskKind.GOAL
            )
        )

    def in_force(self, stats: RunStatistics) -> "Budget":
        """The totals that the run is heading for, once it has shown that episodes do not end."""
        never_ended = self._without_ending(stats) == stats.steps
        if self.endless_steps and never_ended and stats.shown_kind() != TaskKind.GOAL:
            return Budget(min(self.steps, self.endless_steps), None, self.episode_limit)
        return self

    def _without_ending(self, stats: RunStatistics) -> int:
        return stats.steps_without_end if self.limits_count else stats.steps_since_termination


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
    asked, episodes = episodes is not None, episodes or DEFAULT_EPISODES
    each = _STEPS_PER_EPISODE_ON_A_ROBOT if physical else _STEPS_PER_EPISODE_SIMULATED
    endless_steps = None if kind == TaskKind.GOAL or (asked and episode_limit) else ENDLESS_STEPS
    steps = each * max(episodes, _FEWEST_EPISODES_BUDGETED)
    return Budget(steps, episodes, episode_limit, endless_steps, limits_count=asked)
