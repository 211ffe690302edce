import sys

import pytest

from controller.importing import import_users_module
from firmware_protocol.errors import BadInput


@pytest.fixture
def write(here):
    """Writes a module in the working folder, which is forgotten after the test."""
    before = set(sys.modules)

    def write(path, folder=here):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text("MINE = True")

    yield write
    for name in set(sys.modules) - before:
        if name.startswith("lab_code"):
            del sys.modules[name]


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("lab_code.py", "lab_code"),
        ("lab_code/__init__.py", "lab_code"),
        ("lab_code/arm.py", "lab_code.arm"),
    ],
)
def test_a_module_in_the_working_folder_is_found(write, path, name):
    write(path)
    assert import_users_module(name).MINE
    assert import_users_module(name).MINE


@pytest.mark.parametrize(
    ("path", "name", "yours"),
    [
        ("sim.py", "sim", "sim.py"),
        ("controller.py", "controller", "controller.py"),
        ("drivers/arm.py", "drivers.arm", "folder drivers"),
        ("drivers/gym.py", "drivers.gym", "folder drivers"),
        ("colorsys.py", "colorsys", "colorsys.py"),
        ("time.py", "time", "time.py"),
        ("random/walk.py", "random.walk", "folder random"),
    ],
)
def test_a_hidden_module_is_named(write, path, name, yours):
    write(path)
    with pytest.raises(BadInput, match=f"Your {yours} is hidden .* Rename yours"):
        import_users_module(name)


def test_an_installed_module_is_found_beside_an_unrelated_namesake(write):
    write("controller.py")
    assert import_users_module("controller.learners.q").Q


def test_an_installed_copy_of_the_same_code_is_no_clash(write, here):
    write("lab_code.py")
    write("lab_code.py", here / "installed")
    sys.path.insert(0, str(here / "installed"))
    assert import_users_module("lab_code").MINE
