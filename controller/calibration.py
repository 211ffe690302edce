"""From a robot's journal to a task that simulates that robot."""

import itertools
import textwrap
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from controller.config.loading import YAML_SUFFIXES
from controller.journal import Journal
from firmware_protocol.description import Description
from firmware_protocol.errors import BadInput
from sim.catalogue import WORLDS, fitter_class, settings_class
from sim.fitting import Fidelity, Fit, Fitter, Steps

FEWEST_STEPS = 25
HELD_OUT = 0.2

# More steps than this would only make the fit slower. The first ones explore the most.
MOST_STEPS = 5000

_FIRST_LINE = "# Written by tolman calibrate."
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

    def as_yaml(self) -> str:
        lines = [_FIRST_LINE, *(f"# {line}" for line in self.verdict()), "world:"]
        for key, value in self.fit.settings.items():
            text = (
                f"|\n{textwrap.indent(value, ' ' * 4)}"
                if "\n" in str(value)
                else str(value).lower()
            )
            lines.append(f"  {key}: {text}")
        return "\n".join([*lines, ""])


def calibrate(run: str | Path, out: str | Path | None = None) -> Calibration:
    """Fit a world to a run's steps, and write the result to `out` as a task."""
    with Journal(run) as journal:
        fitter = _fitter(journal.header.robot, journal.header.config.world)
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
    )
    if out is not None:
        _write(Path(out), calibration.as_yaml())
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
            rows.append((step.readings, step.action, outcome.readings, first, outcome.terminated))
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


def _write(path: Path, text: str) -> None:
    if path.suffix.lower() not in YAML_SUFFIXES:
        raise BadInput(f"A task file's name ends in .yaml, and {path} does not.")
    try:
        if path.exists() and not path.read_bytes().startswith(_FIRST_LINE.encode()):
            raise BadInput(
                f"{path} exists, and is not an earlier calibration. Choose another --out."
            )
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise BadInput(f"Cannot write {path}: {error.strerror}.") from None
