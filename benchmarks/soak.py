"""A long run over a bad link, on a simulated clock, audited against the board's own record.

The real loop, serial driver and journal are on one side of the cable. On the other, a witness
writes down each action that reaches the world, and what the journal held at that moment.
"""

import argparse
import json
import math
import sqlite3
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, TextIO

from controller.budget import Budget
from controller.config import load_config
from controller.journal import Header, Journal, JournalWriter, Session
from controller.journal.format import FILE_NAME
from controller.learners.base import Learner, Transition
from controller.loop import drive
from controller.run_statistics import RunStatistics
from drivers.contract import Attendant
from drivers.link.driver import SerialDriver
from firmware_protocol.description import Description, Readings
from firmware_protocol.rng import CounterRng
from sim.board.cable import Cable
from sim.board.faults import KINDS, Faults
from sim.board.virtual import VirtualBoard
from sim.gripper import GripperSettings
from sim.world import World
from tests.usb_bench import Bench

# Between them, `drop` and `flip` damage 5.9% of the frames each way.
RATES = (
    dict.fromkeys(KINDS, 0.0005)
    | dict.fromkeys(("repeat", "split", "delay", "junk"), 0.01)
    | {"drop": 0.03, "flip": 0.03, "reboot": 0.002, "unplug": 0.002, "bootloader": 0.2}
)

TWICE = "ran twice"
UNJOURNALLED = "ran unjournalled"
INVENTED = "journalled, but never ran"
MISRECORDED = "journalled wrongly"
MISLEARNED = "learned wrongly"
VIOLATIONS = (TWICE, UNJOURNALLED, INVENTED, MISRECORDED, MISLEARNED)

RECORD_NAME = "witness.jsonl"


class Report(NamedTuple):
    violations: Counter[str]
    stats: RunStatistics
    injected: Counter[str]
    noticed: Counter[str]
    simulated_seconds: float
    peak_megabytes: list[float]  # After each tenth of the run.


class Witness:
    """Stands between the board and its world."""

    def __init__(self, world: World, journal: sqlite3.Connection, record: TextIO) -> None:
        self.world = world
        self.journal = journal
        self.record = record
        self.readings: Readings = ()
        self.latest: Transition | None = None

    def reset(self) -> Readings:
        self.readings = self.world.reset()
        return self.readings

    def step(self, action: int) -> tuple[Readings, float, bool]:
        before = self.readings
        self.readings, reward, ended = self.world.step(action)
        self.latest = Transition(before, action, reward, self.readings, ended)
        query = "SELECT number, action, after IS NULL FROM steps ORDER BY number DESC LIMIT 1"
        number, intended, in_flight = self.journal.execute(query).fetchone() or (0, None, False)
        announced = bool(in_flight) and intended == action
        print(json.dumps([number, announced, self.latest]), file=self.record)
        return self.readings, reward, ended


class CheckingLearner(Learner):
    """Acts at random, and compares each transition with what really happened."""

    def __init__(self, robot: Description, seed: int, witness: Witness) -> None:
        super().__init__(robot, None, seed)
        self.rng = CounterRng(seed, "soak")
        self.witness = witness
        self.false_transitions = 0

    def choose(self, readings: Readings, step: int) -> int:
        return int(self.rng.at(step) * len(self.robot.actions))

    def observe(self, transition: Transition) -> None:
        self.false_transitions += transition != self.witness.latest
        self.witness.latest = None


class WillingOperator(Attendant):
    def __init__(self) -> None:
        self.noticed: Counter[str] = Counter()

    def note_fault(self, kind: str, detail: str) -> None:
        self.noticed[kind] += 1

    def ask(self, request: str) -> None:
        return


def soak(folder: Path, steps: int, seed: int = 0, rates: dict[str, float] = RATES) -> Report:
    faults = Faults(rates, seed)
    board = VirtualBoard(GripperSettings(), seed, faults=faults)
    bench = Bench(Cable(board, faults), seed, state=folder / "state")
    operator, stats, megabytes = WillingOperator(), RunStatistics(), []
    header = Header(load_config("gripper"), board.nameplate.robot, physical=True)
    JournalWriter.create(
        folder, header, Session(0.0, 1, bench.port, "soak", CheckingLearner.version)
    )
    with (
        JournalWriter(folder, header, sync=False) as journal,
        closing(sqlite3.connect(folder / FILE_NAME)) as second_reader,
        (folder / RECORD_NAME).open("w") as record,
        SerialDriver(bench.port, attendant=operator, computer=bench) as driver,
    ):
        board.world = witness = Witness(board.world, second_reader, record)
        learner = CheckingLearner(driver.description, seed, witness)
        for step in drive(driver, learner, Budget(steps), stats, before_step=journal.record):
            journal.record(step)
            if step.number * 10 % steps < 10:
                megabytes.append(peak_megabytes())
    violations = Counter(audit(folder)) + Counter({MISLEARNED: learner.false_transitions})
    return Report(violations, stats, faults.injected, operator.noticed, bench.now(), megabytes)


def audit(folder: Path) -> Iterator[str]:
    """Walk the journal and the witness's record side by side, naming each disagreement."""
    with Journal(folder) as journal, (folder / RECORD_NAME).open() as record:
        by_step = groupby(map(json.loads, record), key=lambda entry: entry[0])
        groups = ((number, list(entries)) for number, entries in by_step)
        waiting = next(groups, None)
        for step in journal.steps():
            entries = []
            while waiting and waiting[0] <= step.number:
                entries += waiting[1]
                waiting = next(groups, None)
            yield from [TWICE] * (len(entries) - 1)
            yield from (UNJOURNALLED for _, announced, _ in entries if not announced)
            if step.outcome and not entries:
                yield INVENTED
            elif step.failed and entries:  # The virtual board's jams never reach the world.
                yield MISRECORDED
            elif step.outcome:
                after, reward, ended, _ = step.outcome
                if entries[-1][2] != [list(step.readings), step.action, reward, list(after), ended]:
                    yield MISRECORDED


def peak_megabytes() -> float:
    if sys.platform == "win32":
        return math.nan
    import resource

    units_per_megabyte = 2**20 if sys.platform == "darwin" else 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / units_per_megabyte


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        report = soak(Path(folder), options.steps, options.seed)
    print(
        f"{report.stats.steps:,} steps, {report.stats.unknown_steps:,} of them unknown and "
        f"{report.stats.failed_moves:,} failed, in "
        f"{report.simulated_seconds / 3600:.1f} simulated hours and {time.process_time():.0f} CPU s"
    )
    for title, counts in (("Injected", report.injected), ("Noticed", report.noticed)):
        print(f"{title}:", ", ".join(f"{kind} {n:,}" for kind, n in counts.most_common()))
    print("Peak MB after each tenth:", " ".join(f"{size:.1f}" for size in report.peak_megabytes))
    for violation in VIOLATIONS:
        print(f"{violation}: {report.violations[violation]:,}")
    return 1 if report.violations else 0


if __name__ == "__main__":
    sys.exit(main())
