"""Every setting of a run."""

from pydantic import ConfigDict, Field, PrivateAttr, field_validator

from controller.budget import Budget, budget_for
from controller.config.document import Document
from controller.config.gym import GymSettings
from controller.config.objective import ObjectiveSettings
from controller.config.robot import RobotSettings
from controller.config.scalars import Count
from drivers.link.settings import LinkSettings
from firmware_protocol.settings import Settings
from firmware_protocol.task import TaskKind
from sim.chain import ChainSettings
from sim.gripper import GripperSettings
from sim.maze.world import MazeSettings
from sim.world import WorldSettings

WORLDS: dict[str, type[Settings]] = {
    "gripper": GripperSettings,
    "chain": ChainSettings,
    "maze": MazeSettings,
    "gym": GymSettings,
}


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
