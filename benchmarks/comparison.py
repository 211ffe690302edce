"""Run Tolman's learners and their peers on the same tasks and seeds, and print the tables."""

import argparse
import itertools
import json
import pkgutil
import statistics
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.tuning import Choice, Grid, Tuning, search
from controller.budget import Budget
from controller.learners.base import Learner
from controller.learners.catalogue import BUILT_IN
from controller.loop import drive, short_collections
from controller.run_statistics import RunStatistics
from drivers.contract import Driver

# Both hold an entry for each peer under each row's name. Only `--tune` writes the second.
STARTS = Path(__file__).with_name("peers") / "starts.json"
TUNED = STARTS.with_name("tuned.json")


class Trial(NamedTuple):
    cost: float  # Less is better.
    finished: bool  # If not, the cost is what it had come to at the step limit.
    step_ms: Sequence[float]  # CPU time, the simulator's included.
    late_length: float | None = None  # The mean over the last tenth of the episodes.
    late_optimum: float | None = None


class Peer(NamedTuple):
    name: str
    kind: type[Learner]
    grid: Grid  # Empty if there is nothing to tune.
    samples: int = 8  # Random settings that the search tries before it descends.


class Row(NamedTuple):
    """A task. `trial(kind, settings, seed)` must treat every kind of learner alike."""

    name: str
    title: str
    trial: Callable[[type[Learner], Choice, int], Trial]
    peers: Sequence[Peer]
    seeds: range
    tuned_on: str | None = None  # Another row, whose peers' settings this one borrows.


Results = dict[str, list[Trial]]  # By learner, a trial for each seed.


def timed_drive(
    driver: Driver, learner: Learner, budget: Budget, stats: RunStatistics
) -> list[float]:
    """Spend the budget, and give each step's CPU time in milliseconds."""
    with short_collections():
        clock = [time.thread_time()]
        clock += (time.thread_time() for _ in drive(driver, learner, budget, stats))
    return [1000 * (end - start) for start, end in itertools.pairwise(clock)]


def late_mean(by_episode: Sequence[float]) -> float | None:
    late = by_episode[-max(1, len(by_episode) // 10) :]
    return statistics.fmean(late) if late else None


def read_records(path: Path) -> dict[str, dict[str, Any]]:
    records: dict[str, dict[str, Any]] = json.loads(path.read_text("utf-8"))
    return records


def tune(row: Row, peer: Peer) -> Tuning:
    def cost(settings: Choice, seed: int) -> float:
        return row.trial(peer.kind, settings, seed).cost

    start = read_records(STARTS).get(row.name, {}).get(peer.name)
    return search(cost, peer.grid, peer.samples, start)


def tuned_settings(row: Row, peer: Peer) -> Choice:
    if not peer.grid:
        return {}
    return Tuning(**read_records(TUNED)[row.tuned_on or row.name][peer.name]).settings


def measure(row: Row, learners: Mapping[str, type[Learner]]) -> Results:
    entrants = {name: (kind, Choice()) for name, kind in learners.items()}
    entrants |= {peer.name: (peer.kind, tuned_settings(row, peer)) for peer in row.peers}
    return {
        name: [row.trial(kind, settings, seed) for seed in row.seeds]
        for name, (kind, settings) in entrants.items()
    }


def summary(row: Row, results: Results, learner: str) -> list[str]:
    """Each ratio is to the best peer by that average. Seeds are won against the best by median."""
    costs = {name: [round(run.cost, 6) for run in runs] for name, runs in results.items()}
    peers = sorted((peer.name for peer in row.peers), key=lambda n: statistics.median(costs[n]))
    ratios = []
    for average in (statistics.median, statistics.fmean):
        best = min(average(costs[peer]) for peer in peers)
        ratios.append(f"{average(costs[learner]) / best:.2f}" if best > 0 else "none")
    pairs = list(zip(costs[learner], costs[peers[0]], strict=True))
    won, lost = sum(a < b for a, b in pairs), sum(a > b for a, b in pairs)
    return [
        row.title,
        str(len(row.seeds)),
        f"{learner} {averages(results[learner])}",
        "; ".join(f"{peer} {averages(results[peer])}" for peer in peers),
        " / ".join(ratios),
        f"{won}, {lost}",
    ]


def averages(runs: Sequence[Trial]) -> str:
    costs, unfinished = [run.cost for run in runs], sum(not run.finished for run in runs)
    text = f"{statistics.median(costs):,.0f} / {statistics.fmean(costs):,.0f}"
    return f"{text} ({unfinished} capped)" if unfinished else text


def _details(runs: Sequence[Trial]) -> list[str]:
    def mean(values: Iterable[float | None]) -> str:
        known = [value for value in values if value is not None]
        return f"{statistics.fmean(known):.2f}" if known else ""

    step_ms = [ms for run in runs for ms in run.step_ms]
    return [
        f"{max(run.cost for run in runs):,.0f}",
        mean(run.late_length for run in runs),
        mean(run.late_optimum for run in runs),
        mean(step_ms),
        f"{max(step_ms):.0f}",
    ]


def print_table(columns: Sequence[str], lines: Iterable[Sequence[str]]) -> None:
    print(f"\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    for cells in lines:
        print(f"| {' | '.join(cells)} |", flush=True)


def report(rows: Iterable[Row], learners: Mapping[str, type[Learner]]) -> None:
    details: list[list[str]] = []

    def lines() -> Iterable[list[str]]:
        for row in rows:
            results = measure(row, learners)
            details.extend([row.title, name, *_details(runs)] for name, runs in results.items())
            yield from (summary(row, results, learner) for learner in learners)

    print_table(["Task", "Seeds", "Tolman", "Peers", "Ratio", "Seeds won, lost"], lines())
    columns = ["Task", "Learner", "Worst seed", "Late length", "Optimum", "Mean ms", "Worst ms"]
    print_table(columns, details)


def retune(rows: Iterable[Row]) -> None:
    for row in rows:
        found = {
            peer.name: tune(row, peer)._asdict()
            for peer in row.peers
            if peer.grid and not row.tuned_on
        }
        if found:
            records = read_records(TUNED) | {row.name: found}
            TUNED.write_text(json.dumps(records, indent=2, ensure_ascii=False) + "\n", "utf-8")
            print(row.name, found, flush=True)


def argument_parser(description: str | None, learner: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("rows", nargs="*", help="only the rows with these names")
    parser.add_argument("--learners", default=learner, help="names or module:Class, with commas")
    parser.add_argument("--seeds", type=int, help="how many, for every learner in every row")
    parser.add_argument("--tune", action="store_true", help=f"search, and rewrite {TUNED.name}")
    return parser


def run(parser: argparse.ArgumentParser, rows: Sequence[Row]) -> None:
    options, named = parser.parse_args(), {row.name: row for row in rows}
    if unknown := [name for name in options.rows if name not in named]:
        parser.error(f"there is no row {unknown[0]!r}. Choose from {', '.join(named)}.")
    chosen = [named[name] for name in options.rows or named]
    if options.tune:
        retune(chosen)
        return
    if options.seeds is not None:
        if options.seeds < 1:
            parser.error("--seeds must be at least 1.")
        chosen = [
            row._replace(seeds=range(row.seeds.start, row.seeds.start + options.seeds))
            for row in chosen
        ]
    learners = {}
    for name in options.learners.split(","):
        if name not in BUILT_IN and ":" not in name:
            parser.error(f"there is no learner {name!r}. Choose from {', '.join(BUILT_IN)}.")
        learners[f"`{name}`"] = pkgutil.resolve_name(BUILT_IN.get(name, name))
    report(chosen, learners)
