import math
import runpy
from statistics import fmean

import gymnasium
import pytest
from gymnasium.envs.registration import EnvSpec

from controller import Journal, Learner, deploy, train
from controller.budget import Budget
from controller.config import load_config
from controller.deployment.simulators import simulation_for
from controller.deployment.trials import Deployed
from controller.deployment.tuning import TUNING, Heat
from controller.loop import run_trial
from controller.objective import with_objective
from controller.robots import open_simulator
from controller.runs.performer import recall_performer
from drivers.contract import Driver, MoveFailed, Outcome
from firmware_protocol.description import Description, Sensor
from tests.commands import tolman
from tests.controller.paced_ball import Steady, paced_ball

pytestmark = pytest.mark.usefixtures("here")


@pytest.fixture(autouse=True)
def quick(mocker):
    mocker.patch.dict(
        vars(TUNING),
        watched_steps=200,
        compared_steps=50,
        scored_steps=50,
        most_rounds=2,
        sizes=(2, 8),
        heats=(Heat(None, 200),),
        proving_steps=200,
        copied_steps=2000,
        faulty_steps=100,
    )


def episodes(task, *settings, count=1, limit=200):
    """The length and reward of each, as out/policy.py plays by itself."""
    policy, config = runpy.run_path("out/policy.py"), load_config(task, settings)
    driver = with_objective(open_simulator(config), config)
    for _ in range(count):
        policy["reset"]()
        readings, rewards, ended = driver.reset(), [], False
        while not ended and len(rewards) < limit:
            readings, reward, ended, _ = driver.step(policy["act"](readings))
            rewards.append(reward)
        yield len(rewards), sum(rewards)


class Balancer(Learner):
    """It needs the ball's speed, which it works out from the last two readings."""

    last = None

    def choose(self, readings, step):
        speed = readings[0] - (self.last or readings)[0]
        return 0 if readings[0] + 5 * speed > 0 else 2

    def observe(self, transition):
        self.last = transition.readings

    follow = observe

    def end_episode(self):
        self.last = None


def test_a_maze_with_a_position_becomes_a_table(here):
    train("h-maze", episodes=8, out="run")
    before = {path: path.read_bytes() for path in (here / "run").iterdir()}
    status, out, _ = tolman("deploy", "run", "--out", "out")
    assert status == 0
    assert "a table of" in out
    assert "in the task's simulator" in out
    assert "This policy     15.0 steps" in out
    assert list(episodes("h-maze")) == [(15, 1)]
    assert before == {path: path.read_bytes() for path in (here / "run").iterdir()}


def test_an_automaton_rides_out_faults_that_training_never_had():
    vars(TUNING).update(copied_steps=50_000, faulty_steps=10_000)
    train("m-maze", episodes=8, out="run")
    assert "automaton" in deploy("run", out="out").size
    assert list(episodes("m-maze")) == [(8, 1)]
    faulty = episodes("m-maze", "world.slip=0.1", "world.noise=0.1", count=100)
    assert fmean(length for length, _ in faulty) < 11


def test_a_hidden_speed_is_worked_out_and_the_files_are_always_the_same():
    train("ball-beam", learner=Balancer, max_steps=100, out="run")
    deployment = deploy("run", out="out")
    assert "position_change" in deployment.python
    assert deployment.shortfall < 0.02
    assert min(reward for _, reward in episodes("ball-beam", count=3, limit=500)) > 470
    assert deploy("run") == deployment


@pytest.mark.parametrize(("task", "simulator"), [("ball-beam", "task's"), (None, "learned")])
def test_a_paced_robot_that_never_fell_in_training_does_not_fall_under_its_policy(task, simulator):
    flat = {"objective.reward": "1"}  # So no reward tells a learned simulator that a fall is near.
    train(task, driver=paced_ball(), learner=Steady, max_steps=200, settings=flat, out="run")
    deployment = deploy("run")
    assert simulator in deployment.simulator
    assert all("every 100 ms" in source for source in (deployment.python, deployment.c))
    played = run_trial(paced_ball(), Deployed(deployment.python), Budget(200))
    assert played.current_return > 185


class Crossing(gymnasium.Env):
    """One episode in 50 has a red light, at which it must stop."""

    observation_space = gymnasium.spaces.Box(0, 1, (1,))
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.red = int(self.np_random.random() < 0.02)
        return [self.red], {}

    def step(self, action):
        return [self.red], float(action == self.red), action != self.red, False, {}


def test_a_failure_that_is_too_rare_for_a_race_is_found_and_mended(monkeypatch):
    class Careful(Learner):
        def choose(self, readings, step):
            return int(readings[0])

        def observe(self, transition):
            pass

    monkeypatch.setitem(gymnasium.registry, "Crossing-v0", EnvSpec("Crossing-v0", Crossing))
    vars(TUNING).update(watched_steps=20, heats=(Heat(None, 20),), proving_steps=2000)
    settings = {"world.simulated": True, "episode_limit": 4}
    train("gym:Crossing-v0", learner=Careful, max_steps=20, settings=settings, out="run")
    assert Deployed(deploy("run").python).choose((1.0,), 1) == 1


def test_the_objective_applies():
    train("h-maze", settings={"objective.success": "y == 3"}, episodes=8, out="run")
    assert deploy("run").score.length == 2


@pytest.mark.parametrize("task", [None, "m-maze"])
def test_a_robot_that_no_simulator_fits_gets_one_from_its_steps(task):
    layout = "world.layout=|\n  #####\n  #..G#\n  #.###\n  #S###\n  #####"
    train(task, driver=open_simulator(load_config("m-maze", [layout])), episodes=20, out="run")
    assert deploy("run", out="out").simulator == "a maze fitted to the run's steps"
    assert list(episodes("m-maze", layout)) == [(4, 1)]


def test_a_robot_that_fits_its_task_uses_that_simulator():
    train("m-maze", driver=open_simulator(load_config("m-maze")), episodes=15, out="run")
    assert deploy("run").simulator == "the task's simulator"


class Rig(gymnasium.Env):
    """It may be hardware, for all that Tolman knows."""

    observation_space = action_space = gymnasium.spaces.Discrete(2)
    opened = 0

    def __init__(self):
        Rig.opened += 1

    def reset(self, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return action, float(action), False, False, {}


@pytest.fixture
def rig(monkeypatch):
    monkeypatch.setitem(gymnasium.registry, "Rig-v0", EnvSpec("Rig-v0", Rig))
    return "gym:Rig-v0"


def test_a_simulator_that_the_learner_does_otherwise_in_is_not_trusted(rig):
    class Forgetful(Learner):
        def choose(self, readings, step):
            return int(step > 10)

        def perform(self, readings, step):
            return 0

        def observe(self, transition):
            pass

    train(rig, learner=Forgetful, max_steps=200, out="run")
    assert "neither may this policy" in tolman("deploy", "run", "--out", "out").err
    flash = "flash", "minimal", "--board", "micropython", "--start-pin", 22, "--out", "board"
    assert "neither may this policy" in tolman(*flash, "--policy", "run").err


def test_what_may_be_hardware_is_never_opened(rig):
    train(rig, learner="q", max_steps=40, out="run")
    opened = Rig.opened
    assert "learned" in deploy("run").simulator
    assert Rig.opened == opened


@pytest.mark.parametrize("task", ["gripper", "crawler"])
def test_a_useless_move_is_not_repeated_for_ever(task):
    class Stubborn(Learner):
        def choose(self, readings, step):
            return step * step // 3 % 4

        def perform(self, readings, step):
            return 0

        def observe(self, transition):
            pass

    train(task, learner=Stubborn, max_steps=300, out="run")
    robot = deploy("run", out="out").robot
    policy = runpy.run_path("out/policy.py")
    assert len({policy["act"]([0] * len(robot.sensors)) for _ in range(30)}) > 1


@pytest.mark.parametrize("name", ["policy.py", "policy.h"])
def test_only_its_own_untouched_files_are_replaced(here, name):
    train("h-maze", episodes=3, out="run")
    deploy("run", out="out")
    assert tolman("deploy", "run", "--out", "out").status == 0
    with (here / "out" / name).open("a") as file:
        file.write("mine\n")
    before = {path: path.read_bytes() for path in (here / "out").iterdir()}
    status, _, error = tolman("deploy", "run", "--out", "out")
    assert (status, "is your own" in error) == (2, True)
    assert before == {path: path.read_bytes() for path in (here / "out").iterdir()}
    assert "is a file" in tolman("deploy", "run", "--out", f"out/{name}/inner").err


class Ledge(Driver):
    """Three steps on reach the goal. Any step back jams."""

    description = Description("ledge", (Sensor("x", "continuous", 0, math.inf),), ("back", "on"))

    def reset(self):
        self.x = 0
        return (0.0,)

    def step(self, action):
        if action == 0:
            raise MoveFailed("jammed")
        self.x += 1
        return Outcome((self.x,), float(self.x == 3), self.x == 3)


class SlipperyLedge(Ledge):
    """One episode in five falls at its last step, whatever the policy."""

    episodes = 0

    def step(self, action):
        self.x += 1
        self.episodes += self.x == 3
        return Outcome((self.x,), (self.x == 3) * (1 if self.episodes % 5 else -1), self.x == 3)


def test_a_goal_that_is_missed_by_chance_leaves_the_simulator_faithful_and_the_length_true():
    train(driver=SlipperyLedge(), learner="random", episodes=30, out="run")
    with Journal("run") as journal:
        performer = recall_performer(journal, journal.stats())
        trials, _, faithful = simulation_for(journal, journal.stats(), performer)
    score = trials.score(list(trials.play(performer, range(50))))
    assert faithful
    assert (score.missed > 0, score.length_unless_missed) == (True, 3)


def test_a_jam_is_only_a_missed_episode():
    train(driver=Ledge(), learner="dsg", episodes=30, out="run")
    deployment = deploy("run")
    assert (deployment.score.missed, deployment.score.length) == (0, 3)
    assert deployment.random_score.missed
    assert deployment.faithful
