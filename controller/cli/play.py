"""`tolman play`."""

from pathlib import Path

from controller.cli.options import Port, Yes
from controller.cli.progress import audience_for_terminal
from controller.cli.summary import summarise_play
from controller.runs import playing


def play(
    run: Path,
    /,
    *,
    port: Port = None,
    episodes: int = playing.DEFAULT_EPISODES,
    episode_limit: int | None = None,
    yes: Yes = False,
) -> None:
    """Perform what a run learned, without learning. Without a port, in the run's simulator.

    Parameters
    ----------
    run
        The run's folder. It is not changed.
    episodes
        How many times to perform the task.
    episode_limit
        Cut an episode off after this many steps.
    """
    audience = audience_for_terminal(yes)
    summarise_play(
        playing.play(
            run, port=port, episodes=episodes, episode_limit=episode_limit, audience=audience
        )
    )
