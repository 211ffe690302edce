"""The driver through pyserial on real ptys, and on loopback sockets."""

import errno
import os
from contextlib import closing

import pytest

from drivers.contract import StepLost
from drivers.link import port as port_module
from drivers.link.driver import SerialDriver
from drivers.link.port import LinkLost, open_port
from drivers.link.settings import LinkSettings
from drivers.simulator import SimulatorDriver
from firmware_protocol.errors import BadInput, RunFailed
from sim.board.cable import Moment
from sim.board.serve import open_outlet
from sim.gripper import LEFT, OPEN
from tests.benches import GRIPPER, Lab, wander
from tests.systems import needs_linux, needs_ptys

SOCKET = "socket://127.0.0.1:0"


@pytest.fixture(params=["pty", "socket"])
def link(request, tmp_path):
    return SOCKET if request.param == "socket" else tmp_path / "robot"


def test_byte_faults_leave_a_run_as_it_was(link):
    kinds = ("drop", "flip", "repeat", "split", "delay", "junk", "print", "modem")
    lab = Lab(seed=1, **dict.fromkeys(kinds, 0.02))
    with lab.served(link) as port, SerialDriver(port) as driver:
        assert wander(driver, 150) == wander(SimulatorDriver(GRIPPER, seed=1), 150)
    assert set(lab.faults.injected) == set(kinds)
    assert len(lab.performed) == 150


def test_an_unplugged_board_is_found_again(link):
    lab = Lab()
    lab.cable.moments = [Moment.DURING]
    with lab.served(link) as port, SerialDriver(port, attendant=lab.operator) as driver:
        device = os.path.realpath(port)
        driver.reset()
        lab.faults.force("unplug")
        with pytest.raises(StepLost):
            driver.step(LEFT)
        driver.reset()
        driver.step(OPEN)
        assert link == SOCKET or os.path.realpath(port) != device
    assert (lab.performed, lab.operator.faults["unplug"]) == (["left", "open"], 1)


def test_hosts_may_come_and_go(link):
    lab = Lab()
    with lab.served(link) as port:
        for _ in range(3):
            with SerialDriver(port) as driver:
                driver.reset()
                driver.step(OPEN)
    assert lab.performed == ["open"] * 3


@needs_linux
def test_a_second_host_is_refused_with_the_holders_name(tmp_path):
    with Lab().served(tmp_path / "robot") as port, SerialDriver(port) as driver:
        driver.reset()
        with pytest.raises(BadInput, match=rf"in use by .*\(process {os.getpid()}\)"):
            SerialDriver(port)
        driver.step(OPEN)


def test_a_second_host_on_a_socket_is_turned_away():
    with Lab().served(SOCKET) as port, SerialDriver(port) as driver:
        driver.reset()
        with pytest.raises(RunFailed, match="in use by"):
            SerialDriver(port)
        driver.step(OPEN)


def test_another_robot_on_the_same_path_is_not_moved(tmp_path):
    with Lab(robot_id="A").served(tmp_path / "robot") as port:
        driver = SerialDriver(port)
    other = Lab(robot_id="B")
    with other.served(port), driver, pytest.raises(RunFailed, match=r"another robot.*id B"):
        driver.reset()
    assert other.board.device.connections == 0


@needs_ptys
def test_a_write_that_nobody_takes_has_a_deadline(tmp_path, monkeypatch):
    monkeypatch.setattr(port_module, "WRITE_SECONDS", 0.05)
    with (
        closing(open_outlet(str(tmp_path / "deaf"))) as outlet,
        closing(open_port(outlet.name, 115_200)) as port,
        pytest.raises(LinkLost, match="no more bytes"),
    ):
        port.write(bytes(1_000_000))


@needs_linux
def test_low_latency_mode_is_tried(tmp_path, mocker):
    low_latency = mocker.patch("serial.Serial.set_low_latency_mode")
    with closing(open_outlet(str(tmp_path / "robot"))) as outlet:
        open_port(outlet.name, 115_200).close()
    low_latency.assert_called_once_with(True)


def test_a_missing_port_is_explained(tmp_path):
    with pytest.raises(BadInput, match=r"There is no port.*tolman ports"):
        SerialDriver(tmp_path / "nothing")


@pytest.mark.parametrize("name", ["bogus://x", "socket://", "socket://127.0.0.1:port"])
def test_a_senseless_name_is_refused(name):
    with pytest.raises(BadInput, match="Cannot open"):
        SerialDriver(name)


def test_a_file_is_no_port_and_is_left_alone(tmp_path):
    (notes := tmp_path / "notes").write_text("mine")
    with pytest.raises(BadInput, match="Cannot open"):
        SerialDriver(notes)
    assert notes.read_text() == "mine"


@needs_linux
def test_a_forbidden_port_names_the_group_to_join(tmp_path, mocker):
    (device := tmp_path / "ttyUSB0").touch()
    mocker.patch("serial.serial_for_url", side_effect=OSError(errno.EACCES, "denied"))
    with pytest.raises(BadInput, match=f"usermod -aG {device.group()}"):
        SerialDriver(device)


@needs_linux
def test_a_program_that_ignores_the_lock_is_named_when_nothing_answers(tmp_path):
    with closing(open_outlet(str(tmp_path / "mute"))) as outlet:
        monitor = os.open(outlet.name, os.O_RDONLY | os.O_NOCTTY)
        with pytest.raises(RunFailed, match=rf"also open in .*process {os.getpid()}"):
            SerialDriver(outlet.name, LinkSettings(connect_seconds=0.05))
        os.close(monitor)
