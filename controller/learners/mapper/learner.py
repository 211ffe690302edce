"""Map the maze, localise on the map, and take the shortest route that may exist.

    at each step:
        if no goal is known, go to the nearest unvisited cell
        else flood the map from the goal with unseen edges open, and let the hypotheses vote
        update the posterior over wirings with the transition
        split each hypothesis into "moved" and "stayed", and weigh it by the observation
        merge the hypotheses that agree, and keep the likeliest
        if none explains the observations, relocalise: add hypotheses in every cell
        if the best wiring changed or the map is invalid, start a new map from the latest steps
    at the end of an episode:
        add the likeliest trajectory to the wall map, backwards from the goal if need be
        if slips may have distorted the map, rebuild it, and keep the likelier of the two

Sources:
    Yamauchi (1997), A frontier-based approach for autonomous exploration.
    Koenig, Tovey and Smirnov (2003), Performance bounds for planning in unknown terrain.
    Fox, Burgard and Thrun (1999), Markov localization for mobile robots in dynamic environments.
    Montemerlo, Thrun, Koller and Wegbreit (2002), FastSLAM: a map for each hypothesis.
    Littman, Cassandra and Kaelbling (1995), Learning policies for partially observable
    environments: the vote is their QMDP.
"""

from collections import deque
from collections.abc import Sequence

from controller.learners.base import Learner, Map, Table, Transition
from controller.learners.failures import FAILURE_CLASSES, Failures
from controller.learners.mapper.atlas import Atlas
from controller.learners.mapper.faults import FaultRates, SensorModel
from controller.learners.mapper.grid import DIRECTIONS, Box, Cell
from controller.learners.mapper.journey import Journey
from controller.learners.mapper.mending import Redrawing, Retracing
from controller.learners.mapper.pictures import draw_map, tabulate_wiring
from controller.learners.mapper.pilot import Pilot
from controller.learners.mapper.routes import Belief, Flood
from controller.learners.mapper.senses import Senses, what_is_missing
from controller.learners.mapper.tracker import Hypothesis, Tracker
from controller.learners.mapper.tuning import TUNING
from controller.learners.mapper.wall_map import Ground, Observation, Trajectory, WallMap
from controller.learners.mapper.wiring import WiringEstimate
from firmware_protocol.description import Description, Readings, Sensor
from firmware_protocol.rng import CounterRng
from firmware_protocol.settings import Settings
from firmware_protocol.task import RunningRewards


class MapperSettings(Settings):
    # Whether goal cells may lie apart. Then every cell nearer than the best goal is visited.
    scattered_goals: bool = False


class Mapper(Learner):
    """For four moves and four wall sensors, in any order, with or without a position."""

    version = 3
    Settings = MapperSettings

    def __init__(self, robot: Description, settings: MapperSettings, seed: int) -> None:
        super().__init__(robot, settings, seed)
        self.rng = CounterRng(seed, "mapper")
        self.senses = Senses(robot)
        self.wiring = WiringEstimate(self.senses)
        self.pilot = Pilot(self.senses.extent, settings.scattered_goals)
        self.atlas = Atlas(seed)
        self.journey: Journey | None = None
        self.performance: Journey | None = None
        self.recent: deque[Transition | None] = deque(
            maxlen=TUNING.replayed_steps
        )  # None ends episodes.
        self.running = RunningRewards()
        self.failures = Failures(robot)  # By cell.

    @classmethod
    def objection(cls, robot: Description, settings: MapperSettings) -> str | None:
        return what_is_missing(robot)

    def choose(self, readings: Readings, step: int) -> int:
        experiment = None if self.atlas.wall_map.goals else self.wiring.experiment(readings)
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
        self.wiring.break_sequence()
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
        wall_map = self.atlas.wall_map
        if self.journey and not wall_map.cells:
            wall_map = WallMap([self.journey.trajectory()])
        maps = [draw_map(wall_map, self.senses.extent)] if wall_map.cells else []
        return [*maps, tabulate_wiring(self.wiring.best, self.senses, self.robot.actions)]

    def state_classes(self) -> Sequence[type]:
        return (
            *(
                Atlas,
                Belief,
                Box,
                WallMap,
                CounterRng,
                FaultRates,
                Flood,
                Ground,
                Hypothesis,
                Journey,
                SensorModel,
            ),
            *(
                Pilot,
                Redrawing,
                Retracing,
                Senses,
                Sensor,
                Observation,
                Tracker,
                Trajectory,
                Transition,
            ),
            *(RunningRewards, WiringEstimate, *FAILURE_CLASSES),
        )

    def _act(self, journey: Journey, step: int, curious: bool) -> int:
        ways, performing = self.wiring.best.directions, not curious
        jams = [(cell, ways[action]) for cell, action in self.failures.barred_moves(performing)]
        options = self.pilot.directions(journey, curious, frozenset(jams))
        going_round = journey.visits[journey.cell] > TUNING.visits_before_wandering
        if going_round and self.rng.at(2 * step) < TUNING.wandering:
            options = list(DIRECTIONS)
        elif journey.pushes and journey.pushes[-1] in options:
            options = journey.pushes[-1:]
        allowed = [ways[action] for action in self.failures.allowed(journey.cell, performing)]
        options = [direction for direction in options if direction in allowed] or allowed
        direction = options[int(self.rng.at(2 * step + 1) * len(options))]
        return ways.index(direction)

    def _cell(self, readings: Readings) -> Cell:
        return (self.journey or self._set_out(readings)).cell

    def _observation(self, readings: Readings, ground: Ground) -> Observation:
        walls = self.wiring.best.walls(self.senses.bits(readings))
        return Observation(walls, ground, self.senses.position(readings))

    def _ground(self, transition: Transition) -> Ground:
        if not transition.terminated:
            return Ground.PLAIN
        return Ground.GOAL if self.running.is_success(transition.reward) else Ground.TRAP

    def _set_out(self, readings: Readings) -> Journey:
        return Journey(
            self.atlas.wall_map, self.atlas.faults, self._observation(readings, Ground.PLAIN)
        )

    def _continued(self, journey: Journey | None, transition: Transition) -> Journey:
        journey = journey or self._set_out(transition.readings)
        observation = self._observation(transition.next_readings, self._ground(transition))
        journey.advance(self.wiring.best.directions[transition.action], observation)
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
        """Throw the map away, and draw the latest steps again with the present wiring."""
        self.atlas, self.journey = Atlas(self.seed), None
        for transition in self.recent:
            if transition:
                self._track(transition)
            else:
                self._file()
