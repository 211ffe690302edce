"""What one learner's trials came to."""

from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, median
from typing import Any

import numpy as np

from controller.experiments.statistics import Estimate, estimate
from controller.runs.audience import LATE_EPISODES, Run
from sim.world import SECONDS_PER_STEP


@dataclass
class Result:
    """A run for each seed, as `train` returns it, and statistics over them."""

    label: str
    runs: list[Run]

    @property
    def learner(self) -> str:
        """Its name, even if it was asked for as `auto`."""
        return self.runs[0].config.learner.name

    @property
    def optimum(self) -> float | None:
        return self.runs[0].optimum

    @property
    def episode_lengths(self) -> list[list[int]]:
        return [run.episode_lengths for run in self.runs]

    @cached_property
    def costs(self) -> list[float]:
        """Each run's wasted steps, or all its steps where no optimum is known."""
        return [run.steps if (wasted := run.wasted_steps) is None else wasted for run in self.runs]

    @cached_property
    def median_cost(self) -> Estimate:
        return estimate(self.costs, np.median)

    @cached_property
    def mean_cost(self) -> Estimate:
        return estimate(self.costs)

    @cached_property
    def late_length(self) -> Estimate | None:
        """The mean over those runs that finished an episode, if any did."""
        lengths = [length for run in self.runs if (length := run.late_length) is not None]
        return estimate(lengths) if lengths else None

    @cached_property
    def late_return(self) -> Estimate | None:
        late = [run.stats.returns[-LATE_EPISODES:] for run in self.runs if run.stats.episodes]
        return estimate([fmean(returns) for returns in late]) if late else None

    @property
    def capped(self) -> int:
        """How many runs spent their steps before they had done the episodes asked for."""
        return sum(run.stats.episodes < (run.budget.episodes or 0) for run in self.runs)

    @property
    def robot_seconds(self) -> float:
        """How long the median run would keep a lab robot busy."""
        return SECONDS_PER_STEP * median(run.steps for run in self.runs)

    def as_json(self) -> dict[str, Any]:
        cost = "steps" if self.optimum is None else "wasted_steps"
        estimates = {
            f"median_{cost}": self.median_cost,
            f"mean_{cost}": self.mean_cost,
            "late_length": self.late_length,
            "late_return": self.late_return,
        }
        return {
            "episode_lengths": self.episode_lengths,
            "episode_returns": [run.stats.returns.tolist() for run in self.runs],
            "learner": self.learner,
            "seeds": [run.config.seed for run in self.runs],
            "steps": [run.steps for run in self.runs],
            "wasted_steps": None if self.optimum is None else self.costs,
            "optimum": self.optimum,
            "capped": self.capped,
            "robot_seconds": self.robot_seconds,
        } | {name: value and value._asdict() for name, value in estimates.items()}
