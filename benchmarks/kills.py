"""Kill runs at random moments, resume them, and compare with the run that was left alone."""

import argparse
import io
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from controller import Journal, train
from controller.journal.export import export_steps

# The learner, its task, and the steps that outlast the kills.
RUNS = {
    "dsg": ("gripper", 20_000),
    "q": ("h-maze", 30_000),
    "random": ("chain", 40_000),
    "shortest-path": ("m-maze", 30_000),
    "model": ("gym:FrozenLake-v1", 1_500),
    "mapper": ("m-maze", 3_000),
    "forest": ("gripper", 600),
    "smooth": ("ball-beam", 400),
    "auto": ("gripper", 600),
}


def exported(folder: Path) -> str:
    with Journal(folder) as journal:
        export_steps(journal, text := io.StringIO())
    return text.getvalue()


def kill_and_resume(learner: str, folder: Path, seed: int, moments: random.Random) -> int:
    """Finish one run, killing each process while it learns. Return the number of kills."""
    task, steps = RUNS[learner]
    arguments = ["train", task, "--learner", learner, "--seed", seed, "--max-steps", steps]
    arguments += ["--out", folder]
    kills = 0
    while True:
        command = [sys.executable, "-m", "controller", *map(str, arguments)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            next((line for line in process.stdout if line.startswith("Run: ")), None)
            time.sleep(moments.uniform(0, 0.4))
            process.kill()
        if process.returncode >= 0:
            assert process.returncode == 0, f"{command} failed"
            return kills
        kills += 1
        arguments = ["resume", folder]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100, help="for each learner, at least")
    parser.add_argument("learners", nargs="*", default=list(RUNS))
    arguments = parser.parse_args()
    moments, all_equal = random.Random(0), True
    for learner in arguments.learners:
        task, steps = RUNS[learner]
        kills = runs = equal = 0
        while kills < arguments.kills:
            with tempfile.TemporaryDirectory() as scratch:
                whole, killed = Path(scratch, "whole"), Path(scratch, "killed")
                train(task, learner=learner, seed=runs, max_steps=steps, out=whole)
                kills += kill_and_resume(learner, killed, runs, moments)
                equal += exported(whole) == exported(killed)
            runs += 1
        print(f"{learner}: {kills} kills; {equal} of {runs} runs export the same", flush=True)
        all_equal &= equal == runs
    sys.exit(0 if all_equal else 1)


if __name__ == "__main__":
    main()
