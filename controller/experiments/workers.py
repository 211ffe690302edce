"""Where trials run: in this process, on this computer's cores, or on a Dask cluster."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any

from firmware_protocol.errors import BadInput, RunFailed

MAX_WORKERS = 61  # The most that Windows allows.

_CONNECT_SECONDS = 10


def all_cores() -> int:
    allowed = os.cpu_count()
    if sys.platform == "linux":
        allowed = len(os.sched_getaffinity(0))
    return min(allowed or 1, MAX_WORKERS)


@contextmanager
def local_workers(count: int | None = None) -> Iterator[Executor | None]:
    """A process for each core, unless told how many. One worker is this process itself."""
    count = all_cores() if count is None else count
    if not 1 <= count <= MAX_WORKERS:
        raise BadInput(f"--workers takes 1 to {MAX_WORKERS}, not {count}.")
    if count == 1:
        yield None
        return
    context = multiprocessing.get_context("spawn")
    lifeline, our_end = context.Pipe(duplex=False)
    with ProcessPoolExecutor(count, context, _serve_while_held, (lifeline,)) as pool, our_end:
        yield pool


def _serve_while_held(lifeline: Any) -> None:
    """A worker ends in mid-trial when its parent lets go, be that by Ctrl-C, an error or a kill."""

    def watch() -> None:
        try:
            lifeline.poll(None)
        finally:
            os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stdout = sys.stderr  # A learner's printing must not mix with the results.
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def dask_workers(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client
    except ImportError:
        raise BadInput("--dask needs Dask. Install Tolman with its extra, tolman[dask].") from None
    try:
        client: Any = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise RunFailed(
            f"Cannot reach a Dask scheduler at {address}: {error}. Check that one is running."
        ) from None
    with client:
        yield client.get_executor(pure=False)
