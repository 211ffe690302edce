"""The plugin as a user meets it: in a pytest of its own, found through its entry point."""

import os
import subprocess
import sys
from xml.etree import ElementTree

from firmware_protocol.messages import State
from tests.benches import Lab

USERS_TESTS = """
import pytest

def test_anywhere(robot):
    robot.reset()
    assert robot.description.name == "{name}"

@pytest.mark.hardware
def test_that_fails_with_the_motors_on(robot):
    robot.reset()
    robot.step(0)
    assert False
"""


def run_pytest(folder, name, *options):
    (folder / "test_mine.py").write_text(USERS_TESTS.format(name=name))
    command = [sys.executable, "-m", "pytest", "-rs", "--strict-markers", "--junitxml=report.xml"]
    done = subprocess.run(
        [*command, *options],
        cwd=folder,
        env=os.environ | {"PYTEST_ADDOPTS": ""},
        capture_output=True,
        text=True,
    )
    properties = ElementTree.parse(folder / "report.xml").iter("property")
    return done.stdout, [(each.get("name"), each.get("value")) for each in properties]


def test_with_no_port_the_robot_is_simulated_and_hardware_tests_skip(tmp_path):
    output, identity = run_pytest(tmp_path, "maze", "--robot-task=m-maze")
    assert "1 passed, 1 skipped" in output
    assert "give --robot-port" in output
    assert ("robot_port", "simulator") in identity


def test_a_robot_on_a_port_is_named_in_the_report_and_stopped_after_a_failure(tmp_path):
    lab = Lab(robot_id="0043")
    with lab.served(tmp_path / "robot") as port:
        output, identity = run_pytest(tmp_path, "gripper", f"--robot-port={port}")
    assert "1 failed, 1 passed" in output
    assert identity == [("robot_name", "gripper"), ("robot_id", "0043"), ("robot_port", port)]
    assert (lab.performed, lab.board.device.state) == (["open"], State.DISARMED)


def test_loading_the_plugin_imports_nothing_heavy():
    code = "import sys, controller.pytest_plugin; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pydantic", "serial", "cyclopts"} & set(modules)
