"""What the two papers' experiments have in common."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from controller.experiments.plan import Entry, plan
from controller.experiments.results import Result
from controller.experiments.tables import Rows, markdown
from controller.report.plots import Panel

TRIALS = 100
EPISODES = 100

HOLDS, SOMETIMES, TIE, FAILS = "holds", "in some trials", "a tie", "does not hold"


class Claim(NamedTuple):
    text: str
    measured: str
    verdict: str


class Findings(NamedTuple):
    paper: str
    claims: list[Claim]
    first_episodes: list[Result]
    figures: dict[str, list[Panel]]

    def waste_rows(self) -> Rows:
        rows = [["Task and learner", "Trials", "Wasted steps, median", "Mean", "Late length"]]
        for result in self.first_episodes:
            late = "-" if result.late_length is None else f"{result.late_length.value:,.1f}"
            waste = [f"{cost.value:,.0f}" for cost in (result.median_cost, result.mean_cost)]
            rows.append([result.label, str(len(result.runs)), *waste, late])
        return rows

    def as_markdown(self) -> str:
        claims = markdown([("Claim", "Measured", "Verdict"), *self.claims])
        pictures = [f"![{name}]({name}.png)" for name in self.figures]
        return "\n\n".join([f"## {self.paper}", claims, markdown(self.waste_rows()), *pictures])


def experiment(task: str, learner: str, trials: int = TRIALS, steps: int | None = None) -> Entry:
    """A preset with a learner's defaults, for `EPISODES` episodes or else for so many steps."""
    limit = f"episodes={EPISODES}" if steps is None else f"max_steps={steps}"
    (entry,) = plan(task, [learner], range(trials), [limit])
    return entry._replace(label=f"{task} {learner}{'' if steps is None else ' long'}")


def mean_length(result: Result) -> float:
    return fmean(fmean(lengths) for lengths in result.episode_lengths)


def share(truths: Sequence[bool]) -> float:
    return sum(truths) / len(truths)


def verdict(true: bool) -> str:
    return HOLDS if true else FAILS
