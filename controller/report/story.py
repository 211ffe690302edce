"""All that the page needs from a run's steps, gathered in one pass."""

from collections import deque
from dataclasses import dataclass, field
from typing import Any

from controller.journal import Journal
from controller.run_statistics import RunStatistics
from controller.runs.run import Run
from controller.steps import Step
from firmware_protocol.description import Readings
from firmware_protocol.task import TaskKind
from sim.catalogue import pictures_of
from sim.drawing.pictures import Frame, Pictures
from sim.world import WorldSettings

MOST_FRAMES = 300
_RECENT_READINGS = 20_000


@dataclass
class Story:
    run: Run
    physical: bool
    world: WorldSettings | None  # Only a simulator that describes this kind of robot.
    pictures: Pictures[Any] | None
    recent: deque[Readings] = field(default_factory=lambda: deque(maxlen=_RECENT_READINGS))
    # The end of the last episode, with a caption for each frame.
    frames: list[Frame] = field(default_factory=list)
    captions: list[str] = field(default_factory=list)
    abridged: bool = False


def read_story(journal: Journal) -> Story:
    header = journal.header
    config, robot, world = header.config, header.robot, header.config.world
    if not isinstance(world, WorldSettings) or robot.difference_from(world.describe()):
        world = None
    stats, budget = RunStatistics(keep_shortest=journal.external), config.budget(header.physical)
    run = Run(config, robot, budget, stats, journal.folder, external=journal.external)
    story = Story(run, header.physical, world, pictures_of(world) if world else None)
    replay = _Replay(story.pictures, config.seed, header.physical)
    # One step more than is shown, which tells whether any were left out.
    finished: deque[tuple[Step, Frame, Frame]] = deque(maxlen=MOST_FRAMES + 1)
    current = finished.copy()
    for step in journal.steps():
        before = current[-1][2] if current else replay.reset(step.readings)
        current.append((step, before, replay.step(step) or before))
        story.recent.append(step.readings)
        run.stats.add(step)
        if step.ends_episode:
            finished, current = current, deque(maxlen=MOST_FRAMES + 1)
    # A robot that has learned not to fall never finishes its best episode.
    if not finished or (len(current) >= len(finished) and config.declared_kind() != TaskKind.GOAL):
        finished = current
    story.abridged = len(finished) > MOST_FRAMES
    if shown := list(finished)[-MOST_FRAMES:]:
        first, before, _ = shown[0]
        story.frames = [before, *(after for _, _, after in shown)]
        story.captions = [f"Episode {first.episode:,}"]
        story.captions += (_caption(step, robot.actions) for step, _, _ in shown)
    return story


def _caption(step: Step, actions: tuple[str, ...]) -> str:
    caption, outcome = f"Step {step.number:,}: {actions[step.action]}", step.outcome
    if outcome is None:
        return f"{caption}, {'the move failed' if step.failed else 'outcome unknown'}"
    caption += f", reward {outcome.reward:.3g}" if outcome.reward else ""
    return caption + (", ended" if outcome.terminated else ", cut off" if outcome.truncated else "")


class _Replay:
    """Recovers poses by repeating a run's actions in a simulator.

    After a reading that differs from the run's, the rest of that episode has no poses.
    """

    def __init__(self, pictures: Pictures[Any] | None, seed: int, physical: bool) -> None:
        self.pictures = pictures
        self.world = pictures.replay_world(seed, physical) if pictures else None
        self.agrees = True

    def reset(self, readings: Readings) -> Frame:
        self.agrees = True
        return self._frame(readings, self.world.reset() if self.world else None)

    def step(self, step: Step) -> Frame | None:
        if step.outcome is None:
            return None
        replayed = self.world.step(step.action)[0] if self.world else None
        return self._frame(step.outcome.readings, replayed)

    def _frame(self, readings: Readings, replayed: Readings | None) -> Frame:
        self.agrees = self.agrees and readings == replayed
        pose = self.pictures.pose(self.world) if self.pictures and self.agrees else None
        return Frame(readings, pose)
