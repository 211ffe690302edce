"""What a run came to, in a few lines."""

import shlex
from statistics import fmean

from controller.cli.terminal import say
from controller.runs.audience import LATE_EPISODES, Run


def summarise(run: Run) -> None:
    stats = run.stats
    who = f"{run.config.learner.name} on {run.robot.label}"
    say(f"{who}: {_count(stats.episodes, 'episode')} in {_count(run.steps, 'step')}.")
    if stats.episodes:
        late = min(LATE_EPISODES, stats.episodes)
        say(
            f"The last {_count(late, 'episode')} took {run.late_length:.1f} steps on average"
            f"{_against_optimum(run)}, "
            f"with a mean reward of {fmean(stats.returns[-late:]):.3g}."
        )
    if not any(stats.terminated):
        say("No episode ended the task.")
    elif (wasted := run.wasted_steps) is not None:
        say(f"Wasted steps: {round(wasted):,}.")
    if run.budget.episodes and stats.episodes < run.budget.episodes:
        say(f"The budget of {run.budget.steps:,} steps is spent; resume takes a new --max-steps.")
    if run.port or run.faults:
        faults = ", ".join(f"{kind} {count:,}" for kind, count in run.faults.most_common())
        say(f"Faults: {faults or 'none'}. Steps of unknown outcome: {stats.unknown_steps:,}.")
    say(f"Saved in {run.folder}. To see it: tolman report {shlex.quote(str(run.folder))}")


def summarise_play(run: Run) -> None:
    stats = run.stats
    say(
        f"{sum(stats.terminated)} of {_count(stats.episodes, 'episode')} ended the task, "
        f"in {fmean(stats.lengths):.1f} steps on average{_against_optimum(run)}, "
        f"with a mean reward of {fmean(stats.returns):.3g}."
    )


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _against_optimum(run: Run) -> str:
    if run.optimum is None:
        return ""
    whose = "the simulator's" if run.port else "the"
    return f" ({whose} optimum is {round(run.optimum, 1):g})"
