"""From a comparison as it was asked for to a checked config for each of its rows."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from controller.config import Config, load_config
from controller.config.document import suggest
from controller.config.schema import LearnerChoice
from controller.learners.catalogue import (
    as_auto_sees,
    candidates_for,
    choose_learner,
    learner_class,
    setting_keys,
)
from controller.objective import Objective
from controller.robots import open_simulator
from controller.run_statistics import BLOCK_STEPS
from firmware_protocol.description import Description
from firmware_protocol.errors import BadInput
from firmware_protocol.task import TaskKind

MAX_COMBINATIONS = 1_000
MAX_TRIALS = 100_000
MAX_EPISODES = 50_000_000  # Every episode is kept in memory, at 17 bytes each.

_OWN_OPTIONS = {"seed": "--seeds and --first-seed", "learner.name": "--learners"}


class Entry(NamedTuple):
    """One learner with one choice of settings, to be tried on several seeds."""

    label: str
    config: Config
    robot: Description
    seeds: range
    simulated: bool  # Otherwise it is a Gymnasium environment that may drive hardware.


def plan(
    task: str | Path,
    learners: Sequence[str],
    seeds: range,
    overrides: Sequence[str] = (),
    sweep: Mapping[str, Sequence[str]] = {},
) -> list[Entry]:
    """All that can be refused is refused here, before any trial runs.

    `sweep` maps a dotted key to its values as `--set` would take them.
    """
    _check_request(seeds, [*overrides, *sweep], sweep)
    rows: dict[str, dict[str, Entry]] = {}
    tasks: dict[str, tuple[Description, bool]] = {}
    for values in itertools.product(*sweep.values()):
        swept = dict(zip(sweep, values, strict=True))
        config = load_config(task, [*overrides, *map("=".join, swept.items())])
        config.updated(seed=seeds[-1])
        if (which := config.model_dump_json(include={"world", "robot"})) not in tasks:
            with open_simulator(config) as driver:
                tasks[which] = driver.description, driver.replayable
        robot, simulated = tasks[which]
        Objective.of(config, robot)
        for name, own_config, foreign in _share_out(config, robot, learners):
            # A sweep over a setting that this learner lacks leaves it with one label, and one row.
            words = [f"{key}={value}" for key, value in swept.items() if key not in foreign]
            label = " ".join([name, *words])
            rows.setdefault(name, {})[label] = Entry(label, own_config, robot, seeds, simulated)
    entries = [entry for by_label in rows.values() for entry in by_label.values()]
    _check_size(entries)
    return entries


def parse_sweeps(sweeps: Sequence[str]) -> dict[str, list[str]]:
    """Read each `KEY=V1,V2`. A comma inside brackets belongs to its value."""
    parsed: dict[str, list[str]] = {}
    for sweep in sweeps:
        key, _, text = sweep.partition("=")
        values: list[str] = []
        for piece in text.split(","):
            if values and values[-1].count("[") > values[-1].count("]"):
                values[-1] += f",{piece}"
            else:
                values.append(piece.strip())
        if not key.strip() or not all(values):
            raise BadInput(f"--sweep takes KEY=V1,V2, such as learner.beta=0.5,0.9, not {sweep!r}.")
        if key.strip() in parsed:
            raise BadInput(f"{key} is swept twice. Give all its values in one --sweep.")
        parsed[key.strip()] = values
    return parsed


def _share_out(
    config: Config, robot: Description, learners: Sequence[str]
) -> Iterator[tuple[str, Config, set[str]]]:
    """Each learner's name, a config with only the settings that it has, and the keys left out."""
    given = config.learner.model_extra or {}
    names = {name: _candidates(name, config, robot) for name in learners or [config.learner.name]}
    keys = {
        name: setting_keys(learner_class(each, config) for each in candidates)
        for name, candidates in names.items()
    }
    known = sorted(set().union(*keys.values()))
    for key in given:
        if key not in known:
            here = ", ".join(dict.fromkeys(itertools.chain(*names.values())))
            problem = f"no learner here ({here}) has such a setting. {suggest(key, known)}"
            raise config.document.error(("learner", key), problem)
    for name, candidates in names.items():
        own = {key: value for key, value in given.items() if key in keys[name]}
        real = candidates[0] if len(candidates) == 1 else "auto"
        own_config = config.model_copy(update={"learner": LearnerChoice(name=real, **own)})
        choose_learner(own_config, robot)
        yield name, own_config, {f"learner.{key}" for key in given if key not in own}


def _candidates(name: str, config: Config, robot: Description) -> list[str]:
    name = LearnerChoice(name=name).name
    seen = as_auto_sees(config.robot.apply(robot), config)
    return candidates_for(seen)[0] if name == "auto" else [name]


def _check_request(seeds: range, settings: list[str], sweep: Mapping[str, Sequence[str]]) -> None:
    if seeds.start < 0 or not 1 <= seeds.stop - seeds.start <= MAX_TRIALS:
        raise BadInput(f"--seeds takes 1 to {MAX_TRIALS:,}, and --first-seed 0 or more.")
    if not 1 <= math.prod(map(len, sweep.values())) <= MAX_COMBINATIONS:
        raise BadInput(f"A sweep needs 1 to {MAX_COMBINATIONS:,} combinations of values.")
    for setting in settings:
        if (key := setting.partition("=")[0].strip()) in _OWN_OPTIONS:
            raise BadInput(f"A comparison sets {key} itself. Use {_OWN_OPTIONS[key]}.")


def _check_size(entries: list[Entry]) -> None:
    trials = episodes = 0
    for entry in entries:
        budget = entry.config.budget(physical=False)
        shortest = min(entry.config.optimum() or 1, budget.episode_limit or math.inf)
        trials += len(entry.seeds)
        if entry.config.declared_kind() == TaskKind.EARN and not budget.episode_limit:
            shortest = BLOCK_STEPS
        episodes += len(entry.seeds) * int(
            min(budget.episodes or math.inf, budget.steps / shortest)
        )
    if trials > MAX_TRIALS or episodes > MAX_EPISODES:
        raise BadInput(
            f"This is {trials:,} trials of up to {episodes:,} episodes in all, and the limits are "
            f"{MAX_TRIALS:,} and {MAX_EPISODES:,}. Lower --episodes, or split it with --first-seed."
        )
