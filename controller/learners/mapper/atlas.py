"""Lays finished episodes on the map, and has it mended where they show it to be wrong."""

from copy import deepcopy

from controller.learners.mapper.faults import FaultRates
from controller.learners.mapper.journey import Journey
from controller.learners.mapper.mending import Redrawing, misfit, retraced, shortened
from controller.learners.mapper.tuning import TUNING
from controller.learners.mapper.wall_map import Ground, Trajectory, WallMap
from firmware_protocol.rng import CounterRng


class Atlas:
    """The map, and the trajectories from which it can be drawn again."""

    def __init__(self, seed: int) -> None:
        self.rng = CounterRng(seed, "atlas")
        self.wall_map = WallMap()
        self.faults = FaultRates()
        self.trajectories: list[Trajectory] = []
        self.redrawing: Redrawing | None = None
        # Each redrawing that brings nothing doubles the episodes to wait for the next.
        self.patience = self.waiting = 1
        self.rehearsed = WallMap()
        self.probation = 0

    def put_on_probation(self) -> None:
        """All that is mapped so far may be of another maze."""
        self.rehearsed, self.probation = deepcopy(self.wall_map), TUNING.probation

    def discredited_by(self, journey: Journey) -> bool:
        return journey.map_invalid() or (self.probation > 0 and journey.contradicts(self.rehearsed))

    def file(self, journey: Journey) -> None:
        self.probation = max(self.probation - 1, 0)
        trajectory = self._placed(journey)
        if trajectory is None:
            return
        mapped = len(self.wall_map.cells)
        self.wall_map.add(trajectory)
        if self.faults.slips:
            self.faults.slips += max(
                trajectory.slips() - journey.slips, 0
            )  # Those seen in hindsight.
        if (
            trajectory.observations[0].position is None
            and trajectory.observations[-1].ground is Ground.GOAL
        ):
            self.trajectories.append(trajectory)
            self._mend(journey, grew=len(self.wall_map.cells) > mapped)

    def work(self) -> None:
        """Do one step's share of the work that would take too long at once."""
        if self.redrawing:
            self.redrawing.work()

    def _placed(self, journey: Journey) -> Trajectory | None:
        """Where on the map the episode went, if that can be told."""
        trajectory, wall_map = journey.trajectory(), self.wall_map
        if trajectory.observations[0].position is not None:
            return trajectory
        if not self.faults.slips:
            trajectory = trajectory.without_slips()
        if not wall_map.cells:
            return trajectory
        if trajectory.observations[-1].ground is not Ground.GOAL:
            return trajectory if journey.unbroken() else None
        # A new goal is believed only of a robot that can count its steps from a known start.
        sure_footed = not self.faults.slippery and trajectory.cells()[0] == wall_map.usual_start()
        if journey.unbroken() and (trajectory.end in wall_map.goals or sure_footed):
            return trajectory
        if not wall_map.goals:
            self.wall_map = WallMap()
        return retraced(trajectory, self.wall_map, self.faults)

    def _mend(self, journey: Journey, grew: bool) -> None:
        if not self.redrawing:
            self._weed()
        too_long = (
            sum(len(trajectory.moves) for trajectory in self.trajectories)
            > TUNING.most_mended_steps
        )
        if too_long or self.probation or not (self.faults.slippery or self.wall_map.starts_vary()):
            self.redrawing = None
            return
        self._adopt(shortened(self.trajectories, self.faults))
        self.waiting -= 1
        if journey.relocalisations or grew:
            self.patience, self.waiting = 1, 0
        if self.redrawing and self.redrawing.finished:
            self._judge(self.redrawing)
        if not self.redrawing and self.waiting <= 0:
            self.redrawing = Redrawing(self.trajectories, self.faults, self.rng)

    def _judge(self, redrawing: Redrawing) -> None:
        draft = redrawing.result()
        old, later = self.trajectories[: len(draft)], self.trajectories[len(draft) :]
        if misfit(draft, self.faults) < misfit(old, self.faults) - TUNING.clearly_better:
            self._adopt(draft + [retraced(t, redrawing.wall_map, self.faults) for t in later[-1:]])
        else:
            self.patience *= 2
        self.redrawing, self.waiting = None, self.patience

    def _weed(self) -> None:
        seen = {
            cell
            for trajectory in self.trajectories[-TUNING.recent :]
            for cell in trajectory.cells()
        }
        for index in reversed(range(len(self.trajectories) - TUNING.recent)):
            cells = self.trajectories[index].cells()
            if seen.issuperset(cells):
                del self.trajectories[index]
            seen.update(cells)

    def _adopt(self, trajectories: list[Trajectory]) -> None:
        if trajectories is not self.trajectories:
            self.trajectories, self.wall_map = trajectories, WallMap(trajectories)
