"""`tolman check`."""

from collections import Counter
from contextlib import closing

from controller.cli.options import Overrides, Yes
from controller.cli.terminal import TerminalAttendant, confirm, say
from controller.config import load_config
from drivers.conformance import most_actions, run_checks
from drivers.link.rig import Rig
from firmware_protocol.errors import RunFailed

# USB adapters that hold replies back do so for 16 ms.
SLOW_ROUND_TRIP_MS = 15

_FORGETS_STOPS = (
    "This board forgets an emergency stop when it reboots, so only this computer remembers one. "
    "The current Tolman library stores it on the board."
)


def check(*, port: str, overrides: Overrides = (), yes: Yes = False) -> None:
    """Test a robot's firmware against the protocol, and measure the round trip. The robot moves.

    Parameters
    ----------
    port
        The robot's serial port, such as /dev/ttyACM0, COM3 or socket://HOST:PORT.
    """
    settings = load_config(None, overrides).link
    grades: Counter[str] = Counter()
    with closing(Rig(port, settings, TerminalAttendant())) as rig:
        plan = f"will take at most {most_actions(rig.robot)} steps, and home between them"
        confirm(f"{rig.robot.label} on {port} {plan}.", yes)
        _report_round_trip(1000 * rig.round_trip())
        if not rig.nameplate.stores_latch:
            say(_FORGETS_STOPS)
        for rule, grade, detail in run_checks(rig):
            grades[grade] += 1
            say(f"{grade:<4}  {rule}: {detail}" if detail else f"{grade:<4}  {rule}")
    if grades["FAIL"]:
        raise RunFailed(
            f"{grades['FAIL']} of {grades.total()} checks failed. "
            "Do not train on this firmware until it follows docs/protocol.md."
        )
    say(f"{grades['ok']} checks passed, and {grades['skip']} did not apply.")


def _report_round_trip(milliseconds: float) -> None:
    say(f"Round trip: {milliseconds:.2f} ms (median).")
    if milliseconds > SLOW_ROUND_TRIP_MS:
        say("That is slow. If the adapter is an FTDI, set its latency timer to 1 ms.")
