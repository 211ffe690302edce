"""`tolman jog`."""

from controller.cli import keyboard
from controller.cli.options import Overrides, Port, Yes
from controller.cli.terminal import TerminalAttendant, confirm, say
from controller.config import load_config
from controller.robots import open_robot
from drivers.contract import Driver, StepLost
from firmware_protocol.description import Description, Readings
from firmware_protocol.errors import BadInput

RESET_KEY, QUIT_KEY = "r", "q"
ACTION_KEYS = "123456789abcdefghijklmnopstuvwxyz"

# The arrow key for an action of each name.
ARROWS = {"north": "up", "south": "down", "west": "left", "east": "right"}
ARROWS |= {arrow: arrow for arrow in ARROWS.values()}


def jog(
    task: str | None = None,
    /,
    *,
    port: Port = None,
    max_steps: int = 1000,
    overrides: Overrides = (),
    yes: Yes = False,
) -> None:
    """Drive a robot by keyboard, one action a key, and see its readings after each.

    Parameters
    ----------
    task
        The task to simulate. Optional with a port.
    max_steps
        The most actions to perform.
    """
    if max_steps < 1:
        raise BadInput("--max-steps must be at least 1.")
    config = load_config(task, overrides)
    with open_robot(config, port, TerminalAttendant()) as driver:
        robot = driver.description
        if port is not None:
            plan = f"will home, then take at most {max_steps:,} steps as you press keys"
            confirm(f"{robot.label} on {port} {plan}.", yes)
        with keyboard.single_keys():
            _follow_keys(driver, max_steps)


def _follow_keys(driver: Driver, max_steps: int) -> None:
    robot = driver.description
    bindings = _bindings(robot)
    say(_legend(robot, bindings))
    _show(robot, "reset", driver.reset())
    steps, ready = 0, True
    while steps < max_steps:
        if driver.physical:
            # A key that is held down must not queue up moves.
            keyboard.forget_typed_keys()
        key = keyboard.read_key()
        if key in (None, QUIT_KEY):
            return
        if key == RESET_KEY:
            _show(robot, "reset", driver.reset())
            ready = True
        elif key in bindings:
            if ready:
                steps += 1
                ready = _perform(driver, bindings[key])
            if not ready:
                say(f"Press {RESET_KEY} to reset.")
    say(f"That was the last of {max_steps:,} steps.")


def _perform(driver: Driver, action: int) -> bool:
    """Whether the robot can go on afterwards without a reset."""
    robot = driver.description
    try:
        outcome = driver.step(action)
    except StepLost as loss:
        say(str(loss))
        return False
    over = outcome.terminated or outcome.truncated
    remark = f"  reward {outcome.reward:g}" + "  The episode is over." * over
    _show(robot, robot.actions[action], outcome.readings, remark)
    return not over


def _bindings(robot: Description) -> dict[str, int]:
    bindings = dict(zip(ACTION_KEYS, range(len(robot.actions)), strict=False))
    return bindings | {ARROWS[name]: i for i, name in enumerate(robot.actions) if name in ARROWS}


def _legend(robot: Description, bindings: dict[str, int]) -> str:
    pairs = zip(ACTION_KEYS, robot.actions, strict=False)
    keys = [f"[{key}] {name}" for key, name in pairs]
    keys += [f"[{RESET_KEY}] reset", f"[{QUIT_KEY}] quit", "[Ctrl-C] stop at once"]
    arrows = "\nThe arrow keys work too." if ARROWS.keys() & bindings.keys() else ""
    return "  ".join(keys) + arrows


def _show(robot: Description, move: str, readings: Readings, remark: str = "") -> None:
    width = max(len(name) for name in (*robot.actions, "reset"))
    values = (
        f"{sensor.name} {value:{'.0f' if sensor.discrete else '.3f'}} {sensor.unit}".rstrip()
        for sensor, value in zip(robot.sensors, readings, strict=True)
    )
    say(f"{move:<{width}}  {'  '.join(values)}{remark}")
