"""The baseline that learns nothing. Its runs are good data for calibration."""

from controller.learners.base import Learner, Transition
from firmware_protocol.description import Description, Readings
from firmware_protocol.rng import CounterRng
from firmware_protocol.settings import Settings


class Uniform(Learner):
    def __init__(self, robot: Description, settings: Settings, seed: int) -> None:
        super().__init__(robot, settings, seed)
        self.actions = len(robot.actions)
        self.rng = CounterRng(seed, "random")

    def choose(self, readings: Readings, step: int) -> int:
        return int(self.rng.at(step) * self.actions)

    def observe(self, transition: Transition) -> None:
        return
