"""Results as tables of text."""

import math
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from statistics import fmean, median_low

import numpy as np

from controller.experiments.results import Result
from controller.experiments.statistics import Estimate, estimate
from firmware_protocol.task import TaskKind

Rows = Sequence[Sequence[str]]
Column = tuple[str, Callable[[Result], str]]

_LATE_LENGTH: Column = ("Late length", lambda result: _or_dash(result.late_length, ",.1f"))
_LATE_RETURN: Column = ("Late return", lambda result: _or_dash(result.late_return, "z,.2f"))
_LATE_RATE: Column = (
    "Late reward a step",
    lambda result: _or_dash(result.late_reward_rate, "z.3g"),
)
_ROBOT_TIME: Column = (
    "Robot time",
    lambda result: str(timedelta(seconds=round(result.robot_seconds))),
)


def comparison_rows(results: Sequence[Result]) -> Rows:
    """With the columns for each kind of task there, which a sweep may make several."""
    by_kind = {TaskKind.GOAL: _reaching, TaskKind.AVOID: _avoiding, TaskKind.EARN: _earning}
    columns = {"Learner": _label} | {
        title: cell
        for kind in dict.fromkeys(result.kind for result in results)
        for title, cell in by_kind[kind](results)
    }
    return [list(columns), *([cell(result) for cell in columns.values()] for result in results)]


def _label(result: Result) -> str:
    if result.label.lower().split()[0] != "auto":
        return result.label
    counts = [f"{name} {runs:,}" for name, runs in result.learners.most_common()]
    return f"{result.label} ({', '.join(counts) if len(counts) > 1 else result.learner})"


def _reaching(results: Sequence[Result]) -> Iterator[Column]:
    known = all(result.optimum is not None for result in results)
    cost = "Wasted steps" if known else "Total steps"
    yield f"{cost}, median", lambda result: f"{result.median_cost:z,.0f}"
    yield "Mean", lambda result: f"{result.mean_cost.value:z,.0f}"
    yield _LATE_LENGTH
    if any(any(result.failures) or any(result.cut_off) for result in results):
        yield "Late successes", lambda result: _or_dash(result.late_success_rate, ".0%")
        yield "Cut off", lambda result: f"{fmean(result.cut_off):,.1f}"
    yield "Capped", lambda result: str(result.capped)
    yield _ROBOT_TIME
    if not known:
        yield _LATE_RETURN


def _avoiding(results: Sequence[Result]) -> Iterator[Column]:
    yield "Failures, median", lambda result: f"{estimate(result.failures, np.median):,.0f}"
    yield "Mean failures", lambda result: f"{fmean(result.failures):,.1f}"
    yield from (_LATE_LENGTH, _LATE_RATE, _ROBOT_TIME)


def _earning(results: Sequence[Result]) -> Iterator[Column]:
    yield _LATE_RATE
    yield "Over the run", lambda result: _or_dash(result.reward_rate, "z.3g")
    yield "Level from step", _level_from
    yield _ROBOT_TIME
    if any(result.late_return for result in results):
        yield _LATE_RETURN


def _level_from(result: Result) -> str:
    step = median_low(math.inf if step is None else step for step in result.levelled_off_at)
    return "-" if step == math.inf else f"{step:,}"


def aligned(rows: Rows) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def markdown(rows: Rows) -> str:
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])


def _or_dash(estimate: Estimate | None, spec: str) -> str:
    return "-" if estimate is None else format(estimate, spec)
