"""Finding a lost robot among other devices, without opening any that is not ours to open."""

import pytest

from drivers.contract import StepLost
from drivers.link.computer import UsbIdentity
from drivers.link.driver import SerialDriver
from firmware_protocol.errors import RunFailed
from sim.gripper import OPEN
from tests.benches import Lab
from tests.usb_bench import Hub

PRINTER = UsbIdentity(0x2C99, 0x0002, "CZPX1")


def lose(hub, *names):
    """A driver on usb0, whose step fails because these ports vanish."""
    driver = SerialDriver("usb0", computer=hub)
    driver.reset()
    for name in names:
        del hub.devices[name]
    with pytest.raises(StepLost):
        driver.step(OPEN)
    hub.opened.clear()
    return driver


def test_only_a_new_port_with_our_usb_identity_is_opened():
    ours, twin, printer = Lab(), Lab(), Lab()
    hub = Hub(usb0=ours, usb1=twin)
    hub.identities[printer] = PRINTER
    driver = lose(hub, "usb0")
    hub.devices |= {"usb0": printer, "usb2": ours}
    driver.reset()
    driver.step(OPEN)
    assert (hub.opened, ours.performed) == (["usb2"], ["open"])


def test_clones_that_swap_ports_are_told_apart_by_their_firmware():
    ours, twin = Lab(robot_id="A"), Lab(robot_id="B")
    hub = Hub(usb0=ours, usb1=twin)
    driver = lose(hub, "usb0", "usb1")
    hub.devices |= {"usb0": twin, "usb1": ours}
    driver.reset()
    driver.step(OPEN)
    assert (ours.performed, twin.board.device.connections) == (["open"], 0)


@pytest.mark.parametrize(("robot_id", "returning"), [("", 1), ("", 2), ("same", 2)])
def test_clones_that_cannot_be_told_apart_are_refused(robot_id, returning):
    ours, twin = Lab(robot_id=robot_id), Lab(robot_id=robot_id)
    hub = Hub(usb0=ours, usb1=twin)
    driver = lose(hub, "usb0", "usb1")
    hub.devices |= list({"usb0": twin, "usb1": ours}.items())[:returning]
    with pytest.raises(RunFailed, match="its own id"):
        driver.reset()
    assert twin.board.device.connections == 0


@pytest.mark.parametrize("stranger", [{"robot_id": "B"}, {"drop": 1}])
def test_a_lookalike_that_is_not_ours_is_opened_once_only(stranger):
    hub = Hub(usb0=Lab(robot_id="A"))
    driver = lose(hub, "usb0")
    hub.devices["usb1"] = Lab(**stranger)
    with pytest.raises(RunFailed, match="did not come back"):
        driver.reset()
    assert hub.opened == ["usb1"]
