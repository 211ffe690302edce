"""From a robot's journals to a task that simulates that robot."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from controller.config.document import Document
from controller.config.loading import YAML_SUFFIXES
from controller.experiments.tables import aligned
from controller.journal import Journal
from controller.learned_world import ADVICE, learned_model, performed_steps, require_enough
from controller.matching import converter
from controller.report.files import check_file_name, write
from controller.runs.pooling import RunFolders, open_runs, require_kind
from controller.task_file import ELSEWHERE, task_text
from firmware_protocol.errors import BadInput
from sim.catalogue import WORLDS, fitter_class, settings_class
from sim.fitting import HELD_OUT, Fidelity, Fit, Fitter, Steps
from sim.learned.fidelity import Forecasts, forecasts, undetermined
from sim.learned.stored import MAX_STEPS, StoredModel

_MODEL_SUFFIX = ".model.json"


@dataclass(frozen=True)
class Calibration(ABC):
    """The fit uses all the steps. Fidelity is of a second fit, on the steps that it left out."""

    fit: Fit
    steps: int
    held_out: int

    def verdict(self) -> list[str]:
        lines = [
            f"Fidelity on the last {self.held_out:,} of {self.steps:,} steps, held out of a fit:",
            *self._fidelity(),
        ]
        if self.fit.undetermined:
            lines += ["Not determined by these steps:", *(f"  {u}" for u in self.fit.undetermined)]
        return lines

    @abstractmethod
    def _fidelity(self) -> Iterator[str]: ...


@dataclass(frozen=True)
class BuiltInCalibration(Calibration):
    before: Fidelity | None
    after: Fidelity
    error_meaning: str

    def _fidelity(self) -> Iterator[str]:
        for when, fidelity in (("before", self.before), ("after", self.after)):
            yield (
                f"  {when + ':':8}{fidelity.explained:.0%} of steps explained; "
                f"{self.error_meaning} {fidelity.error:.3g}"
                if fidelity
                else f"  {when + ':':8}the run had no simulator"
            )
        if self.before and self.after.error >= self.before.error:
            yield "The fit does no better than the run's own simulator."


@dataclass(frozen=True)
class LearnedCalibration(Calibration):
    model: StoredModel
    forecasts: Forecasts

    def _fidelity(self) -> Iterator[str]:
        found, errors = self.forecasts, self.forecasts.errors.values()
        names = [f"{sensor.name} {sensor.unit}".strip() for sensor in self.model.robot.sensors]
        rows = [["Steps ahead", *map(str, found.errors)]]
        for row, name in enumerate([*names, "reward"]):
            rows.append([name, *(f"{e.model[row]:.3g} ({e.naive[row]:.3g})" for e in errors)])
        yield from (f"  {line}" for line in aligned(rows).split("\n"))
        yield "These are mean errors. In brackets are those of a guess that nothing changes."
        if not any((each.model < each.naive).any() for each in errors):
            yield f"The model does no better than that. {ADVICE}"
        if found.endings or found.simulated_endings:
            yield f"Endings: {found.endings:,}, and in the model {found.simulated_endings:,.1f}."
        yield f"The earlier steps covered {found.covered:.0%} of these."


def calibrate(
    run: RunFolders, out: str | Path | None = None, *, learned: bool = False
) -> Calibration:
    """Fit a world to the steps of one run or several, and write the result to `out` as a task.

    Where no built-in world suits the robot, or with `learned`, a model is learned from the steps.
    """
    path = None if out is None else Path(out)
    if path:
        check_file_name(path, YAML_SUFFIXES)
    with ExitStack() as stack:
        journals = open_runs(run, stack)
        if not journals:
            raise BadInput("Name a run to calibrate from.")
        header = journals[0].header
        require_kind(journals, header.robot)
        fitters = (fitter_class(kind) for kind in WORLDS if not learned)
        if fitter := next((each for each in fitters if each and each.suits(header.robot)), None):
            calibration = _fit(fitter(header.robot, header.config.world), journals)
        else:
            calibration = _learn(journals, path)
    if path:
        text = task_text(path, calibration.fit.settings, calibration.verdict(), header.config)
        if isinstance(calibration, LearnedCalibration):
            _write_model(calibration.model, path)
        write(path, text.encode())
    return calibration


def _learn(journals: Sequence[Journal], task: Path | None) -> Calibration:
    model = learned_model(journals)
    file = {"file": task.with_suffix(_MODEL_SUFFIX).name} if task else {}
    fit = Fit({"kind": "learned", **file}, list(undetermined(model)))
    found = forecasts(learned_model(journals, HELD_OUT) if model.hidden_state else model)
    return LearnedCalibration(fit, found.steps, found.held_out, model, found)


def _write_model(model: StoredModel, task: Path) -> None:
    """A file that is already there may be another task's, unless this task names it."""
    path = task.with_suffix(_MODEL_SUFFIX)
    named = task.exists() and Document.read(task).values["world"].get("file") == path.name
    if path.exists() and not named:
        raise BadInput(f"{path} exists, and is not the model of {task}. {ELSEWHERE}")
    write(path, model.model_dump_json().encode() + b"\n")


def _fit(fitter: Fitter, journals: Sequence[Journal]) -> Calibration:
    steps = _known_steps(journals)
    fit, split = fitter.fit(steps), round(len(steps) * (1 - HELD_OUT))
    _require_a_task(fit)
    trial = fitter.fit(steps[:split])
    return BuiltInCalibration(
        fit,
        steps=len(steps),
        held_out=len(steps) - split,
        before=fitter.fidelity(fitter.prior, steps, split) if fitter.prior else None,
        after=fitter.fidelity(trial.settings, steps, split),
        error_meaning=fitter.error_meaning,
    )


def _known_steps(journals: Sequence[Journal]) -> Steps:
    """More than the limit would only make the fit slower. A run's first steps explore the most."""
    rows = []
    for journal in journals:
        convert, first = converter(journal.header.robot, journals[0].header.robot), True
        for step in itertools.islice(performed_steps(journal), MAX_STEPS // len(journals)):
            if outcome := step.outcome:
                before, after = convert(step.readings), convert(outcome.readings)
                ended = (step.report or outcome).terminated  # The robot's own, not the host's.
                rows.append((before, step.action, after, first, ended))
            first = step.ends_episode
    require_enough(len(rows), journals)
    return Steps(*map(np.array, zip(*rows, strict=True)))


def _require_a_task(fit: Fit) -> None:
    flaw = fit.flaw
    try:
        settings_class(fit.settings["kind"]).model_validate(fit.settings)
    except ValidationError as invalid:
        flaw = flaw or invalid.errors()[0]["msg"].removeprefix("Value error, ")
    if flaw:
        raise BadInput(
            f"These steps fit no {fit.settings['kind']} whose task can be done: {flaw}. {ADVICE} "
            "If the robot only looks like one, add --learned."
        )
