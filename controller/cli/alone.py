"""`tolman flash --policy`."""

from pathlib import Path
from typing import NamedTuple

from controller.cli.audience import CommandLineAudience
from controller.cli.deploy import show_scores
from controller.cli.terminal import say
from controller.deployment import emulating
from controller.deployment.deploying import Deployment, deploy
from controller.deployment.mission import Mission
from controller.runs.session import explained
from firmware_protocol.building.boards import Board
from firmware_protocol.building.pins import choose_pins
from firmware_protocol.building.script import Script
from firmware_protocol.building.sketch import Sketch


class Alone(NamedTuple):
    """The options. Whatever can be refused is, before the slow work of making the policy."""

    run: Path
    start_pin: str | None
    light_pin: str | None
    episode_limit: int | None

    def add_to_script(self, script: Script) -> Script:
        mission = self._mission(script.code, None)
        return script.with_mission(mission.module(self._deploy(mission).python))

    def add_to_sketch(self, sketch: Sketch, board: Board) -> Sketch:
        mission = self._mission(sketch.code, board)
        if not (board.has_unos_chip and emulating.check_fit(sketch, mission)):
            say("Only the board can tell whether the policy is for this robot. It prints if not.")
        return sketch.with_mission(mission.header(self._deploy(mission).c))

    def emulate(self, sketch: Sketch, board: Board) -> None:
        mission = self._mission(sketch.code, board)
        wire = emulating.plant_for(sketch, mission)
        sketch = self.add_to_sketch(sketch, board)
        say("Pressing the start button of the emulated Uno.")
        with explained():  # The user's physics may fail at any time.
            emulating.run_episode(wire(sketch), mission, lambda line: say(f"  {line}"))

    def _mission(self, code: str, board: Board | None) -> Mission:
        pins = choose_pins(code, board, self.start_pin, self.light_pin)
        return Mission.of(self.run, pins, self.episode_limit)

    def _deploy(self, mission: Mission) -> Deployment:
        deployment = deploy(self.run, audience=CommandLineAudience(yes=False))
        say(f"The policy is {deployment.size}.")
        show_scores(deployment, self.run)
        say(
            f"Wire a button from pin {mission.pins.start} to ground, and press it twice for one "
            f"episode of at most {mission.episode_limit:,} steps."
        )
        return deployment
