import random
import shutil
import signal
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import gymnasium
import pytest

from controller import Journal, resume, train
from controller.learners.dsg import Dsg
from drivers.gym import GymDriver
from firmware_protocol.errors import RunFailed
from tests.commands import export, start, tolman, wait_for_steps
from tests.systems import needs_signals

pytestmark = pytest.mark.usefixtures("here")

STORED_RUNS = Path(__file__).parents[2] / "fixtures"
NOISY = {"world.slip": 0.1, "world.noise": 0.05, "world.random_start": True}
LONG_RUN = ("train", "chain", "--learner", "dsg", "--max-steps", 30_000)


def episodes_in_monitor(folder):
    return [line.rpartition(",")[0] for line in Path(folder, "monitor.csv").read_text().split()[4:]]


@pytest.mark.parametrize(
    ("task", "learner", "settings"),
    [
        ("gripper", "dsg", {"world.noise": 0.01, "episode_limit": 90}),
        ("gripper", "q", {}),
        ("gripper", "forest", {}),
        ("chain", "random", {}),
        ("m-maze", "shortest-path", NOISY),
        ("m-maze", "mapper", NOISY),
        ("h-maze", "mapper", {"episode_limit": 25}),
        ("gym:FrozenLake-v1", "model", {}),
        ("gym:CartPole-v1", "q", {}),
    ],
)
def test_a_run_in_pieces_equals_the_run_in_one(task, learner, settings):
    train(task, learner=learner, settings=settings, max_steps=300, seed=5, out="whole")
    train(task, learner=learner, settings=settings, max_steps=1, seed=5, out="pieces")
    for total in (77, 190, 300):
        assert resume("pieces", max_steps=total).steps == total
    assert export("pieces") == export("whole")
    assert episodes_in_monitor("pieces") == episodes_in_monitor("whole")


@pytest.fixture(scope="module")
def uninterrupted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    tolman(*LONG_RUN, "--out", folder)
    return export(folder)


@pytest.mark.parametrize(
    "stop",
    [
        "kill",
        *(pytest.param(stop, marks=needs_signals) for stop in (signal.SIGTERM, signal.SIGINT)),
    ],
)
def test_a_stopped_run_resumes_exactly(here, uninterrupted, stop):
    with start(*LONG_RUN[:-1], 10**9, "--out", "run") as process:
        wait_for_steps(process, here / "run", 1)
        time.sleep(random.Random(stop).uniform(0, 0.05))
        if stop == "kill":
            process.kill()
        else:
            process.send_signal(stop)
        _, complaint = process.communicate()
    if stop != "kill":
        assert process.returncode == 130
        assert complaint == "Interrupted.\nThe run is saved. Go on with: tolman resume run\n"
    assert tolman("resume", "run", "--max-steps", len(uninterrupted)).status == 0
    assert export("run")[: len(uninterrupted)] == uninterrupted


def test_a_full_disk_stops_the_run_and_loses_nothing(uninterrupted):
    resource = pytest.importorskip("resource")

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))

    with start(*LONG_RUN, "--out", "run", preexec_fn=small_disk) as process:
        _, complaint = process.communicate()
    assert process.returncode == 1
    assert "free space" in complaint
    assert "tolman resume run" in complaint
    assert tolman("resume", "run").status == 0
    assert export("run") == uninterrupted


def test_a_second_process_is_refused_by_name(here):
    with start(*LONG_RUN[:-1], 10**9, "--out", "run") as process:
        try:
            wait_for_steps(process, here / "run", 1)
            refused = tolman("resume", "run")
        finally:
            process.kill()
    assert refused.status == 1
    assert f"in use by tolman process {process.pid}" in refused.err


def test_a_finished_run_stays_finished_until_its_totals_are_raised():
    train("chain", learner="q", episodes=3, out="run")
    assert "reached its totals" in tolman("resume", "run").out
    assert tolman("resume", "run", "--episodes", 0).status == 2
    assert len(resume("run", episodes=5).episode_lengths) == 5
    assert "--from" in tolman("resume", "run", "--episodes", 6, "--port", "nowhere").err


def test_an_upgraded_learner_says_that_it_learned_again(monkeypatch):
    train("chain", learner="dsg", episodes=3, out="run")
    assert "learned again" not in tolman("resume", "run", "--episodes", 4).out
    monkeypatch.setattr(Dsg, "version", Dsg.version + 1)
    assert "learned again" in tolman("resume", "run", "--episodes", 5).out


def test_a_simulator_that_does_not_repeat_itself_starts_a_new_episode():
    def pole(seed):
        return GymDriver(gymnasium.make("CartPole-v1"), seed)

    train(driver=pole(0), learner="q", max_steps=3, out="run")
    resume("run", driver=pole(1), max_steps=5)
    assert [row["episode"] + row["truncated"] for row in export("run")] == [
        *("10", "10", "11", "20", "20")
    ]


def execute(statement):
    def damage(path):
        with closing(sqlite3.connect(path)) as db, db:
            db.execute(statement)

    return damage


def overwrite(offset):
    def damage(path):
        with path.open("r+b") as file:
            file.seek(offset)
            file.write(b"\xaa" * 5000)

    return damage


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (execute("PRAGMA user_version = 99"), "format 99, newer"),
        (execute("DELETE FROM steps WHERE number = 50"), "step 50: it is missing"),
        (execute("UPDATE steps SET action = 9 WHERE number = 7"), "no action 9"),
        (execute("UPDATE steps SET after = x'00' WHERE number = 7"), "damaged"),
        (execute("UPDATE run SET config = '{'"), "damaged"),
        (overwrite(0), "damaged"),
        (overwrite(40_000), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:30_000]), "damaged"),
        (lambda path: path.write_bytes(b""), "not a Tolman journal"),
    ],
)
def test_a_damaged_or_newer_run_is_refused_and_left_untouched(damage, cause):
    folder = train("chain", learner="dsg", max_steps=1000).folder
    damage(folder / "journal.sqlite")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    for command in (("resume", folder, "--max-steps", 2000), ("export", folder), ("play", folder)):
        refused = tolman(*command)
        assert refused.status == 2
        assert cause in refused.err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize("name", ["format-1-simulated", "format-1-robot", "format-2-robot"])
def test_stored_runs_open_whole(name):
    shutil.copytree(STORED_RUNS / name, "run")
    assert tolman("export", "run").out == Path("run/export.csv").read_text()
    assert tolman("play", "run", "--episodes", 1).status == 0


def test_a_stored_run_keeps_its_faults_and_rehearsal():
    with Journal(STORED_RUNS / "format-1-robot") as journal:
        assert journal.faults()["reboot"] > 0
        assert [len(list(steps)) for steps in journal.rehearsals()] == [40]


def test_a_stored_run_keeps_its_failed_moves_and_the_robots_own_word():
    with Journal(STORED_RUNS / "format-2-robot") as journal:
        steps = list(journal.steps())
        assert sum(step.failed for step in steps) == journal.faults()["jam"] > 0
    assert {(step.outcome.reward, step.report.reward) for step in steps if step.success} == {(1, 0)}
    assert [step.number for step in steps if step.interrupted] == [37]


def test_a_stored_run_resumes():
    shutil.copytree(STORED_RUNS / "format-1-simulated", "run")
    stored = export("run")
    assert resume("run", max_steps=100).steps == 100
    assert export("run")[: len(stored)] == stored


def test_a_run_that_moved_on_while_it_was_being_read_is_not_resumed_from_the_old_state():
    train("chain", learner="q", max_steps=5, out="run")
    with Journal("run") as journal:
        resume("run", max_steps=6)
        with pytest.raises(RunFailed, match="Try again"):
            journal.require_current()
