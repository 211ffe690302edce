"""A robot's motors and sensors, as its sketch meets them at the chip's pins."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from firmware_protocol.building.sketch import Sketch
from sim.chip.uno import Uno
from sim.world import WorldSettings

# An action that is cut off sooner than this has not shown at the pins which one it is.
SHORTEST_ACTION_MS = 25


class Plant(ABC):
    """What every robot has: a stop, a pin that cuts the motors, and a light that shows an action.

    It takes its pins and dimensions from the sketch, and tells `on_performed` what it saw.
    """

    def __init__(
        self,
        settings: WorldSettings,
        seed: int,
        on_performed: Callable[[str], None],
        sketch: Sketch,
    ) -> None:
        self.uno = Uno(sketch.program())
        self.constants = sketch.constants
        self.pins = {
            name.removesuffix("_PIN").lower(): int(pin)
            for name, pin in self.constants.items()
            if name.endswith("_PIN")
        }
        # Motor steps that would have damaged a real robot. Sound firmware takes none.
        self.collisions = 0
        self._on_performed = on_performed
        self._action_began_ms = 0.0
        self.press_stop(False)
        self.uno.pull_up(self.pins["motors_off"])
        self.uno.on_rise(self.pins["acting_led"], self.begin_action)
        self.uno.on_fall(self.pins["acting_led"], self._end_action)

    @property
    def motors_on(self) -> bool:
        return not self.uno.is_high(self.pins["motors_off"])

    def press_stop(self, pressed: bool = True) -> None:
        self.uno.ground(self.pins["stop"], not pressed)

    @abstractmethod
    def place_at_start(self) -> None:
        """An operator puts the robot and its task at the start by hand."""

    @abstractmethod
    def action_seen(self) -> str | None:
        """The action that the motors have just performed, if they got far enough to tell."""

    def begin_action(self) -> None:
        self._action_began_ms = self.uno.now_ms

    def _end_action(self) -> None:
        action = self.action_seen()
        if action and self.uno.now_ms - self._action_began_ms >= SHORTEST_ACTION_MS:
            self._on_performed(action)
