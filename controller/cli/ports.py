"""`tolman ports`."""

import sys
from collections import Counter

from serial.tools import list_ports
from serial.tools.list_ports_common import ListPortInfo

from controller.cli.terminal import say
from drivers.link import diagnosis


def ports() -> None:
    """List serial ports and whatever stands in their way. None is opened, so nothing reboots."""
    found = sorted(list_ports.comports())
    identities = Counter(_usb_identity(port) for port in found)
    for port in found:
        identity = _usb_identity(port)
        facts = (port.device, port.product or port.manufacturer, identity or "not USB")
        say("  ".join(fact for fact in facts if fact))
        for remark in _remarks(port.device, has_twin=bool(identity) and identities[identity] > 1):
            say(f"    {remark}")
    if not found:
        say("No serial ports. Check that the board is on, and that its cable carries data.")
        link = "socket://127.0.0.1:5555" if sys.platform == "win32" else "robot"
        say(f"To try a port without a board: tolman emulate gripper --link {link}")
    for advice in diagnosis.port_grabbers():
        say(advice)


def _usb_identity(port: ListPortInfo) -> str | None:
    if port.vid is None or port.pid is None:
        return None
    serial_number = f"serial {port.serial_number}" if port.serial_number else "no serial number"
    return f"USB {port.vid:04x}:{port.pid:04x}, {serial_number}"


def _remarks(device: str, has_twin: bool) -> list[str]:
    remarks = []
    if diagnosis.is_forbidden(device):
        remarks.append(f"You may not open it. {diagnosis.permission_advice(device)}")
    if holders := diagnosis.holders(device):
        remarks.append(f"In use by {', '.join(holders)}.")
    if has_twin:
        remarks.append("USB cannot tell it from another. Give each robot an id in its firmware.")
    return remarks
