"""From what the user typed to a validated config."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from controller.config.document import Document, Key, suggest
from controller.config.objective import ObjectiveSettings
from controller.config.robot import RobotSettings
from controller.config.schema import KINDS, Config, LearnerChoice, world_class
from controller.presets import PRESETS
from drivers.link.settings import LinkSettings
from firmware_protocol.errors import BadInput
from firmware_protocol.settings import Settings
from sim.catalogue import WORLD_OF_FILES, WORLDS, settings_class

YAML_SUFFIXES = (".yaml", ".yml")

_SECTIONS: dict[str, type[Settings]] = {
    "robot": RobotSettings,
    "objective": ObjectiveSettings,
    "learner": LearnerChoice,
    "link": LinkSettings,
}


def load_config(task: str | Path | None, overrides: Sequence[str] = ()) -> Config:
    """Read a task and apply overrides such as `world.stride=0.2`. No task means no world."""
    document = _read_task(task)
    if isinstance(learner := document.values.get("learner"), str):
        document.values["learner"] = {"name": learner}
    overridden = [
        document.override(re.sub(r"^learner=", "learner.name=", each)) for each in overrides
    ]

    values = document.values | {
        name: document.validate(model, document.values.get(name), (name,))
        for name, model in _SECTIONS.items()
    }
    config = document.validate(Config, values | {"world": _world(document, overridden)})
    config._document = document
    return config


def override_list(settings: Mapping[str, Any]) -> list[str]:
    """Dotted keys and Python values as overrides. A value of None leaves its key alone."""
    return [
        f"{key}={json.dumps(value, default=_plain, ensure_ascii=False)}"
        for key, value in settings.items()
        if value is not None
    ]


def _plain(value: Any) -> Any:
    """NumPy's values as Python's, and paths as text."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _expand(path: str | Path) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111 - pathlib raises for an unknown user


def _read_task(task: str | Path | None) -> Document:
    if task is None:
        return Document("the command line")
    name, path = str(task), _expand(task)
    if name.startswith("gym:"):
        return Document(name, {"world": {"kind": "gym", "id": name.removeprefix("gym:")}})
    if isinstance(task, str) and name.lower() in PRESETS:
        path = PRESETS[name.lower()]
    if not path.exists():
        raise BadInput(
            f"The task {name!r} is no preset, file or gym:ID. {suggest(path.name, PRESETS)}"
        )
    if path.suffix.lower() not in YAML_SUFFIXES:
        return Document(name, {"world": {"kind": WORLD_OF_FILES, "file": str(path)}})
    document = Document.read(path)
    document.source = name
    world = document.values.get("world")
    if isinstance(world, dict) and isinstance(world.get("file"), str):
        world["file"] = str(path.parent / _expand(world["file"]))
    return document


def _world(document: Document, overridden: Sequence[Key]) -> Settings | None:
    values = document.values.get("world")
    if values is None:
        return None
    if not isinstance(values, dict) or values.get("kind") is None:
        raise document.error(("world",), f"needs a key 'kind': one of {', '.join(KINDS)}")
    kind = str(values["kind"]).lower()
    if kind not in KINDS:
        raise document.error(("world", "kind"), f"there is no such world. {suggest(kind, KINDS)}")
    values = values | {"kind": kind}
    alternatives = settings_class(kind).alternative_keys if kind in WORLDS else ()
    if chosen := [key[1] for key in overridden if key in {("world", a) for a in alternatives}]:
        dropped = set(alternatives) - {chosen[-1]}
        values = {key: value for key, value in values.items() if key not in dropped}
    if "file" in alternatives and (file := values.pop("file", None)) is not None:
        # The content goes into the config, so that a run still opens when the file has gone.
        for key, value in settings_class(kind).read_file(_expand(str(file))).items():
            if values.get(key) is not None:
                raise document.error(("world", "file"), f"give a file or a {key}, not both")
            values[key] = value
    return document.validate(world_class(kind), values, ("world",))
