"""Teach a small lab robot a task by trial and error."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from controller.calibration import calibrate as calibrate
    from controller.experiments.comparison import compare as compare
    from controller.journal import Journal as Journal
    from controller.learners.base import Learner as Learner
    from controller.learners.base import Transition as Transition
    from controller.runs.audience import Audience as Audience
    from controller.runs.audience import Run as Run
    from controller.runs.playing import play as play
    from controller.runs.resuming import resume as resume
    from controller.runs.training import train as train

# Imported on first use, so that `tolman --help` pays for none of them.
_HOMES = {
    "Audience": "runs.audience",
    "Journal": "journal",
    "Learner": "learners.base",
    "Run": "runs.audience",
    "Transition": "learners.base",
    "calibrate": "calibration",
    "compare": "experiments.comparison",
    "play": "runs.playing",
    "resume": "runs.resuming",
    "train": "runs.training",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'controller' has no attribute {name!r}")
    return getattr(importlib.import_module(f"controller.{_HOMES[name]}"), name)
