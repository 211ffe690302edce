import importlib
import pkgutil
import subprocess
import sys

import gymnasium
import pytest

import tolman
from controller.config import PRESETS
from tolman.packages import PACKAGES

PROMISED = """
    train resume play compare calibrate Learner Transition Settings Table Driver Outcome StepLost
    MoveFailed Description Sensor TolmanError Audience Journal Run RobotEnv SerialDriver
    load_policy
"""


def python(*arguments, cwd):
    return subprocess.run([sys.executable, *arguments], cwd=cwd, capture_output=True, text=True)


def test_tolman_gathers_every_packages_public_names():
    gathered = []
    for package in map(importlib.import_module, PACKAGES):
        for name in package.__all__:
            assert getattr(tolman, name) is getattr(package, name)
            gathered.append(name)
    assert sorted(gathered) == tolman.__all__ == dir(tolman)
    assert set(PROMISED.split()) <= set(gathered)
    assert not hasattr(tolman, "tarin")


def test_a_name_costs_only_its_own_imports(tmp_path):
    code = "import sys; from tolman import Driver, Sensor, TolmanError; print(*sys.modules)"
    modules = set(python("-c", code, cwd=tmp_path).stdout.split())
    assert "drivers.contract" in modules
    assert not modules & {"numpy", "pydantic", "serial", "gymnasium"}


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("controller", "Learner"),
        ("drivers.contract", "Driver"),
        ("drivers.contract", "StepLost"),
        ("drivers.env", "RobotEnv"),
        ("drivers.link.driver", "SerialDriver"),
        ("firmware_protocol.errors", "TolmanError"),
        ("sim.world", "Settings"),
    ],
)
def test_the_paths_in_the_released_docs_hold(path, name):
    assert pkgutil.resolve_name(f"{path}:{name}") is getattr(tolman, name)


@pytest.mark.parametrize("preset", PRESETS)
def test_each_preset_is_an_environment(preset):
    env = gymnasium.make(f"tolman.envs:tolman/{preset.title().replace('-', '')}-v0")
    assert env.reset(seed=1)[0] in env.observation_space


def test_the_command_works_beside_a_users_controller_and_a_script_names_the_clash(tmp_path):
    (tmp_path / "controller.py").write_text("raise SystemExit('This moves a motor.')")
    assert "emulate" in python("-m", "tolman", "--help", cwd=tmp_path).stdout
    error = python("-c", "from tolman import train", cwd=tmp_path).stderr
    assert f"controller is hidden by {tmp_path / 'controller.py'}" in error
