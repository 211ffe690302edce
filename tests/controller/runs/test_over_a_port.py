import os
import random
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from controller import Audience, Journal, Learner, resume, train
from drivers.simulator import SimulatorDriver
from firmware_protocol.errors import BadInput, RunFailed
from firmware_protocol.messages import State
from sim.gripper import GripperSettings
from tests.benches import Lab
from tests.commands import export, start, tolman, wait_for_steps
from tests.systems import needs_linux, needs_ptys

pytestmark = pytest.mark.usefixtures("here")


@contextmanager
def emulator(*arguments):
    with start("emulate", *arguments, "--link", "robot", "--truth", "truth") as process:
        try:
            assert "is ready" in process.stdout.readline()
            yield
        finally:
            process.terminate()


def assert_agrees(rows, performed):
    """Each known step ran once, in order, and nothing else ran but steps marked unknown."""
    positions = {0}
    for row in rows:
        ran = {n + 1 for n in positions if performed[n : n + 1] == [row["action"]]}
        positions = ran if row["reward"] else ran | positions
    assert len(performed) in positions


@pytest.mark.parametrize(
    ("task", "learner", "faults"),
    [
        ("gripper", "dsg", ()),
        ("h-maze", "shortest-path", ()),
        ("m-maze", "shortest-path", ("--fault", "flip=0.02", "--fault", "repeat=0.05")),
    ],
)
@needs_ptys
def test_a_run_over_a_port_equals_the_run_in_process(here, task, learner, faults):
    common = ("train", task, "--learner", learner, "--seed", 1, "--max-steps", 700)
    with emulator(task, "--seed", 1, *faults):
        assert tolman(*common, "--port", "robot", "--yes", "--out", "wired").status == 0
    tolman(*common, "--out", "plain")
    assert export("wired") == export("plain")
    assert [row["action"] for row in export("wired")] == (here / "truth").read_text().split()


def test_nothing_moves_without_consent_or_on_the_wrong_robot(here, monkeypatch):
    monkeypatch.setattr(sys.stdin, "isatty", lambda: False, raising=False)
    with (lab := Lab(robot_id="7")).served(here / "robot"):
        unasked = tolman("train", "--learner", "dsg", "--port", "robot")
        mismatched = tolman("train", "m-maze", "--learner", "q", "--port", "robot", "--yes")
    assert (unasked.status, mismatched.status) == (2, 2)
    assert "gripper (id 7) on robot, until episode 100, for at most 100,000 steps" in unasked.out
    assert "does not match the task m-maze" in mismatched.err
    assert not lab.performed
    assert not (here / "runs").exists()


def test_each_kill_costs_at_most_the_step_in_flight(here):
    moments, lab = random.Random(0), Lab()
    command = ("train", "--learner", "dsg", "--port", "robot", "--out", "run", "--yes")
    with lab.served(here / "robot"):
        for stop in (signal.SIGKILL, signal.SIGINT, signal.SIGKILL):
            with start(*command) as process:
                wait_for_steps(process, here / "run", len(lab.performed) + 20)
                time.sleep(moments.uniform(0, 0.01))
                process.send_signal(stop)
            command = ("resume", "run", "--yes")
        assert tolman(*command, "--max-steps", len(lab.performed) + 20).status == 0
    rows = export("run")
    assert sum(not row["reward"] for row in rows) <= 3
    assert_agrees(rows, lab.performed)


def test_faults_are_counted_and_unknown_steps_are_not_learned():
    class Counting(Learner):
        observed = 0

        def choose(self, readings, step):
            return step % 4

        def observe(self, transition):
            Counting.observed += 1

    sys.modules[__name__].Counting = Counting
    lab = Lab(reboot=0.03, nan=0.03, drop=0.05)
    run = train(driver=lab.driver(), learner=f"{__name__}:Counting", max_steps=300)
    rows = export(run.folder)
    unknown = [row for row in rows if not row["reward"]]
    assert len(unknown) == 300 - Counting.observed > 0
    assert {(row["truncated"], row["hand"]) for row in unknown} == {("1", "")}
    assert_agrees(rows, lab.performed)
    with Journal(run.folder) as journal:
        assert journal.faults() == run.faults
    assert run.faults["reboot"] > 0


def test_an_emergency_stop_outlasts_a_reboot_until_an_operator_answers():
    with pytest.raises(RunFailed, match="emergency stop"):
        train(driver=Lab(estop=0.05).driver(), learner="dsg", max_steps=500, out="run")
    rebooted = Lab()
    with pytest.raises(RunFailed, match="emergency stop"):
        resume("run", driver=rebooted.driver())
    assert not rebooted.performed

    class Present(Audience):
        def ask(self, request):
            assert not rebooted.performed

    assert resume("run", driver=rebooted.driver(), audience=Present()).steps == 500


def test_a_run_resumes_only_on_its_own_robot():
    train(driver=Lab(robot_id="1").driver(), learner="dsg", max_steps=5, out="run")
    for other in (Lab(robot_id="2"), Lab(GripperSettings(block_width=0.3), robot_id="1")):
        with pytest.raises(BadInput, match="another robot"):
            resume("run", driver=other.driver(), max_steps=10)
        assert not other.performed


def test_a_failing_audience_or_learner_leaves_the_robot_stopped():
    class Fainting(Audience):
        def see(self, step):
            assert lab.board.device.state != State.DISARMED
            raise MemoryError

    lab = Lab()
    with pytest.raises(RunFailed, match="MemoryError"):
        train(driver=lab.driver(), learner="dsg", audience=Fainting(), out="run")
    assert lab.board.device.state == State.DISARMED
    assert [row["reward"] for row in export("run")] == ["0"]


@pytest.mark.parametrize("episode_limit", [None, 3])
@pytest.mark.parametrize("during_the_move", [False, True])
def test_after_a_long_sleep_nothing_moves_until_the_operator_says(during_the_move, episode_limit):
    def sleep_at_step_3():
        if len(lab.performed) == 3 and not slept:
            slept.append(True)
            lab.bench.sleep(60)

    class Sleepy(Audience):
        def see(self, step):
            sleep_at_step_3()

    lab, slept = Lab(), []
    driver = lab.driver()
    if during_the_move:
        port = driver._channel.port
        read = port.read
        port.read = lambda: (read(), sleep_at_step_3())[0]
    with pytest.raises(RunFailed, match="Stand clear"):
        train(
            driver=driver, learner="q", settings={"episode_limit": episode_limit}, audience=Sleepy()
        )
    assert len(lab.performed) == 3


def test_a_flood_of_text_is_cut_short_and_never_synced_in_mid_step():
    class Talkative(SimulatorDriver):
        physical = True

        def step(self, action):
            for line in range(500):
                self.attendant.note_text(str(line))
            with Journal("run") as journal:
                stored.append(len(list(journal.events())))
            return super().step(action)

    stored = []
    train(driver=Talkative(GripperSettings()), learner="q", max_steps=3, out="run")
    assert stored == [0, 21, 42]


@needs_linux
def test_a_link_that_now_leads_to_someones_terminal_is_not_opened(here):
    screen, terminal = os.openpty()
    (here / "robot").symlink_to(os.ttyname(terminal))
    with subprocess.Popen(["sleep", "60"], preexec_fn=lambda: os.login_tty(terminal)) as shell:
        refused = tolman("train", "--port", "robot", "--yes")
        shell.kill()
    os.close(screen)
    os.close(terminal)
    assert refused.status == 2
    assert "terminal that someone is using" in refused.err
