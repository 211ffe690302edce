"""The mapper as a learner: it turns readings into sights, and directions into actions."""

from collections import deque
from collections.abc import Sequence

from controller.learners.base import Learner, Map, Table, Transition
from controller.learners.failures import FAILURE_CLASSES, Failures
from controller.learners.mapper.atlas import Atlas
from controller.learners.mapper.chart import Chart, Ground, Sight, Trail
from controller.learners.mapper.faults import Faults, Odds
from controller.learners.mapper.grid import DIRECTIONS, Box, Cell
from controller.learners.mapper.journey import Journey
from controller.learners.mapper.mending import Redrawing, Retracing
from controller.learners.mapper.pictures import draw_map, tabulate_wiring
from controller.learners.mapper.pilot import Pilot
from controller.learners.mapper.routes import Belief, Flood
from controller.learners.mapper.senses import Senses, what_is_missing
from controller.learners.mapper.tracker import Guess, Tracker
from controller.learners.mapper.wiring import WiringGuess
from firmware_protocol.description import Description, Readings, Sensor
from firmware_protocol.rng import CounterRng
from firmware_protocol.settings import Settings
from firmware_protocol.task import RunningRewards

_REPLAYED_STEPS = 80  # All that survives when the chart is thrown away.

# A robot that keeps coming back to one cell makes some of its moves at random.
_VISITS_BEFORE_WANDERING = 12
_WANDERING = 0.3


class MapperSettings(Settings):
    # Whether goal cells may lie apart. Then every cell nearer than the best goal is visited.
    scattered_goals: bool = False


class Mapper(Learner):
    """For four moves and four wall sensors, in any order, with or without a position."""

    version = 2
    Settings = MapperSettings

    def __init__(self, robot: Description, settings: MapperSettings, seed: int) -> None:
        super().__init__(robot, settings, seed)
        self.rng = CounterRng(seed, "mapper")
        self.senses = Senses(robot)
        self.wiring = WiringGuess(self.senses)
        self.pilot = Pilot(self.senses.extent, settings.scattered_goals)
        self.atlas = Atlas(seed)
        self.journey: Journey | None = None
        self.performance: Journey | None = None
        self.recent: deque[Transition | None] = deque(maxlen=_REPLAYED_STEPS)  # None ends episodes.
        self.running = RunningRewards()
        self.failures = Failures(robot)  # By cell.

    @classmethod
    def objection(cls, robot: Description, settings: MapperSettings) -> str | None:
        return what_is_missing(robot)

    def choose(self, readings: Readings, step: int) -> int:
        experiment = None if self.atlas.chart.goals else self.wiring.experiment(readings)
        journey = self.journey or self._set_out(readings)
        if experiment is not None and experiment in self.failures.allowed(journey.cell):
            return experiment
        return self._act(journey, step, curious=True)

    def observe(self, transition: Transition) -> None:
        self.failures.add_success(self._cell(transition.readings), transition.action)
        if not transition.terminated:
            self.running.add(transition.reward)
        self.recent.append(transition)
        wiring = self.wiring.best
        self.wiring.learn(transition, routine=bool(self.journey and self.journey.routine()))
        if self.wiring.best != wiring or self.atlas.discredited_by(self._track(transition)):
            self._start_afresh()
        else:
            self.atlas.work()

    def observe_failure(self, readings: Readings, action: int) -> None:
        self.failures.add_failure(self._cell(readings), action)

    def end_episode(self) -> None:
        self.performance = None
        self.wiring.lose_the_thread()
        if self.journey:
            self.recent.append(None)
            self._file()

    def end_rehearsal(self) -> None:
        self.end_episode()
        self.recent.clear()
        self.wiring.reopen()
        self.atlas.put_on_probation()

    def perform(self, readings: Readings, step: int) -> int:
        return self._act(self.performance or self._set_out(readings), step, curious=False)

    def safe_actions(self, readings: Readings) -> list[int]:
        journey = self.performance or self._set_out(readings)
        return self.failures.allowed(journey.cell, performing=True)

    def follow(self, transition: Transition) -> None:
        self.performance = self._continued(self.performance, transition)

    def explain(self) -> list[Table | Map]:
        chart = self.atlas.chart
        if self.journey and not chart.cells:
            chart = Chart([self.journey.trail()])
        maps = [draw_map(chart, self.senses.extent)] if chart.cells else []
        return [*maps, tabulate_wiring(self.wiring.best, self.senses, self.robot.actions)]

    def state_classes(self) -> Sequence[type]:
        return (
            *(Atlas, Belief, Box, Chart, CounterRng, Faults, Flood, Ground, Guess, Journey, Odds),
            *(Pilot, Redrawing, Retracing, Senses, Sensor, Sight, Tracker, Trail, Transition),
            *(RunningRewards, WiringGuess, *FAILURE_CLASSES),
        )

    def _act(self, journey: Journey, step: int, curious: bool) -> int:
        ways, performing = self.wiring.best.directions, not curious
        jams = [(cell, ways[action]) for cell, action in self.failures.barred_moves(performing)]
        options = self.pilot.directions(journey, curious, frozenset(jams))
        going_round = journey.visits[journey.cell] > _VISITS_BEFORE_WANDERING
        if going_round and self.rng.at(2 * step) < _WANDERING:
            options = list(DIRECTIONS)
        elif journey.pushes and journey.pushes[-1] in options:
            options = journey.pushes[-1:]
        allowed = [ways[action] for action in self.failures.allowed(journey.cell, performing)]
        options = [direction for direction in options if direction in allowed] or allowed
        direction = options[int(self.rng.at(2 * step + 1) * len(options))]
        return ways.index(direction)

    def _cell(self, readings: Readings) -> Cell:
        return (self.journey or self._set_out(readings)).cell

    def _sight(self, readings: Readings, ground: Ground) -> Sight:
        walls = self.wiring.best.walls(self.senses.bits(readings))
        return Sight(walls, ground, self.senses.position(readings))

    def _ground(self, transition: Transition) -> Ground:
        if not transition.terminated:
            return Ground.PLAIN
        return Ground.GOAL if self.running.is_success(transition.reward) else Ground.TRAP

    def _set_out(self, readings: Readings) -> Journey:
        return Journey(self.atlas.chart, self.atlas.faults, self._sight(readings, Ground.PLAIN))

    def _continued(self, journey: Journey | None, transition: Transition) -> Journey:
        journey = journey or self._set_out(transition.readings)
        sight = self._sight(transition.next_readings, self._ground(transition))
        journey.advance(self.wiring.best.directions[transition.action], sight)
        return journey

    def _track(self, transition: Transition) -> Journey:
        self.journey = self._continued(self.journey, transition)
        self.journey.count_faults()
        return self.journey

    def _file(self) -> None:
        if self.journey:
            self.atlas.file(self.journey)
        self.journey = None

    def _start_afresh(self) -> None:
        """Throw the chart away, and draw the latest steps again with the present wiring."""
        self.atlas, self.journey = Atlas(self.seed), None
        for transition in self.recent:
            if transition:
                self._track(transition)
            else:
                self._file()
