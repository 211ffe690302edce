"""A `robot` fixture for pytest: the simulator by default, and a real robot with --robot-port.

pytest loads this in every project. In one that does not use Tolman it imports nothing more of
Tolman, and skips nothing.
"""

import ast
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from tolman.packages import PACKAGES, hidden_by, require_unhidden

if TYPE_CHECKING:
    from drivers.contract import Driver

DEFAULT_TASK = "gripper"

_NEEDS_ROBOT = "needs a robot: give --robot-port PORT"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("tolman")
    group.addoption("--robot-port", metavar="PORT", help="Move the real robot on this port.")
    group.addoption(
        "--robot-task",
        metavar="TASK",
        help="The task to simulate, or that the real robot must match.",
    )
    parser.addini("robot_task", f"The default for --robot-task, in place of {DEFAULT_TASK}.")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "hardware: needs a real robot, named with --robot-port")


# First, so that tests which -m or -k leave out still show that the project uses Tolman.
@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    marked = [item for item in items if _lacks_its_robot(item)]
    if marked and _uses_tolman(config, items):
        for item in marked:
            item.add_marker(pytest.mark.skip(reason=_NEEDS_ROBOT))


def _lacks_its_robot(item: pytest.Item) -> bool:
    return bool(item.get_closest_marker("hardware")) and not item.config.getoption("robot_port")


def _uses_tolman(config: pytest.Config, items: list[pytest.Item]) -> bool:
    if config.getoption("robot_task") or config.getini("robot_task"):
        return True
    if any("_tolman" in getattr(item, "fixturenames", ()) for item in items):
        return True
    ours = {"tolman", *(package for package in PACKAGES if not hidden_by(package))}
    if (ours - {"tolman"}) & sys.modules.keys():
        return True
    # This plugin has imported `tolman` itself, and an import inside a test has yet to run.
    sources = {item.path for item in items} | _loaded_from(config.rootpath)
    return any(ours & _imported_by(source) for source in sources if source.suffix == ".py")


def _loaded_from(root: Path) -> set[Path]:
    """The project's own modules so far, such as conftest.py, but none installed inside it."""
    files = (
        getattr(module, "__dict__", {}).get("__file__")
        for name, module in list(sys.modules.items())
        if name.partition(".")[0] not in ("tolman", *sys.stdlib_module_names)
    )
    paths = (Path(file) for file in files if isinstance(file, str))
    return {p for p in paths if p.is_relative_to(root) and "site-packages" not in p.parts}


def _imported_by(source: Path) -> set[str]:
    try:
        tree = ast.parse(source.read_bytes())
    except (OSError, SyntaxError):
        return set()
    modules = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            modules.append(node.module)
    return {module.partition(".")[0] for module in modules}


@pytest.fixture
def _tolman(request: pytest.FixtureRequest) -> None:
    """Tells Tolman's fixtures from a project's own of the same names."""
    if _lacks_its_robot(request.node):  # A fixture asked for in mid-test was not seen earlier.
        pytest.skip(_NEEDS_ROBOT)


@pytest.fixture
def robot_port(pytestconfig: pytest.Config, _tolman: None) -> str | None:
    """The port that `robot` opens, or None for the simulator."""
    port: str | None = pytestconfig.getoption("robot_port")
    return port


@pytest.fixture
def robot_task(pytestconfig: pytest.Config, robot_port: str | None, _tolman: None) -> str | None:
    """The task that `robot` simulates, or must match."""
    if given := pytestconfig.getoption("robot_task"):
        return str(given)
    if default := pytestconfig.getini("robot_task"):
        file = _project_folder(pytestconfig) / default
        return str(file if file.is_file() else default)
    return None if robot_port else DEFAULT_TASK


def _project_folder(config: pytest.Config) -> Path:
    return config.inipath.parent if config.inipath else config.rootpath


@pytest.fixture(scope="session")
def _report_robot(
    record_testsuite_property: Callable[[str, object], None],
) -> Callable[["Driver", str | None], None]:
    """Put each robot's identity into the JUnit report, once."""
    reported: set[tuple[str, str, str]] = set()

    def report(driver: "Driver", port: str | None) -> None:
        identity = driver.description.name, driver.description.id, port or "simulator"
        if identity not in reported:
            reported.add(identity)
            for key, value in zip(("name", "id", "port"), identity, strict=True):
                record_testsuite_property(f"robot_{key}", value)

    return report


@pytest.fixture
def robot(
    pytestconfig: pytest.Config,
    robot_task: str | None,
    robot_port: str | None,
    _report_robot: Callable[["Driver", str | None], None],
    _tolman: None,
) -> Iterator["Driver"]:
    """A Tolman driver that has not moved yet. Its motors are stopped however the test ends."""
    try:
        require_unhidden()
    except ImportError as clash:
        raise pytest.fail.Exception(str(clash), pytrace=False) from None
    from controller.cli.terminal import TerminalAttendant
    from controller.config import load_config
    from controller.objective import with_objective
    from controller.robots import open_robot
    from firmware_protocol.errors import TolmanError

    # The project's own simulator is found from whichever of its folders pytest is started in.
    if (project := str(_project_folder(pytestconfig))) not in sys.path:
        sys.path.append(project)
    with ExitStack() as stack:
        try:
            config = load_config(robot_task)
            driver = stack.enter_context(open_robot(config, robot_port, TerminalAttendant()))
            driver = with_objective(driver, config)
            _report_robot(driver, robot_port)
        except TolmanError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        yield driver
