"""The sketches on emulated chips, in the same kind of lab as the virtual robots."""

from controller.config import load_config
from firmware_protocol.building.sketch import Sketch
from sim.chip.board import FirmwareBoard, build_plant
from sim.chip.uno import SAMPLING, Uno
from tests.benches import Lab


def world(task, **settings):
    return load_config(task, [f"world.{key}={value}" for key, value in settings.items()]).world


class SameClockBoard:
    """A `Board` on whose clock the host runs too, so times are what a real board would take."""

    def __init__(self, uno):
        self.uno = uno
        self.write = uno.write
        self.reboot = uno.reset
        self.alarms = []

    def after(self, milliseconds, event):
        self.alarms.append((self.uno.now_ms + milliseconds, event))

    def advance(self, seconds):
        sent = self.uno.run(seconds * 1000)
        for alarm in [alarm for alarm in self.alarms if alarm[0] <= self.uno.now_ms]:
            self.alarms.remove(alarm)
            alarm[1]()
        return sent

    def idle_seconds(self):
        return 0.002


class Slider:
    """The minimal sketch's motorised potentiometer."""

    TRAVEL_MS = 600

    def __init__(self, program=None):
        sketch = Sketch.example("minimal")
        self.uno = Uno(program or sketch.program())
        self.pins = {name: int(pin) for name, pin in sketch.constants.items()}
        self.position, self.speed, self.updated_ms = 0.5, 0, 0.0
        self.uno.ground(self.pins["STOP_PIN"])
        for pin in (self.pins["LEFT_PIN"], self.pins["RIGHT_PIN"], SAMPLING):
            self.uno.on_rise(pin, self.update)
            self.uno.on_fall(pin, self.update)

    def update(self):
        uno, pins = self.uno, self.pins
        moved = self.speed * (uno.now_ms - self.updated_ms) / self.TRAVEL_MS
        self.position, self.updated_ms = min(max(self.position + moved, 0), 1), uno.now_ms
        self.speed = uno.is_high(pins["RIGHT_PIN"]) - uno.is_high(pins["LEFT_PIN"])
        uno.set_voltage(pins["WIPER_PIN"], self.position)

    def place_at_start(self):
        self.position = 0


class ChipLab(Lab):
    """A plant's chip as `emulate --firmware` runs it, or on the same clock as the host."""

    def __init__(self, task, seed=0, same_clock=False, faults=None, **settings):
        def board(_world, seed, on_performed, _faults, _robot_id):
            if task == "minimal":
                self.plant = Slider()
            else:
                self.plant = build_plant(world(task, **settings), seed, on_performed)
            if same_clock:
                return SameClockBoard(self.plant.uno)
            return FirmwareBoard(self.plant.uno, self.plant.place_at_start)

        super().__init__(seed=seed, board=board, **(faults or {}))


def perform(driver, *names):
    """The outcome of the last of these actions."""
    return [driver.step(driver.description.actions.index(name)) for name in names][-1]
