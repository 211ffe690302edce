"""What rehearsing in a calibrated simulator saves on a robot that is unlike the preset.

The robot is a simulated gripper with other dimensions, of which the calibration sees only steps.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from controller import calibrate, train
from controller.config import load_config
from drivers.simulator import SimulatorDriver
from sim.gripper import GripperSettings

ROBOT = GripperSettings(stride=0.24, jitter=0.07, hand_width=0.2, block_width=0.34)
WRONG = {"world.stride": 0.45, "world.jitter": 0.02, "world.block_width": 0.6}
CALIBRATION_STEPS = 500
REHEARSAL_EPISODES = {"dsg": 1000, "forest": 100}
FIRST_SEED = 1000


def on_robot(learner: str, seed: int, out: Path, source: Path | None) -> tuple[float, float]:
    """Wasted steps, and the late length as a multiple of the optimum."""
    driver = SimulatorDriver(ROBOT, seed)
    run = train(driver=driver, learner=learner, seed=seed, from_run=source, out=out)
    return run.steps - 100 * ROBOT.optimum(), run.late_length / ROBOT.optimum()


def trial(learner: str, seed: int, folder: Path) -> tuple[list[float], list[tuple[float, float]]]:
    # Calibration and rehearsal use another seed, so that they share no noise with the scored run.
    other_seed = seed + FIRST_SEED
    driver, task = SimulatorDriver(ROBOT, other_seed), folder / "fit.yaml"
    train(driver=driver, learner="random", seed=seed, max_steps=CALIBRATION_STEPS, out=folder / "c")
    calibrate(folder / "c", task)
    fitted = load_config(task).world
    errors = [
        abs(getattr(fitted, name) / getattr(ROBOT, name) - 1)
        for name in ("stride", "contact", "jitter")
    ]
    common = {"learner": learner, "episodes": REHEARSAL_EPISODES[learner], "seed": other_seed}
    right = train(task, out=folder / "right", **common).folder
    wrong = train("gripper", settings=WRONG, out=folder / "wrong", **common).folder
    sources = enumerate((None, right, wrong))
    return errors, [on_robot(learner, seed, folder / str(n), source) for n, source in sources]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("learners", nargs="*", default=list(REHEARSAL_EPISODES))
    arguments = parser.parse_args()
    print("| Learner | From scratch | Calibrated rehearsal | Wrong rehearsal |\n|---|---|---|---|")
    errors = []
    for learner in arguments.learners:
        results = []
        for seed in range(FIRST_SEED, FIRST_SEED + arguments.seeds):
            with tempfile.TemporaryDirectory() as folder:
                error, result = trial(learner, seed, Path(folder))
            errors.append(error)
            results.append(result)
        cells = [
            f"{statistics.median(wasted for wasted, _ in runs):,.0f} "
            f"({statistics.fmean(late for _, late in runs):.2f})"
            for runs in zip(*results, strict=True)
        ]
        print(f"| `{learner}` | {' | '.join(cells)} |", flush=True)
    stride, contact, jitter = map(max, zip(*errors, strict=True))
    print(f"Worst fit: stride {stride:.1%}, contact distance {contact:.1%}, jitter {jitter:.1%}")


if __name__ == "__main__":
    main()
