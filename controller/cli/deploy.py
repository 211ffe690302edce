"""`tolman deploy`."""

from pathlib import Path

from controller.cli.audience import CommandLineAudience
from controller.cli.terminal import say, warn
from controller.deployment import deploying
from controller.deployment.sources import HEADER, PYTHON
from controller.deployment.trials import Score
from firmware_protocol.shell import command_line
from firmware_protocol.task import TaskKind

_NOTICEABLE = 0.1


def deploy(run: Path, /, *, out: Path) -> None:
    """Write what a run learned as policy.py and policy.h, which need no other file.

    Parameters
    ----------
    run
        The run's folder. It is not changed.
    out
        The folder for the two files. One of your own with either name is never replaced.
    """
    deployment = deploying.deploy(run, out=out, audience=CommandLineAudience(yes=False))
    say(f"Wrote {out / PYTHON} and {out / HEADER}: {deployment.size}.")
    show_scores(deployment, run)


def show_scores(deployment: deploying.Deployment, run: Path) -> None:
    say(f"On {deployment.score.episodes} new episodes in {deployment.simulator}:")
    for who, score in (
        ("This policy", deployment.score),
        ("The learner", deployment.learner_score),
        ("Random actions", deployment.random_score),
    ):
        say(f"  {who:<16}{_in_words(score, deployment.kind)}")
    if not deployment.faithful:
        warn(
            "The learner does not do in that simulator as it did on the robot, so neither may this "
            "policy. A longer run would make a better simulator."
        )
    if deployment.shortfall > _NOTICEABLE:
        warn(
            "So small a policy could not match the learner. To have the learner itself perform, "
            f"use: {command_line('tolman', 'play', run)}"
        )


def _in_words(score: Score, kind: TaskKind) -> str:
    if kind != TaskKind.GOAL:
        return f"a reward of {score.reward:z.4g} in {score.length:.0f} steps; {score.missed} failed"
    if score.length_unless_missed is None:
        return "all missed the goal"
    return f"{score.length_unless_missed:.1f} steps to the goal; {score.missed} missed it"
