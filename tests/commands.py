"""The `tolman` command as tests use it: in this process, or as a process of its own."""

import csv
import io
import subprocess
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

from controller.cli import run
from controller.journal import Journal


class Finished(NamedTuple):
    status: int
    out: str
    err: str


def tolman(*arguments):
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = run([str(argument) for argument in arguments])
    return Finished(status, out.getvalue(), err.getvalue())


def export(folder):
    finished = tolman("export", folder)
    assert finished.status == 0, finished.err
    return list(csv.DictReader(io.StringIO(finished.out)))


def start(*arguments, **options):
    command = [sys.executable, "-m", "controller", *map(str, arguments)]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, text=True, **pipes | options)


def wait_for_steps(process, folder, count):
    while True:
        assert process.poll() is None, process.communicate()
        if (folder / "journal.sqlite").exists():
            with Journal(folder) as journal:
                if sum(1 for _ in journal.seconds()) >= count:
                    return
        time.sleep(0.02)
