"""What a world's `pictures` module offers to the live view and the report."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from firmware_protocol.description import Readings
from sim.drawing.markup import Markup
from sim.drawing.stage import Stage
from sim.world import World, WorldSettings

SettingsT = TypeVar("SettingsT", bound=WorldSettings)

# The part of a simulator's state that a picture needs and the readings may not give.
Pose = tuple[float, ...]


class Frame(NamedTuple):
    """A moment of an episode. The pose is None where it cannot be known, as on most real robots."""

    readings: Readings
    pose: Pose | None = None


class Scene(NamedTuple):
    """A picture for the report, with a sentence to go under it."""

    svg: Markup
    remark: str = ""


class Episode(NamedTuple):
    """`own_goal` is False if the host set the objective, so that no goal should be marked."""

    frames: Sequence[Frame]
    physical: bool
    own_goal: bool


class Pictures(ABC, Generic[SettingsT]):
    seconds_a_frame: ClassVar[float] = 0.5

    def __init__(self, settings: SettingsT) -> None:
        self.settings = settings

    @abstractmethod
    def text(self, frame: Frame) -> str:
        """A few lines for the terminal."""

    @abstractmethod
    def animation(self, stage: Stage, episode: Episode) -> Scene | None:
        """None if the frames do not tell enough. The report then shows the bare readings."""

    def pose(self, world: Any) -> Pose | None:
        """The pose of a world that these settings built."""
        return None

    def replay_world(self, seed: int, physical: bool) -> World | None:
        """A world in which to repeat a run's actions, if the animation needs their poses."""
        return None

    def name_of_reading(self, sensor: int, value: float) -> str | None:
        """What a reading means, for a sensor that has only a few."""
        return None


class RoutePictures(Pictures[SettingsT]):
    """For a world in which a policy is best shown by the route that it takes."""

    @abstractmethod
    def route(self, poses: Sequence[Pose]) -> Scene: ...
