"""From a robot's journal to a task that simulates that robot."""

import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import yaml
from pydantic import ValidationError

from controller.config import Config
from controller.config.document import Document, read_yaml_bytes
from controller.config.editing import with_settings
from controller.config.loading import YAML_SUFFIXES
from controller.journal import Journal
from controller.report.files import check_file_name, write
from firmware_protocol.description import Description
from firmware_protocol.errors import BadInput
from sim.catalogue import WORLDS, fitter_class, settings_class
from sim.fitting import Fidelity, Fit, Fitter, Steps

FEWEST_STEPS = 25
HELD_OUT = 0.2

# More steps than this would only make the fit slower. The first ones explore the most.
MOST_STEPS = 5000

# These describe the robot and its job, so the fitted task needs them as much as the run did.
_CARRIED_SECTIONS = ("robot", "objective", "link")

_SIGNATURE = "# Written by tolman calibrate."
_OURS = "#| "
_NOTICE = "Calibrating again rewrites the fitted values and the lines marked like this one."
_ELSEWHERE = "Choose another --out."
_ADVICE = "Record a longer run: 500 steps of the learner 'random' are usually enough."


@dataclass(frozen=True)
class Calibration:
    """The fit uses all the steps. Fidelity is of a second fit, on the steps that it left out."""

    fit: Fit
    steps: int
    held_out: int
    before: Fidelity | None
    after: Fidelity
    error_meaning: str
    config: Config

    def verdict(self) -> list[str]:
        lines = [
            f"Fidelity on the last {self.held_out:,} of {self.steps:,} steps, held out of a fit:"
        ]
        for when, fidelity in (("before", self.before), ("after", self.after)):
            lines.append(
                f"  {when + ':':8}{fidelity.explained:.0%} of steps explained; "
                f"{self.error_meaning} {fidelity.error:.3g}"
                if fidelity
                else f"  {when + ':':8}the run had no simulator"
            )
        if self.before and self.after.error >= self.before.error:
            lines.append("The fit does no better than the run's own simulator.")
        if self.fit.undetermined:
            lines += ["Not determined by these steps:", *(f"  {u}" for u in self.fit.undetermined)]
        return lines

    def as_yaml(self, earlier: str = _SIGNATURE) -> str:
        """The task, keeping whatever was added by hand to the text of an earlier one."""
        lines = [line for line in earlier.split("\n") if not line.startswith(_OURS)]
        at = 1 + next(n for n, line in enumerate(lines) if line.startswith(_SIGNATURE))
        lines[at:at] = (_OURS + line for line in [_NOTICE, *self.verdict()])
        text = "\n".join(lines).rstrip("\n") + "\n"
        text = with_settings(text, "world", self.fit.settings, replace=True)
        for name in _CARRIED_SECTIONS:
            settings = getattr(self.config, name).model_dump(mode="json", exclude_defaults=True)
            text = with_settings(text, name, settings, replace=False)
        return text


def calibrate(run: str | Path, out: str | Path | None = None) -> Calibration:
    """Fit a world to a run's steps, and write the result to `out` as a task."""
    if out is not None:
        check_file_name(Path(out), YAML_SUFFIXES)
    with Journal(run) as journal:
        config = journal.header.config
        fitter = _fitter(journal.header.robot, config.world)
        steps = _known_steps(journal)
    fit, split = fitter.fit(steps), round(len(steps) * (1 - HELD_OUT))
    _require_a_task(fit, run)
    trial = fitter.fit(steps[:split])
    calibration = Calibration(
        fit,
        steps=len(steps),
        held_out=len(steps) - split,
        before=fitter.fidelity(fitter.prior, steps, split) if fitter.prior else None,
        after=fitter.fidelity(trial.settings, steps, split),
        error_meaning=fitter.error_meaning,
        config=config,
    )
    if out is not None:
        _write(Path(out), calibration)
    return calibration


def _fitter(robot: Description, task: object) -> Fitter:
    fitters = {kind: fitter for kind in WORLDS if (fitter := fitter_class(kind))}
    for fitter in fitters.values():
        if fitter.suits(robot):
            return fitter(robot, task)
    raise BadInput(
        f"There is no world to fit to {robot.label}. Calibration needs a robot with the sensors "
        f"and actions of one of these, under the same names: {', '.join(fitters)}."
    )


def _known_steps(journal: Journal) -> Steps:
    rows, first = [], True
    for step in itertools.islice(journal.steps(), MOST_STEPS):
        if outcome := step.outcome:
            ended = (step.report or outcome).terminated  # The robot's own ending, not the host's.
            rows.append((step.readings, step.action, outcome.readings, first, ended))
        first = step.ends_episode
    if len(rows) < FEWEST_STEPS:
        raise BadInput(f"{journal.folder} has only {len(rows)} steps to fit. {_ADVICE}")
    return Steps(*map(np.array, zip(*rows, strict=True)))


def _require_a_task(fit: Fit, run: str | Path) -> None:
    flaw = fit.flaw
    try:
        settings_class(fit.settings["kind"]).model_validate(fit.settings)
    except ValidationError as invalid:
        flaw = flaw or invalid.errors()[0]["msg"].removeprefix("Value error, ")
    if flaw:
        raise BadInput(f"The steps of {run} fit no task that can be done: {flaw}. {_ADVICE}")


def _write(path: Path, calibration: Calibration) -> None:
    earlier = _earlier_text(path, calibration.fit) if path.exists() else _SIGNATURE
    try:
        text = calibration.as_yaml(earlier)
        yaml.compose(text, yaml.BaseLoader)
    except yaml.YAMLError:  # As when a fitted value held an anchor.
        raise BadInput(f"{path} cannot be updated as it is written. {_ELSEWHERE}") from None
    write(path, text.encode())


def _earlier_text(path: Path, fit: Fit) -> str:
    text = read_yaml_bytes(path).decode("utf-8-sig", errors="replace")
    if not any(line.startswith(_SIGNATURE) for line in text.split("\n")):
        raise BadInput(f"{path} exists, and is not an earlier calibration. {_ELSEWHERE}")
    world, kind = Document.read(path).values.get("world"), fit.settings["kind"]
    if not isinstance(world, dict) or str(world.get("kind")).lower() != kind:
        raise BadInput(f"{path} is the calibration of another kind of world. {_ELSEWHERE}")
    for key in settings_class(kind).alternative_keys:
        if world.get(key) is not None and key not in fit.settings:
            raise BadInput(f"{path} sets world.{key}, which the fit would contradict. {_ELSEWHERE}")
    return text
