"""A world is one folder, and only the table names it."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

from sim import catalogue
from sim.catalogue import WORLDS

ROOT = Path(__file__).parents[2]
PACKAGES = ["tolman", "controller", "drivers", "sim", "firmware_protocol"]
FOLDERS = [ROOT.joinpath(*parts.package.split(".")) for parts in WORLDS.values()]

EXEMPT = {
    ROOT / "sim/catalogue.py",
    ROOT / "controller/calibration.py",  # These three make a learned world where no other suits.
    ROOT / "controller/hidden_states.py",
    ROOT / "controller/learned_world.py",
    ROOT / "controller/cli/flash.py",  # It lists sketches, some of which are named after worlds.
    ROOT / "controller/experiments/papers/kimura.py",  # It lists the tasks of that paper.
}

_KIND = "|".join(WORLDS)
_PACKAGE = re.compile("|".join(rf"{re.escape(parts.package)}\b" for parts in WORLDS.values()))
_LIST = re.compile(rf"\b({_KIND})(, | or | and )(an? |the )?(\w-)?({_KIND})\b")


def special_cases(source):
    """The lines that import a world, test for one by name, or list several."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = [f"{getattr(node, 'module', '')}.{alias.name}" for alias in node.names]
            found = any(_PACKAGE.search(name) for name in names)
        elif isinstance(node, ast.Compare | ast.MatchValue):
            found = any(getattr(part, "value", None) in tuple(WORLDS) for part in ast.walk(node))
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            found = _LIST.search(node.value) or _PACKAGE.search(node.value)
        else:
            found = False
        if found:
            yield node.lineno


@pytest.mark.parametrize(
    "source",
    [
        "from sim.maze.files import draw_maze",
        "from sim import gripper",
        "import sim.chain",
        "kind in ('maze', 'other')",
        "'Only a gripper or a maze will do.'",
    ],
)
def test_each_way_of_naming_a_world_is_found(source):
    assert list(special_cases(source)) == [1]


def test_nothing_outside_its_folder_names_a_world():
    paths = {path for package in PACKAGES for path in (ROOT / package).rglob("*.py")} - EXEMPT
    found = [
        f"{path.relative_to(ROOT)}:{line}"
        for path in sorted(paths)
        if path.parent not in FOLDERS
        for line in special_cases(path.read_text(encoding="utf-8"))
    ]
    assert found == []


@pytest.mark.parametrize("kind", WORLDS)
def test_the_table_lists_exactly_the_parts_in_each_folder(kind):
    folder = ROOT.joinpath(*WORLDS[kind].package.split("."))
    settings = catalogue.settings_class(kind).model_construct()
    assert settings.kind == kind
    assert bool(catalogue.pictures_of(settings)) == (folder / "pictures.py").exists()
    assert bool(catalogue.fitter_class(kind)) == (folder / "fitter.py").exists()
    assert bool(catalogue.plant_class(kind)) == (folder / "pins.py").exists()


def test_a_run_imports_only_the_physics_of_its_own_world(tmp_path):
    arguments = ["train", "gripper", "--learner", "random", "--max-steps", "1"]
    script = f"import sys, controller.cli; controller.cli.run({arguments}); print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    imported = set(filter(_PACKAGE.match, printed.splitlines()[-1].split()))
    assert imported == {"sim.gripper", "sim.gripper.world"}
