"""What `compare` and `papers` share: workers, and a progress bar."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from cyclopts import Parameter
from rich.console import Console
from rich.progress import Progress as Bar

from controller.experiments.comparison import Progress

Workers = Annotated[int | None, Parameter(help="Processes to use. By default, one for each core.")]


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """On standard error, and only if that is a terminal."""
    console = Console(stderr=True)
    with Bar(console=console, transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task("Trials", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
