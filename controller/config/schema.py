"""Every setting of a run."""

from typing import Annotated, Any

from pydantic import (
    ConfigDict,
    Field,
    PlainValidator,
    PrivateAttr,
    SerializeAsAny,
    field_validator,
)

from controller.budget import Budget, budget_for
from controller.config.document import Document
from controller.config.gym import GymSettings
from controller.config.objective import ObjectiveSettings
from controller.config.robot import RobotSettings
from controller.config.scalars import Count
from drivers.link.settings import LinkSettings
from firmware_protocol.settings import Settings
from firmware_protocol.task import TaskKind
from sim.catalogue import WORLDS, settings_class
from sim.world import WorldSettings

KINDS = (*WORLDS, "gym")


def world_class(kind: str) -> type[WorldSettings | GymSettings]:
    return GymSettings if kind == "gym" else settings_class(kind)


def _as_world(values: Any) -> WorldSettings | GymSettings | None:
    """What a union of every world's settings would do, but importing only the one that is named."""
    if values is None or isinstance(values, WorldSettings | GymSettings):
        return values
    if not isinstance(values, dict) or values.get("kind") not in KINDS:
        raise ValueError(f"its kind must be one of {', '.join(KINDS)}")
    return world_class(values["kind"]).model_validate(values)


AnyWorld = SerializeAsAny[Annotated[WorldSettings | GymSettings | None, PlainValidator(_as_world)]]


class LearnerChoice(Settings):
    """The learner's name. The other keys are its own, and are checked once it is known."""

    model_config = ConfigDict(extra="allow")

    name: str = "auto"

    @field_validator("name")
    @classmethod
    def _ignore_case(cls, name: str) -> str:
        return str(name) if ":" in name else name.lower()


class Config(Settings):
    world: AnyWorld = None
    robot: RobotSettings = RobotSettings()
    objective: ObjectiveSettings = ObjectiveSettings()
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
        """The fewest steps to the world's own goal, if that is the goal."""
        if isinstance(self.world, WorldSettings) and not self.objective.given:
            return self.world.optimum()
        return None

    def declared_kind(self) -> TaskKind | None:
        """What the task wants, if the config says. Otherwise a run's steps show it."""
        if self.objective.success is not None:
            return TaskKind.GOAL
        if isinstance(self.world, WorldSettings) and not self.objective.given:
            return self.world.task_kind
        return None

    def budget(self, physical: bool) -> Budget:
        limits = self.max_steps, self.episodes, self.episode_limit
        return budget_for(*limits, physical, self.declared_kind())
