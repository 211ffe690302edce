"""A run as CSV: every step for `export`, and every episode for `monitor.csv`."""

import csv
import json
import re
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import TextIO

from controller.journal.reader import Journal
from controller.steps import RunStatistics
from firmware_protocol.errors import RunFailed

_COLUMNS = ("episode", "step", "action", "reward", "terminated", "truncated")
_FORMULA = re.compile(r"\s*[=+\-@](?!\d+$)")


def export_steps(journal: Journal, out: TextIO) -> None:
    """One row a step, with the readings taken after it."""
    robot = journal.header.robot
    actions = [_inert(name) for name in robot.actions]
    sensors = [
        f"{s.name} (sensor)" if s.name in _COLUMNS else _inert(s.name) for s in robot.sensors
    ]
    rows = csv.writer(out, lineterminator="\n")
    rows.writerow([*_COLUMNS, *sensors])
    for number, episode, _, action, outcome, _ in journal.steps():
        if outcome is None:
            result = ["", 0, 1, *[""] * len(sensors)]
        else:
            readings, reward, terminated, truncated = outcome
            result = [_number(reward), int(terminated), int(truncated), *map(_number, readings)]
        rows.writerow([episode, number, actions[action], *result])


def _number(value: float) -> str:
    return repr(value).removesuffix(".0")


def _inert(text: str) -> str:
    """Keep a spreadsheet from running a robot's text as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


class Monitor(AbstractContextManager["Monitor"]):
    """`monitor.csv` in Stable-Baselines3's format. Each session writes it anew from the journal."""

    def __init__(
        self,
        folder: Path,
        robot_name: str,
        started: float,
        stats: RunStatistics,
        seconds: Iterable[float],
    ) -> None:
        self.path = folder / "monitor.csv"
        # With its commas escaped, the name cannot start a cell of its own in a spreadsheet.
        name = json.dumps(robot_name).replace(",", r"\u002c").replace(";", r"\u003b")
        try:
            self._file = self.path.open("w", encoding="ascii")
        except OSError as error:
            raise self._failure(error) from error
        rows = map(_episode_row, stats.returns, stats.lengths, seconds)
        self._write(f'#{{"t_start": {started}, "env_id": {name}}}\nr,l,t\n{"".join(rows)}')

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with suppress(OSError):  # Every write was flushed, so any failure has been reported.
            self._file.close()

    def add_last_episode(self, stats: RunStatistics, seconds: float) -> None:
        self._write(_episode_row(stats.returns[-1], stats.lengths[-1], seconds))

    def _write(self, text: str) -> None:
        try:
            self._file.write(text)
            self._file.flush()
        except OSError as error:
            raise self._failure(error) from error

    def _failure(self, error: OSError) -> RunFailed:
        return RunFailed(
            f"Cannot write {self.path}: {error.strerror}. "
            "Check that the disk has free space, and that no other program holds the file."
        )


def _episode_row(reward: float, length: int, seconds: float) -> str:
    return f"{round(reward, 6)},{length},{seconds:.6f}\n"
