import csv
import json
import os
import subprocess
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import pytest

from controller import play, train
from drivers.simulator import SimulatorDriver
from sim.chain import ChainSettings
from tests.commands import export, start, tolman
from tests.systems import ON_WINDOWS, needs_linux, needs_ptys

pytestmark = pytest.mark.usefixtures("here")


def test_train_reports_exports_and_monitors_the_same_run(here):
    done = tolman("train", "--set", "world.slip=0", "m-maze", "--learner", "shortest-path")
    folder = here / "runs" / "maze-shortest-path-1"
    rows = export(folder)
    assert done.status == 0
    assert f"100 episodes in {len(rows):,} steps" in done.out
    assert f"Wasted steps: {len(rows) - 800:,}." in done.out
    assert list(rows[0])[:7] == [
        *("episode", "step", "action", "reward", "terminated", "truncated", "wall_north")
    ]
    assert [int(row["step"]) for row in rows] == list(range(1, len(rows) + 1))
    assert list(rows[-1].values())[2:] == ["south", "1", "1", "0", "0", "1", "1", "1"]

    header, *lines = (folder / "monitor.csv").read_text().splitlines()
    assert json.loads(header.removeprefix("#"))["env_id"] == "maze"
    episodes = list(csv.DictReader(lines))
    assert [episode["r"] for episode in episodes] == ["1.0"] * 100
    assert sum(int(episode["l"]) for episode in episodes) == len(rows)


def test_an_earlier_run_or_a_users_folder_is_never_overwritten(here):
    first, second = (train("chain", learner="random", episodes=2, seed=n) for n in (0, 1))
    assert first.folder != second.folder
    rows = export(first.folder)
    for out in (first.folder, here, first.folder / "monitor.csv"):
        assert tolman("train", "chain", "--learner", "q", "--out", out).status == 2
    assert export(first.folder) == rows


def test_limits_truncate_without_terminating_and_a_lone_step_budget_is_the_only_limit():
    run = train("h-maze", learner="random", max_steps=1203, settings={"episode_limit": 5})
    rows = export(run.folder)
    assert run.episode_lengths == [5] * 240
    assert [row["truncated"] for row in rows] == [*"00001"] * 240 + [*"000"]
    assert {row["terminated"] for row in rows} == {"0"}


def test_a_run_in_which_no_episode_ends_says_so_early():
    arguments = ("h-maze", "--learner", "random", "--max-steps", 1000, "--set", "world.rooms=20")
    assert "No episode has ended the task in 1,000 steps" in tolman("train", *arguments).out


def test_q_learns_the_cliff_and_play_walks_its_edge_without_changing_the_run():
    run = train("gym:CliffWalking-v1", learner="q", episodes=200)
    assert fmean(run.episode_lengths[-20:]) < 25
    before = {path: path.read_bytes() for path in run.folder.iterdir()}
    assert play(run.folder).episode_lengths == [13] * 5
    assert {path: path.read_bytes() for path in run.folder.iterdir()} == before


@pytest.mark.parametrize(("task", "learner"), [("m-maze", "shortest-path"), ("gripper", "dsg")])
def test_play_performs_as_well_as_training_ended(task, learner):
    run = train(task, learner=learner)
    assert fmean(play(run.folder, episodes=30).episode_lengths) < 1.5 * run.late_length


def test_play_cuts_off_an_episode_that_goes_nowhere():
    run = train("h-maze", learner="random", max_steps=5, settings={"world.rooms": 20})
    assert "0 of 5 episodes reached the goal" in tolman("play", run.folder).out
    assert play(run.folder).episode_lengths == [200] * 5


def test_a_robots_names_stay_text_in_csv():
    driver = SimulatorDriver(ChainSettings())
    names = ("=cmd()", "+x", "-1", 'say "a,b"')
    driver.description = replace(driver.description, name="a,=1+1", actions=names)
    run = train(driver=driver, learner="random", max_steps=50)
    assert {row["action"] for row in export(run.folder)} == {"'=cmd()", "'+x", "-1", 'say "a,b"'}
    assert ",=" not in (run.folder / "monitor.csv").read_text()


@pytest.mark.parametrize(
    "arguments", [("trian",), ("train", "--episodes", "many"), ("export",), ("play", "nowhere")]
)
def test_bad_usage_exits_2(arguments):
    refused = tolman(*arguments)
    assert (refused.status, refused.out) == (2, "")
    assert refused.err.startswith("Error: ")


def test_export_into_a_closed_pipe_is_quiet():
    run = train("chain", learner="random", max_steps=5000)
    with start("export", run.folder) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == ("", 0)


@pytest.mark.parametrize(("task", "sign"), [("gripper", "[####"), ("m-maze", "##S ##@ ##")])
@needs_ptys
def test_a_terminal_gets_a_picture_and_a_bar(task, sign):
    screen, terminal = os.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    arguments = ("train", task, "--learner", "random", "--episodes", 2)
    with start(*arguments, stdout=terminal, stderr=subprocess.STDOUT, env=environment):
        shown = b""
        while b"Saved in" not in shown and b"Error" not in shown:
            shown += os.read(screen, 4096)
    os.close(terminal)
    os.close(screen)
    assert sign in shown.decode()
    assert "episode 2 of 2" in shown.decode()


BROKEN_TASK = """
import gymnasium

class Broken(gymnasium.Wrapper):
    def step(self, action):
        raise {failure}

    def close(self):
        raise RuntimeError

gymnasium.register("{name}-v0", lambda: Broken(gymnasium.make("CartPole-v1")))
"""


@pytest.mark.filterwarnings("ignore:.*env.close")
@pytest.mark.parametrize("failure", ["BrokenPipeError", "SystemExit"])
def test_a_task_that_dies_fails_the_run(here, failure):
    (here / f"task{failure}.py").write_text(BROKEN_TASK.format(failure=failure, name=failure))
    failed = tolman("train", f"gym:task{failure}:{failure}-v0", "--learner", "q")
    assert failed.status == 1
    assert f"{failure} in step" in failed.err


@pytest.mark.parametrize("command", ["export", "resume", "train"])
def test_an_impossible_path_is_bad_input(command):
    refused = tolman(command, "x" * 300)
    assert refused.status == 2
    assert ON_WINDOWS or "too long" in refused.err


@needs_linux
def test_export_to_a_full_disk_fails_without_a_traceback():
    run = train("chain", learner="random", max_steps=5)
    with Path("/dev/full").open("w") as full, start("export", run.folder, stdout=full) as process:
        assert (process.stderr.read(), process.wait()) == ("Error: No space left on device.\n", 1)


def test_a_sensor_cannot_take_the_name_of_a_column():
    driver = SimulatorDriver(ChainSettings())
    first, *others = driver.description.sensors
    sensors = (replace(first, name="reward"), *others)
    driver.description = replace(driver.description, sensors=sensors)
    (row,) = export(train(driver=driver, learner="random", max_steps=1).folder)
    assert row["reward"] == "0" != row["reward (sensor)"]
