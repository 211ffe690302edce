"""Both papers' experiments, with their figures and a verdict on each claim."""

from concurrent.futures import Executor

from controller.experiments.comparison import Progress, run_entries
from controller.experiments.papers import kimura, kwon
from controller.experiments.papers.findings import Findings


def reproduce(executor: Executor | None = None, progress: Progress | None = None) -> list[Findings]:
    results = run_entries([*kimura.entries(), *kwon.entries()], executor, progress)
    return [kimura.findings(results), kwon.findings(results)]
