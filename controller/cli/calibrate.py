"""`tolman calibrate`."""

from pathlib import Path

from controller import calibration
from controller.cli.terminal import say
from firmware_protocol.shell import command_line


def calibrate(run: Path, /, *, out: Path) -> None:
    """Fit the simulator to a robot's run, and say how far to trust it.

    Parameters
    ----------
    run
        A run on the robot. 500 steps of the learner 'random' are usually enough.
    out
        The task file to write, such as my-robot.yaml. An earlier one keeps what you added to it.
    """
    result = calibration.calibrate(run, out)
    for key, value in result.fit.settings.items():
        say(value if "\n" in str(value) else f"{key}: {str(value).lower()}")
    say("\n".join(["", *result.verdict(), ""]))
    say(f"Wrote {out}. To rehearse in it: {command_line('tolman', 'train', out)}")
