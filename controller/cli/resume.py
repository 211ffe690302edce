"""`tolman resume`."""

from pathlib import Path

from controller.cli.options import Episodes, MaxSteps, Port, Yes
from controller.cli.progress import audience_for_terminal
from controller.cli.summary import summarise
from controller.runs import resuming


def resume(
    run: Path,
    /,
    *,
    port: Port = None,
    episodes: Episodes = None,
    max_steps: MaxSteps = None,
    yes: Yes = False,
) -> None:
    """Go on with a run from where it stopped.

    Parameters
    ----------
    run
        The run's folder.
    """
    audience = audience_for_terminal(yes)
    summarise(
        resuming.resume(run, port=port, episodes=episodes, max_steps=max_steps, audience=audience)
    )
