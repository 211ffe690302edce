"""Every setting of a run."""

import contextlib
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, PrivateAttr, field_validator

from controller.config.document import Document, Unquoted
from controller.loop import Budget
from drivers.link.settings import LinkSettings
from firmware_protocol.description import Description
from sim.chain import ChainSettings
from sim.gripper import GripperSettings
from sim.maze.world import MazeSettings
from sim.world import Settings, WorldSettings

DEFAULT_EPISODES = 100

# With no max_steps, a run may take this many steps for each episode asked of it.
_STEPS_PER_EPISODE_ON_A_ROBOT = 1_000
_STEPS_PER_EPISODE_SIMULATED = 10_000
_FEWEST_EPISODES_BUDGETED = 20


def _typed(value: Any) -> Any:
    """Unquoted text as the number or truth value that it spells, if it spells one."""
    if isinstance(value, list):
        return [_typed(item) for item in value]
    if isinstance(value, dict):
        return {key: _typed(item) for key, item in value.items()}
    if isinstance(value, Unquoted) and value.lower() in ("true", "yes", "false", "no"):
        return value.lower() in ("true", "yes")
    return _number(value)


def _number(value: Any) -> Any:
    if not isinstance(value, Unquoted):
        return value
    for number in (int, float):
        with contextlib.suppress(ValueError):
            return number(value)
    return str(value)


# It may be written 1e6.
Count = Annotated[int, Field(ge=1, le=10**12), BeforeValidator(_number)]


class GymSettings(Settings):
    kind: Literal["gym"] = "gym"
    id: str
    options: Annotated[dict[str, Any], BeforeValidator(_typed)] = Field(default_factory=dict)


WORLDS: dict[str, type[Settings]] = {
    "gripper": GripperSettings,
    "chain": ChainSettings,
    "maze": MazeSettings,
    "gym": GymSettings,
}


class RobotHints(Settings):
    """Corrections to what the robot says of itself. Gymnasium tasks can say neither."""

    senses_state: bool | None = None
    moves_on_grid: bool | None = None

    def apply(self, robot: Description) -> Description:
        return replace(robot, **self.model_dump(exclude_none=True))


class LearnerChoice(Settings):
    """The learner's name. The other keys are its own, and are checked once it is known."""

    model_config = ConfigDict(extra="allow")

    name: str = "auto"

    @field_validator("name")
    @classmethod
    def _ignore_case(cls, name: str) -> str:
        return str(name) if ":" in name else name.lower()


class Config(Settings):
    world: GripperSettings | ChainSettings | MazeSettings | GymSettings | None = Field(
        None, discriminator="kind"
    )
    robot: RobotHints = RobotHints()
    learner: LearnerChoice = LearnerChoice()
    link: LinkSettings = LinkSettings()
    seed: int = Field(0, ge=0, lt=2**63)
    episodes: Count | None = None
    max_steps: Count | None = None
    episode_limit: Count | None = None

    _document: Document = PrivateAttr(default_factory=lambda: Document("the run's config"))

    @property
    def document(self) -> Document:
        """Where the settings were written, for errors that only show once the robot is known."""
        return self._document

    def updated(self, **options: int | None) -> "Config":
        """A checked copy, with those of a command's options that were given."""
        given = {key: value for key, value in options.items() if value is not None}
        return Document("the command line").validate(Config, dict(self) | given)

    def optimum(self) -> float | None:
        return self.world.optimum() if isinstance(self.world, WorldSettings) else None

    def budget(self, physical: bool) -> Budget:
        """The step budget is always finite. Given alone, it is the only limit."""
        if self.max_steps is not None:
            return Budget(self.max_steps, self.episodes, self.episode_limit)
        episodes = self.episodes or DEFAULT_EPISODES
        each = _STEPS_PER_EPISODE_ON_A_ROBOT if physical else _STEPS_PER_EPISODE_SIMULATED
        return Budget(each * max(episodes, _FEWEST_EPISODES_BUDGETED), episodes, self.episode_limit)
