"""What differs on Windows, as far as any system can show it. `.ci/wine` runs the real thing."""

import io
import os
import sys
from dataclasses import replace

import pytest
from serial import SerialException
from serial.tools.list_ports_common import ListPortInfo

from controller import train
from controller.cli import run
from drivers.link.driver import SerialDriver
from firmware_protocol.errors import BadInput
from firmware_protocol.shell import command_line
from tests.benches import Lab, TimedWorld
from tests.commands import tolman

MODULES_THAT_ASK = (
    "controller.cli.ports",
    "drivers.link.computer",
    "drivers.link.diagnosis",
    "firmware_protocol.building.toolchain",
    "firmware_protocol.shell",
    "sim.board.serve",
)


@pytest.fixture
def windows(mocker):
    for module in MODULES_THAT_ASK:
        mocker.patch(f"{module}.sys", platform="win32")


@pytest.fixture
def looked_at(windows, mocker):
    """The COM ports that the file system was asked about, which opens them."""
    spies = [mocker.spy(os, name) for name in ("stat", "lstat", "access", "readlink")]
    return lambda: [call for spy in spies for call in spy.call_args_list if "COM" in str(call)]


def test_ports_opens_none(looked_at, mocker):
    port = ListPortInfo("COM7", skip_link_detection=True)
    mocker.patch("serial.tools.list_ports.comports", return_value=[port])
    assert tolman("ports").out.startswith("COM7  not USB\n")
    assert looked_at() == []


@pytest.mark.parametrize(
    ("cause", "advice"),
    [
        ("FileNotFoundError(2, 'Das System kann', None, 2)", "There is no port COM7"),
        ("PermissionError(13, 'Zugriff verweigert', None, 5)", "COM7 is in use by another"),
    ],
)
def test_a_port_that_will_not_open_is_explained(cause, advice, looked_at, mocker):
    error = SerialException(f"could not open port 'COM7': {cause}")
    mocker.patch("serial.serial_for_url", side_effect=error)
    with pytest.raises(BadInput, match=advice):
        SerialDriver("COM7")
    assert looked_at() == []


@pytest.mark.usefixtures("windows", "here")
def test_hints_name_nothing_that_windows_lacks(mocker):
    mocker.patch("serial.tools.list_ports.comports", return_value=[])
    mocker.patch("shutil.which", return_value=None)
    assert "--link socket://" in tolman("ports").out
    assert "socket://127.0.0.1:5555 works" in tolman("emulate", "gripper", "--link", "robot").err
    refusal = tolman("flash", "minimal", "--port", "COM7").err
    assert ("Arduino IDE" in refusal, "apt" in refusal) == (True, False)


@pytest.mark.usefixtures("windows")
def test_commands_are_quoted_for_its_shells():
    line = command_line("tolman", "runs\\θ-1", "my run\\", "R&D(2)", "")
    assert line == r'tolman runs\θ-1 "my run\\" "R&D(2)" ""'


@pytest.mark.usefixtures("here")
def test_a_piped_export_is_utf_8_with_plain_newlines(monkeypatch):
    world = TimedWorld(low=0, high=2)
    world.sensor = replace(world.sensor, name="θ")
    train(driver=Lab(world).driver(), learner="random", max_steps=1, out="run")
    pipe = io.TextIOWrapper(io.BytesIO(), encoding="cp1252", newline="\r\n")
    monkeypatch.setattr(sys, "stdout", pipe)
    assert run(["export", "run"]) == 0
    assert ",θ\n1,1,".encode() in pipe.buffer.getvalue()
