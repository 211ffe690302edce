"""Results as tables of text."""

from collections.abc import Sequence
from datetime import timedelta

from controller.experiments.results import Result
from controller.experiments.statistics import Estimate

Rows = Sequence[Sequence[str]]


def comparison_rows(results: Sequence[Result]) -> Rows:
    """Where no optimum is known, short episodes need not be good, so the return is shown too."""
    known = results[0].optimum is not None
    cost = "Wasted steps" if known else "Total steps"
    rows = [["Learner", f"{cost}, median", "Mean", "Late length", "Capped", "Robot time"]]
    for result in results:
        picked = f" ({result.learner})" if result.label.lower().split()[0] == "auto" else ""
        rows.append(
            [
                result.label + picked,
                f"{result.median_cost:z,.0f}",
                f"{result.mean_cost.value:z,.0f}",
                _or_dash(result.late_length, ",.1f"),
                str(result.capped),
                str(timedelta(seconds=round(result.robot_seconds))),
            ]
        )
    if not known:
        returns = ["Late return", *(_or_dash(result.late_return, "z,.2f") for result in results)]
        rows = [[*row, last] for row, last in zip(rows, returns, strict=True)]
    return rows


def aligned(rows: Rows) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def markdown(rows: Rows) -> str:
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])


def _or_dash(estimate: Estimate | None, spec: str) -> str:
    return "-" if estimate is None else format(estimate, spec)
