"""A Gymnasium task behind a port takes exactly the steps that it takes in this process."""

import pytest

from controller import train
from controller.config import load_config
from controller.emulation import EmulatedTask
from controller.robots import open_simulator
from drivers.link.driver import SerialDriver
from firmware_protocol.errors import RunFailed
from tests.benches import Lab, Operator
from tests.commands import export, start
from tests.environments import ROVER, Rail, task

RUN = {"learner": "random", "seed": 3, "max_steps": 60}
ANY_PORT = "socket://127.0.0.1:0"


def emulated(name, settings=()):
    driver = open_simulator(load_config(name, [*settings, "seed=3"]))
    return Lab(EmulatedTask(driver, driver.description))


def steps(run):
    return [{key: row[key] for key in row if key != "seconds"} for row in export(run.folder)]


@pytest.mark.parametrize("task_named", [True, False])
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("gym:CartPole-v1", []),
        ("gym:Blackjack-v1", ["robot.sensors=hand,dealer,ace", "robot.actions=stick,hit"]),
        ("gym:Pendulum-v1", ["robot.actions=a,b,c,d", "world.options.max_episode_steps=9"]),
        (task(ROVER), []),
        (task("Overshoot"), []),
        (task("Glitch"), []),
    ],
)
def test_the_steps_are_those_of_the_run_in_this_process(here, name, settings, task_named):
    inside = train(name, settings=settings, **RUN)
    on_host = {"task": name, "settings": settings} if task_named else {}
    outside = train(driver=emulated(name, settings).driver(), **on_host, **RUN)
    assert steps(outside) == steps(inside)
    assert outside.robot.sensors == inside.robot.sensors
    assert outside.robot.action_values == inside.robot.action_values


def test_values_too_long_for_the_link_come_from_the_task(here):
    settings = [f"robot.actions={'a' * 30},b,c"]
    driver = emulated("gym:Pendulum-v1", settings).driver()
    run = train("gym:Pendulum-v1", driver=driver, settings=settings, **RUN)
    assert run.robot.action_values == ((-2,), (0,), (2,))


def test_a_count_that_the_link_would_round_is_refused():
    with pytest.raises(RunFailed, match="read 16,777,217"):
        emulated(task("Huge")).board.world.reset()


def test_nothing_moves_until_a_host_asks():
    Rail.calls.clear()
    emulated(task("Rail")).driver()
    assert Rail.calls == ["open"]


def test_a_move_slower_than_a_host_waits_is_pointed_out(mocker):
    driver = open_simulator(load_config(task("Rail")))
    driver.attendant = Operator()
    world = EmulatedTask(driver, driver.description)
    mocker.patch("controller.emulation.time").monotonic.side_effect = [0, 3, 3, 4]
    world.reset()
    world.step(0)
    (detail,) = driver.attendant.details
    assert detail.startswith("a reset took 3.0 s")
    assert detail.endswith("link.silence_seconds=6")


def port_of(emulator):
    ready = emulator.stdout.readline()
    assert "is ready" in ready, emulator.communicate()
    return ready.partition(" at ")[2].partition(". ")[0]


def test_the_command_serves_a_task_file(here):
    (here / "rover.yaml").write_text(
        f"world: {{kind: gym, id: '{task(ROVER).removeprefix('gym:')}'}}\n"
        "robot:\n  action_levels: 2\n  senses_state: false\n  sensors: [volts, ok, x, y]\n"
    )
    with start("emulate", "rover.yaml", "--seed", 3, "--link", ANY_PORT) as emulator:
        try:
            outside = train(port=port_of(emulator), **RUN)
        finally:
            emulator.kill()
    assert steps(outside) == steps(train("rover.yaml", **RUN))
    assert len(outside.robot.action_values) == 4
    assert not outside.robot.senses_state


def test_the_command_ends_with_the_cause_when_the_environment_fails():
    with start("emulate", task("Unplugged"), "--link", ANY_PORT) as emulator:
        try:
            settings = load_config(None, ["link.search_seconds=0.1"]).link
            with SerialDriver(port_of(emulator), settings) as driver:
                driver.reset()
                with pytest.raises(RunFailed):
                    driver.step(0)
            assert emulator.wait(30) == 1
        finally:
            emulator.kill()
        assert emulator.stderr.read().startswith("Error: OSError in step")
