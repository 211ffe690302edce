"""`monitor.csv`, in Stable-Baselines3's format: a row for each episode or block of steps."""

import json
from array import array
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Protocol

from controller.figures import Figures, Stretch
from controller.run_statistics import BLOCK_STEPS
from controller.steps import Step
from firmware_protocol.errors import RunFailed

MONITOR_NAME = "monitor.csv"


def steps_in_monitor(folder: Path) -> int:
    """How many steps the file accounts for, or 0 if it cannot tell."""
    with suppress(OSError, ValueError, IndexError):
        rows = (folder / MONITOR_NAME).read_text("ascii").splitlines()[2:]
        return sum(int(row.split(",")[1]) for row in rows)
    return 0


class Measured(Protocol):
    @property
    def figures(self) -> Figures: ...


class Monitor(AbstractContextManager["Monitor"]):
    """Each session writes it anew. `seconds` are the times at which the steps so far ended."""

    def __init__(
        self,
        folder: Path,
        robot_name: str,
        started: float,
        run: Measured,
        seconds: Iterable[float] = (),
    ) -> None:
        self.path = folder / MONITOR_NAME
        self._header: dict[str, object] = {"t_start": started, "env_id": robot_name}
        self._run = run
        self._seconds = array("d", seconds)  # Of the steps after the last row's.
        self._rows = self._steps_in_rows = 0
        self._in_blocks: bool | None = None
        try:
            self._file = self.path.open("w", encoding="ascii", newline="\n")
        except OSError as error:
            raise self._failure(error) from error
        self._update()

    def __exit__(self, *_: object) -> None:
        with suppress(RunFailed):  # It must not hide why the run ended.
            if last := self._run.figures.last_stretch():
                self._write([last])
        with suppress(OSError):  # Every write was flushed, so any failure has been reported.
            self._file.close()

    def add(self, step: Step, seconds: float) -> None:
        self._seconds.append(seconds)
        if step.ends_episode or step.number % BLOCK_STEPS == 0:
            self._update()

    def _update(self) -> None:
        figures = self._run.figures
        if figures.in_blocks != self._in_blocks:
            self._in_blocks, self._rows, self._steps_in_rows = figures.in_blocks, 0, 0
            self._start_again()
        if rows := list(figures.stretches(self._rows, self._steps_in_rows)):
            self._write(rows)
            self._rows, self._steps_in_rows = self._rows + len(rows), rows[-1].last_step
        # Until an episode has run its course, the rows may have to be written the other way.
        if figures.stats.steps_without_end < figures.stats.steps:
            del self._seconds[: len(self._seconds) - figures.stats.steps + self._steps_in_rows]

    def _start_again(self) -> None:
        header = self._header | ({"steps_a_row": BLOCK_STEPS} if self._in_blocks else {})
        # With its commas escaped, a name cannot start a cell of its own in a spreadsheet.
        fields = (
            f'"{key}": ' + json.dumps(value).replace(",", r"\u002c").replace(";", r"\u003b")
            for key, value in header.items()
        )
        self._write_text(f"#{{{', '.join(fields)}}}\nr,l,t\n", afresh=True)

    def _write(self, rows: Iterable[Stretch]) -> None:
        steps = self._run.figures.stats.steps
        self._write_text(
            "".join(
                f"{round(reward, 6)},{length},{self._seconds[last_step - steps - 1]:.6f}\n"
                for reward, length, last_step in rows
            )
        )

    def _write_text(self, text: str, afresh: bool = False) -> None:
        try:
            if afresh:
                self._file.truncate(self._file.seek(0))
            self._file.write(text)
            self._file.flush()
        except OSError as error:
            raise self._failure(error) from error

    def _failure(self, error: OSError) -> RunFailed:
        return RunFailed(
            f"Cannot write {self.path}: {error.strerror}. "
            "Check that the disk has free space, and that no other program holds the file."
        )
