"""Map the maze, localise on the map, and take the shortest route that may exist.

    at each step:
        if no goal is known, go to the nearest unvisited cell
        else take the shortest route on the likeliest map, with unseen edges open
        score every wiring of the actions and sensors by the step
        split each hypothesis into "moved" and "stayed", and weigh it by the readings
        if the best wiring changed, or the map is of another maze, start a new map
        if the robot slips, misreads or starts anywhere, go on with a survey of the whole run
        when that catches up, keep whichever of the two maps explains the run better

Sources:
    Yamauchi (1997), A frontier-based approach for autonomous exploration.
    Koenig, Tovey and Smirnov (2003), Performance bounds for planning in unknown terrain.
    Fox, Burgard and Thrun (1999), Markov localization for mobile robots in dynamic environments.
    Murphy (1999), Bayesian map learning in dynamic environments: a map for each hypothesis.
"""

from collections import deque
from collections.abc import Sequence
from typing import Any

from controller.learners.base import Learner, Map, Table, Transition
from controller.learners.failures import FAILURE_CLASSES, Failures
from controller.learners.mapper.pictures import draw_map, tabulate_wiring
from controller.learners.mapper.planner import Planner
from controller.learners.mapper.senses import Odometer, what_is_missing
from controller.learners.mapper.slam import Slam
from controller.learners.mapper.tuning import TUNING
from controller.learners.mapper.wiring import Wiring, WiringEstimate
from firmware_protocol.description import Description, Readings
from firmware_protocol.grid import Motion
from firmware_protocol.rng import CounterRng
from firmware_protocol.settings import Settings
from firmware_protocol.task import RunningRewards
from sim.mapping.lattice import Box
from sim.mapping.survey import Episode, Survey
from sim.mapping.tracker import Faults, Hypothesis, Observation, Tracker
from sim.mapping.wall_map import Ground, WallMap


class MapperSettings(Settings):
    # Whether goal cells may lie apart. Then every cell nearer than the best goal is visited.
    scattered_goals: bool = False


class Mapper(Learner):
    """For a robot that moves by the compass or drives and turns, with or without odometry."""

    version = 6
    Settings = MapperSettings

    def __init__(self, robot: Description, settings: MapperSettings, seed: int) -> None:
        super().__init__(robot, settings, seed)
        self.rng = CounterRng(seed, "mapper")
        self.wiring = WiringEstimate(robot)
        self.slam = Slam(self.wiring.best.motion, seed)
        self.planner = Planner(settings.scattered_goals)
        self.performance: Tracker | None = None
        self.last_action: int | None = None
        # The latest steps, with None after each episode.
        self.recent: deque[Transition | None] = deque(maxlen=TUNING.replayed_steps)
        self.running = RunningRewards()
        self.failures = Failures(robot)  # By pose.

    @classmethod
    def objection(cls, robot: Description, settings: MapperSettings) -> str | None:
        return what_is_missing(robot)

    def choose(self, readings: Readings, step: int) -> int:
        tracker = self._tracker(readings)
        experiment = None if tracker.leader.wall_map.goals else self.wiring.experiment(readings)
        if experiment is not None and experiment in self.failures.allowed(tracker.leader.pose):
            return experiment
        return self._act(tracker, step, exploring=True)

    def observe(self, transition: Transition) -> None:
        self.failures.add_success(self._tracker(transition.readings).leader.pose, transition.action)
        if not transition.terminated:
            self.running.add(transition.reward)
        self.last_action = transition.action
        self.recent.append(transition)
        wiring = self.wiring.best
        self.wiring.learn(transition)
        self._track(transition)
        if self.wiring.best != wiring or self.slam.invalid():
            self._start_afresh()
        else:
            self.slam.reconsider()

    def observe_failure(self, readings: Readings, action: int) -> None:
        self.failures.add_failure(self._tracker(readings).leader.pose, action)

    def end_episode(self) -> None:
        self.performance = self.last_action = None
        self.wiring.break_sequence()
        if self.slam.episode:
            self.recent.append(None)
            self.slam.end_episode()

    def end_rehearsal(self) -> None:
        self.end_episode()
        self.recent.clear()
        self.wiring.reopen()
        self.slam.end_rehearsal()

    def perform(self, readings: Readings, step: int) -> int:
        return self._act(self._performer(readings), step, exploring=False)

    def safe_actions(self, readings: Readings) -> list[int]:
        return self.failures.allowed(self._performer(readings).leader.pose, performing=True)

    def follow(self, transition: Transition) -> None:
        self.performance, self.last_action = self._performer(transition.readings), transition.action
        self.performance.advance(transition.action, self._outcome(transition))

    def explain(self) -> list[Table | Map]:
        wiring, tracker = self.wiring.best, self.slam.tracker
        wall_map = (tracker.trusted if tracker.leader.lost else tracker.leader).wall_map
        table = tabulate_wiring(wiring, self.robot)
        if not wall_map.cells:
            return [table]
        start = wall_map.usual_start() if wall_map.starts else next(iter(wall_map.cells))
        return [draw_map(wall_map, wiring.motion, start, self._extent()), table]

    def state_classes(self) -> Sequence[type]:
        return (
            *(Episode, Faults, Ground, Hypothesis, Observation, Slam, Survey, Tracker, WallMap),
            *(Motion, Odometer, Wiring, WiringEstimate),
            *(CounterRng, RunningRewards, Transition, *FAILURE_CLASSES),
        )

    def save_state(self) -> dict[str, Any]:
        return {name: part for name, part in vars(self).items() if part is not self.planner}

    def _act(self, tracker: Tracker, step: int, exploring: bool) -> int:
        pose, performing = tracker.leader.pose, not exploring
        jams = frozenset(self.failures.barred_moves(performing))
        options = self.planner.best_actions(tracker, self._extent(), jams, exploring)
        allowed = self.failures.allowed(pose, performing)
        options = [action for action in options if action in allowed] or allowed
        if self.last_action in options:
            return self.last_action
        return options[int(self.rng.at(step) * len(options))]

    def _extent(self) -> Box | None:
        odometer = self.wiring.best.odometer
        return odometer and odometer.extent(self.robot)

    def _tracker(self, readings: Readings) -> Tracker:
        return self.slam.under_way(self.wiring.observation(readings))

    def _performer(self, readings: Readings) -> Tracker:
        return self.performance or self.slam.setting_out(self.wiring.observation(readings))

    def _outcome(self, transition: Transition) -> Observation:
        ground = Ground.PLAIN
        if transition.terminated:
            ground = Ground.GOAL if self.running.is_success(transition.reward) else Ground.TRAP
        return self.wiring.observation(transition.next_readings, ground)

    def _track(self, transition: Transition) -> None:
        before = self.wiring.observation(transition.readings)
        self.slam.advance(before, transition.action, self._outcome(transition))

    def _start_afresh(self) -> None:
        """Throw the map away, and draw the latest steps again with the present wiring."""
        self.slam = Slam(self.wiring.best.motion, self.seed)
        for transition in self.recent:
            if transition:
                self._track(transition)
            else:
                self.slam.end_episode()
