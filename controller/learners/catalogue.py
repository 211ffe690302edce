"""Learners by name, and the choice of one for a robot."""

import itertools
import pkgutil
from contextlib import suppress
from dataclasses import dataclass

from controller.config.document import keys_of, suggest
from controller.config.schema import Config, LearnerChoice
from controller.importing import import_users_module
from controller.learners.base import Learner
from firmware_protocol.description import Description
from firmware_protocol.errors import BadInput
from firmware_protocol.settings import Settings

# Named rather than imported, since some take a second to import.
BUILT_IN = {
    "dsg": "controller.learners.dsg:Dsg",
    "shortest-path": "controller.learners.shortest_path:ShortestPath",
    "q": "controller.learners.q:Q",
    "random": "controller.learners.uniform:Uniform",
    "forest": "controller.learners.forest:Forest",
    "smooth": "controller.learners.smooth:Smooth",
    "mapper": "controller.learners.mapper:Mapper",
    "model": "controller.learners.model:Model",
}

# Classes that cannot be imported, such as those defined in a function, last only for this process.
_LOCAL_MARK = "<locals>"
_local_classes: dict[str, type[Learner]] = {}


@dataclass(frozen=True)
class LearnerSpec:
    """A learner that suits a robot, with its settings checked."""

    name: str
    kind: type[Learner]
    settings: Settings
    robot: Description
    reason: str = ""  # Why `auto` chose it.

    def build(self, seed: int) -> Learner:
        return self.kind(self.robot, self.settings, seed)

    def as_choice(self) -> LearnerChoice:
        """With every default spelt out, so that a later release's defaults change no old run."""
        return LearnerChoice(name=self.name, **self.settings.model_dump(mode="json", by_alias=True))


def learner_name(learner: str | type[Learner]) -> str:
    """The name under which a config and a journal know a learner."""
    if not isinstance(learner, type):
        return learner
    module, path = learner.__module__, learner.__qualname__
    with suppress(ImportError, AttributeError, ValueError):
        if pkgutil.resolve_name(f"{module}:{path}") is learner:
            return f"{module}:{path}"
    stem = f"{module}:{path}" if _LOCAL_MARK in path else f"{module}:{_LOCAL_MARK}.{path}"
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(name for name in names if _local_classes.setdefault(name, learner) is learner)


def choose_learner(config: Config, description: Description) -> LearnerSpec:
    robot = config.robot.apply(description)
    name, reason = config.learner.name, ""
    if name == "auto":
        name, reason = best_for(robot)
    kind = learner_class(name, config)
    given = config.learner.model_extra or {}
    known = keys_of(kind.Settings)
    if unknown := [key for key in given if key not in known]:
        picked = f"auto picked {name}, which" if reason else name
        problem = f"{picked} has no such setting. {suggest(unknown[0], known)}"
        raise config.document.error(("learner", unknown[0]), problem)
    settings = config.document.validate(kind.Settings, given, ("learner",))
    if objection := kind.objection(robot, settings):
        problem = f"{name} {objection.rstrip('.')}."
        if (best := best_for(robot)[0]) != name:
            problem += f" Try --learner {best}, which suits {robot.name}."
        raise config.document.error(("learner", "name"), problem)
    return LearnerSpec(name, kind, settings, robot, reason)


def best_for(robot: Description) -> tuple[str, str]:
    """The learner that needs the fewest steps among those whose assumptions hold, and why."""
    whole = robot.senses_state
    candidates = [
        ("mapper", robot.moves_on_grid, "the robot moves on a grid"),
        ("model", robot.discrete and whole, "the robot senses its whole state, in discrete values"),
        ("shortest-path", robot.discrete, "the robot cannot sense its whole state"),
        ("forest", whole, "the robot has continuous sensors"),
    ]
    for name, assumptions_hold, reason in candidates:
        if assumptions_hold:
            kind = pkgutil.resolve_name(BUILT_IN[name])
            if not kind.objection(robot, kind.Settings()):
                return name, reason
    return "dsg", "no faster learner can use this robot's sensors"


def learner_class(name: str, config: Config) -> type[Learner]:
    if name in BUILT_IN:
        kind: type[Learner] = pkgutil.resolve_name(BUILT_IN[name])
        return kind
    if ":" not in name:
        choices = [*BUILT_IN, "auto", "module:Class"]
        problem = f"there is no learner {name!r}. {suggest(name, choices)}"
        raise config.document.error(("learner", "name"), problem)
    found = _local_class(name) if _LOCAL_MARK in name else _imported(name)
    if not (isinstance(found, type) and issubclass(found, Learner)):
        raise BadInput(f"{name} must be a subclass of tolman.Learner.")
    if missing := sorted(found.__abstractmethods__):
        raise BadInput(f"{name} must define {' and '.join(missing)}.")
    if not isinstance(found.version, int):
        raise BadInput(f"The version of {name} must be a whole number, not {found.version!r}.")
    return found


def _local_class(name: str) -> object:
    if name not in _local_classes:
        raise BadInput(
            f"The learner {name} cannot be imported, so only the process that defined it has it. "
            "Define it at the top level of a module. To go on from a run that used it, "
            "call train(learner=TheClass, from_run=RUN)."
        )
    return _local_classes[name]


def _imported(name: str) -> object:
    try:
        import_users_module(name.partition(":")[0])
        return pkgutil.resolve_name(name)
    except BadInput:
        raise
    except Exception as error:
        raise BadInput(
            f"Cannot load the learner {name}: {type(error).__name__}: {error}. "
            "Its module must be in this folder or on PYTHONPATH."
        ) from error
