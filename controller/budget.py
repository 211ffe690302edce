"""When a run stops."""

from typing import NamedTuple

from controller.steps import RunStatistics
from firmware_protocol.task import TaskKind

DEFAULT_EPISODES = 100

# With no max_steps, a run may take this many steps for each episode asked of it.
_STEPS_PER_EPISODE_ON_A_ROBOT = 1_000
_STEPS_PER_EPISODE_SIMULATED = 10_000
_FEWEST_EPISODES_BUDGETED = 20


class Budget(NamedTuple):
    """Totals for the whole run, and the length at which an episode is cut off."""

    steps: int
    episodes: int | None = None
    episode_limit: int | None = None

    def spent(self, stats: RunStatistics) -> bool:
        return stats.steps >= self.steps or (
            self.episodes is not None and stats.episodes >= self.episodes
        )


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
    episodes = episodes or DEFAULT_EPISODES
    each = _STEPS_PER_EPISODE_ON_A_ROBOT if physical else _STEPS_PER_EPISODE_SIMULATED
    return Budget(each * max(episodes, _FEWEST_EPISODES_BUDGETED), episodes, episode_limit)
