"""What a step over a pty costs, beside a bare pyserial echo of as many bytes.

Each far end is a process of its own. The two take turns, so that both meet the same load.
"""

import argparse
import multiprocessing
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import serial

from drivers.link.driver import SerialDriver
from firmware_protocol.messages import Request, RequestKind
from sim.board.cable import Cable
from sim.board.serve import Outlet, open_outlet, serve
from sim.board.virtual import VirtualBoard
from sim.gripper import OPEN, GripperSettings

TURNS = 10
START_SECONDS = 0.05


def run_robot(outlet: Outlet) -> None:
    serve(Cable(VirtualBoard(GripperSettings())), outlet, until=lambda: False)


def run_echo(outlet: Outlet) -> None:
    while True:
        if data := outlet.read(START_SECONDS):
            outlet.write(data)


@contextmanager
def far_end(run: Callable[[Outlet], None], link: Path) -> Iterator[str]:
    with closing(open_outlet(str(link))) as outlet:
        process = multiprocessing.get_context("fork").Process(target=run, args=(outlet,))
        process.start()
        try:
            yield outlet.name
        finally:
            process.terminate()
            process.join()


class Timings:
    def __init__(self, call: Callable[[], object]) -> None:
        self.call = call
        self.seconds: list[float] = []
        self.cpu_seconds = 0.0

    def take(self, count: int) -> None:
        self.cpu_seconds -= time.process_time()
        for _ in range(count):
            start = time.perf_counter()
            self.call()
            self.seconds.append(time.perf_counter() - start)
        self.cpu_seconds += time.process_time()

    @property
    def median_ms(self) -> float:
        return 1000 * statistics.median(self.seconds)

    def __str__(self) -> str:
        slow_ms = 1000 * statistics.quantiles(self.seconds, n=100)[-1]
        cpu_ms = 1000 * self.cpu_seconds / len(self.seconds)
        return f"{self.median_ms:9.3f} {slow_ms:9.3f} {cpu_ms:9.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=20_000)
    steps = parser.parse_args().steps
    message = Request(RequestKind.ACT, token=1).framed()
    with (
        tempfile.TemporaryDirectory() as folder,
        far_end(run_echo, Path(folder, "echo")) as echo_port,
        far_end(run_robot, Path(folder, "robot")) as robot_port,
        serial.Serial(echo_port, timeout=1, write_timeout=1) as bare,
        SerialDriver(robot_port) as driver,
    ):
        driver.reset()
        echo = Timings(lambda: (bare.write(message), bare.read(len(message))))
        step = Timings(lambda: driver.step(OPEN))
        for _ in range(TURNS):
            echo.take(steps // TURNS)
            step.take(steps // TURNS)
    print(f"Milliseconds, on {os.cpu_count()} cores: median, 99th percentile, host CPU")
    print(f"Bare pyserial echo {echo}")
    print(f"SerialDriver.step  {step}")
    print(
        f"A step takes {step.median_ms / echo.median_ms:.1f} times an echo, and adds "
        f"{step.median_ms - echo.median_ms:.3f} ms, the virtual board's own work included."
    )


if __name__ == "__main__":
    main()
