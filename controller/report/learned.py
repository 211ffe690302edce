"""What a run's learner knows."""

from controller.budget import Budget
from controller.journal import Journal
from controller.learners.base import Learner, Map, Table
from controller.learners.catalogue import BUILT_IN
from controller.loop import drive
from controller.report.markup import Markup, cut, figure, note, table
from controller.report.mazes import maze_picture, percept_labels
from controller.report.policy import policy_maps, policy_table
from controller.report.story import Story, cell_of
from controller.runs.recall import recall
from controller.runs.session import explained
from controller.steps import RunStatistics
from drivers.simulator import SimulatorDriver
from firmware_protocol.errors import TolmanError
from sim.maze.world import Maze, MazeSettings

_MOST_EXPLANATIONS = 8

# A performance in a maze is given this many steps, or a few times the optimum if that is more.
_PATIENCE, _SLACK = 200, 3


def what_was_learned(story: Story, journal: Journal) -> list[Markup]:
    name = story.run.config.learner.name
    if name not in BUILT_IN:
        return [
            note(
                f"What {cut(name)} learned is left out. Showing it would run that code, "
                "and a report never imports code that a journal names."
            )
        ]
    try:
        with explained():
            learner = recall(journal)
            explanations = [_render(each) for each in learner.explain()[:_MOST_EXPLANATIONS]]
            learner.end_episode()
            return [*_behaviour(story, learner, bool(explanations)), *explanations]
    except TolmanError as error:  # Another release's settings, say. The rest is still worth seeing.
        return [note(f"What was learned cannot be shown: {cut(str(error))}")]


def _render(explanation: Table | Map) -> Markup:
    if isinstance(explanation, Table):
        return table(*explanation)
    return figure(explanation.title, maze_picture(explanation.layout, explanation.route))


def _behaviour(story: Story, learner: Learner, explains_itself: bool) -> list[Markup]:
    robot = story.run.robot
    if isinstance(story.world, MazeSettings):
        return [_route(story.world, learner, story.run.config.seed)]
    if not story.recent or not robot.senses_state:
        return []
    if robot.discrete or len(robot.sensors) == 1:
        return [] if explains_itself else [policy_table(story, learner)]
    return [policy_maps(story, learner)]


def _route(world: MazeSettings, learner: Learner, seed: int) -> Markup:
    driver, stats = SimulatorDriver(world, seed), RunStatistics()
    maze = driver.world
    assert isinstance(maze, Maze)
    stats.readings = driver.reset()
    budget = Budget(max(_PATIENCE, round(_SLACK * world.optimum())), episodes=1)
    route = [cell_of(maze)]
    route += [cell_of(maze) for _ in drive(driver, learner, budget, stats, learning=False)]
    result = "reaches the goal in" if stats.episodes else "has not reached the goal after"
    remark = f"Performing in the simulator, it {result} {stats.steps:,} steps."
    labels = percept_labels(world.maze) if world.sensors == "walls" else []
    if labels:
        remark += (
            " Each cell shows all that it senses there: walls to the north, east, south, west."
        )
    return figure("The route it takes now", maze_picture(world.maze, route, *labels), note(remark))
