"""All that the page needs from a run's steps, gathered in one pass."""

from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

from controller.journal import Journal
from controller.runs.audience import Run
from controller.steps import RunStatistics, Step
from firmware_protocol.description import Readings
from firmware_protocol.grid import Cell
from sim.maze.world import Maze, MazeSettings
from sim.world import WorldSettings

MOST_FRAMES = 300
_RECENT_READINGS = 20_000


class Frame(NamedTuple):
    """A moment of an episode. In a maze it has the robot's cell, if that can be known."""

    caption: str
    readings: Readings
    cell: Cell | None


@dataclass
class Story:
    run: Run
    physical: bool
    world: WorldSettings | None  # Only a simulator that describes this kind of robot.
    recent: deque[Readings] = field(default_factory=lambda: deque(maxlen=_RECENT_READINGS))
    # The end of the last finished episode, or else of the one under way.
    frames: list[Frame] = field(default_factory=list)


def read_story(journal: Journal) -> Story:
    header = journal.header
    config, robot, world = header.config, header.robot, header.config.world
    if not isinstance(world, WorldSettings) or robot.difference_from(world.describe()):
        world = None
    run = Run(config, robot, config.budget(header.physical), RunStatistics(), journal.folder)
    run.physical = header.physical
    story = Story(run, header.physical, world)
    tracker = _Tracker(world, config.seed, header.physical)
    finished: deque[tuple[Step, Cell | None, Cell | None]] = deque(maxlen=MOST_FRAMES)
    current = finished.copy()
    for step in journal.steps():
        if not current:
            tracker.start(step.readings)
        current.append((step, tracker.cell, tracker.follow(step)))
        story.recent.append(step.readings)
        run.stats.add(step)
        if step.ends_episode:
            finished, current = current, deque(maxlen=MOST_FRAMES)
    if shown := finished or current:
        first, cell, _ = shown[0]
        story.frames.append(Frame(f"Episode {first.episode:,}", first.readings, cell))
        story.frames += (_frame(step, robot.actions, *cells) for step, *cells in shown)
    return story


def _frame(step: Step, actions: tuple[str, ...], before: Cell | None, after: Cell | None) -> Frame:
    caption, outcome = f"Step {step.number:,}: {actions[step.action]}", step.outcome
    if outcome is None:
        return Frame(f"{caption}, outcome unknown", step.readings, before)
    caption += f", reward {outcome.reward:g}" if outcome.reward else ""
    caption += ", done" if outcome.terminated else ", cut off" if outcome.truncated else ""
    return Frame(caption, outcome.readings, after)


def cell_of(maze: Maze) -> Cell:
    return maze.cell % maze.width, maze.cell // maze.width


class _Tracker:
    """Where a maze robot is: as it senses, or else as a simulator does that repeats its actions.

    For a robot on a port that is dead reckoning. It is believed only while the readings agree.
    """

    def __init__(self, world: WorldSettings | None, seed: int, physical: bool) -> None:
        self.senses_position = isinstance(world, MazeSettings) and world.sensors == "position"
        self.twin: Maze | None = None
        self.cell: Cell | None = None
        self.lost = False
        if isinstance(world, MazeSettings) and not self.senses_position:
            self.twin = world.build(seed)
            if physical:
                self.twin.slip = self.twin.noise = 0.0
                self.twin = None if world.random_start else self.twin

    def start(self, readings: Readings) -> None:
        self.lost = False
        self._locate(readings, self.twin.reset() if self.twin else None)

    def follow(self, step: Step) -> Cell | None:
        if step.outcome is not None:
            expected = self.twin.step(step.action)[0] if self.twin else None
            self._locate(step.outcome.readings, expected)
        return self.cell

    def _locate(self, readings: Readings, expected: Readings | None) -> None:
        if self.senses_position:
            self.cell = int(readings[0]), int(readings[1])
        elif self.twin:
            self.lost = self.lost or readings != expected
            self.cell = None if self.lost else cell_of(self.twin)
