"""Performing what a run learned. Nothing is learned, and nothing is written to the run."""

from contextlib import ExitStack
from pathlib import Path

from controller.budget import Budget
from controller.journal import Journal
from controller.loop import drive
from controller.robots import Expected, open_robot
from controller.runs.audience import LATE_EPISODES, Audience, Run, preparing_learner
from controller.runs.recall import recall
from controller.runs.session import explained, on_show
from controller.steps import RunStatistics
from drivers.contract import Driver

DEFAULT_EPISODES = 5

# Unless the config sets a limit, an episode may take a few times what it lately took in training.
_SHORTEST_LIMIT = 200
_SLACK = 3


def play(
    run: str | Path,
    *,
    port: str | Path | None = None,
    driver: Driver | None = None,
    episodes: int = DEFAULT_EPISODES,
    episode_limit: int | None = None,
    audience: Audience | None = None,
) -> Run:
    """Perform in the run's simulator, on the robot at `port`, or through a `driver` of your own."""
    audience = audience or Audience()
    port = None if port is None else str(port)
    with ExitStack() as stack, explained():
        if driver is not None:
            stack.enter_context(driver)
        with Journal(run) as past, preparing_learner(audience):
            config = past.header.config.updated(episodes=episodes, episode_limit=episode_limit)
            longest = max(past.stats().lengths[-LATE_EPISODES:], default=0)
            learner, request = recall(past), past.open_request()
        learner.end_episode()

        expected = Expected(past.header.robot, f"the run {run}")
        robot = open_robot(config, port, audience, driver=driver, expected=expected)
        driver = stack.enter_context(robot)
        limit = config.episode_limit or max(_SHORTEST_LIMIT, _SLACK * longest)
        budget = Budget(episodes * limit, episodes, limit)
        shown = Run(config, driver.description, budget, RunStatistics(), port=port)
        if driver.physical:
            audience.approve(shown.plan("Play"))
            if request:
                audience.ask(request)
        with on_show(shown, driver, audience):
            for step in drive(driver, learner, budget, shown.stats, learning=False):
                audience.see(step)
    return shown
