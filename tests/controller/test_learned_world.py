"""`calibrate` for a robot that no built-in world suits."""

import json
import random
import shutil
from contextlib import suppress
from pathlib import Path
from statistics import fmean, stdev

import pytest

from controller import Journal, calibrate, play, resume, train
from controller.cli.emulate import _emulated_task
from controller.config import load_config
from controller.hidden_states import improve_on_readings
from controller.learned_world import learned_model, learned_world
from controller.robots import open_simulator
from drivers.contract import Driver, MoveFailed, Outcome
from drivers.simulator import simulate, uncovered_steps
from drivers.wrapper import Delayed
from firmware_protocol.description import Description, Sensor
from sim.learned import LearnedSettings, stored
from tests.benches import Lab, wander
from tests.commands import export, tolman
from tests.controller.paced_ball import Steady, paced_ball

pytestmark = pytest.mark.usefixtures("here")

FIXTURE = Path(__file__).parents[1] / "fixtures/model-1"


class Lift(Driver):
    """It ends on the top floor, jams below the ground floor, and gives up after 12 moves."""

    description = Description("lift", (Sensor("floor", "discrete", 0, 4),), ("down", "up", "stay"))

    def reset(self):
        self.floor, self.moves = 1, 0
        return (1,)

    def step(self, action):
        self.floor += (-1, 1, 0)[action]
        self.moves += 1
        if self.floor < 0:
            raise MoveFailed("It jammed.")
        return Outcome(
            (self.floor,), 5 if self.floor == 4 else -1, self.floor == 4, self.moves == 12
        )


class Turret(Driver):
    """Its speed is hidden, its motor acts two steps late, and its noisy bearing wraps."""

    description = Description(
        "turret",
        (Sensor("bearing", "continuous", 0, 360), Sensor("lamp", "discrete", 0, 1)),
        ("left", "right"),
    )

    def __init__(self, noise):
        self.noise, self.rng = noise, random.Random(0)

    def reset(self):
        self.bearing, self.speed, self.pushes = 350, 0, [0, 0]
        return 350, 0

    def step(self, action):
        self.pushes.append(2 * action - 1)
        self.speed = 0.8 * self.speed + 2 * self.pushes.pop(0)
        self.bearing += self.speed
        return Outcome((self.rng.gauss(self.bearing, self.noise) % 360, action), self.speed, False)


class Hopper(Driver):
    """Opening it pays if it was filled since it was last opened, however long ago."""

    description = Description(
        "hopper", (Sensor("moved", "discrete", 0, 1),), ("fill", "open", "wait")
    )

    def reset(self):
        self.full = False
        return (0,)

    def step(self, action):
        paid, self.full = self.full and action == 1, (True, False, self.full)[action]
        return Outcome((action < 2,), float(paid), False)


def learn(driver, steps, **settings):
    run = train(driver=driver, learner="random", max_steps=steps, settings=settings)
    with Journal(run.folder) as journal:
        return simulate(learned_world(journal), seed=1)


def follow(driver, actions):
    outcomes = [driver.reset()]
    with suppress(MoveFailed):
        for action in actions:
            outcomes.append(driver.step(action))
    return outcomes


@pytest.fixture
def task(here):
    return shutil.copytree(FIXTURE, here / "lab") / "beam.yaml"


def test_a_discrete_robot_comes_back_with_its_endings_jams_and_time_limit():
    twin = learn(Lift(), 200, **{"objective.reward": "7"})
    for actions in ([1, 1, 1], [0, 0, 1], [2, 1, 0] * 4):
        assert follow(twin, actions) == follow(Lift(), actions)
    assert set(uncovered_steps(twin)) == {False}


def test_the_hosts_limit_is_not_the_robots_but_stays_in_the_task():
    run = train(driver=Lift(), learner="random", max_steps=60, settings={"episode_limit": 5})
    assert calibrate(run.folder, "lift.yaml").model.time_limit is None
    assert load_config("lift.yaml").episode_limit == 5


def test_hidden_speed_a_delay_noise_and_a_wrapping_bearing_are_learned():
    twin, actions = learn(Turret(noise=0.2), 300, episode_limit=30), [1, 1, 1, 0, 1, 1, 0, 0]
    true = follow(Turret(noise=0), actions)[-1]
    ends = [follow(twin, actions)[-1] for _ in range(20)]
    bearings = [end.readings[0] for end in ends]
    assert true.readings[0] < 90
    assert fmean(bearings) == pytest.approx(true.readings[0], abs=1)
    assert 0.1 < stdev(bearings) < 2
    assert {end.readings[1] for end in ends} == {0}
    assert fmean(end.reward for end in ends) == pytest.approx(true.reward, abs=0.3)


def test_a_latch_that_no_sensor_shows_is_kept_for_longer_than_any_history():
    run = train(driver=Hopper(), learner="random", max_steps=300, settings={"episode_limit": 50})
    errors = calibrate(run.folder, "hopper.yaml").forecasts.errors[10]
    assert errors.model.tolist() == [0, 0]
    assert errors.naive.min() > 0.05
    with open_simulator(load_config("hopper.yaml")) as twin:
        for first in (0, 1) * 5:
            actions = [first, *[2] * 3 * stored.MAX_HISTORY, 1, 1]
            assert follow(twin, actions) == follow(Hopper(), actions)


@pytest.mark.parametrize(
    ("state", "improves"),
    [
        pytest.param(lambda part, full: 2 * part + full, True, id="both"),
        pytest.param(lambda part, full: part, False, id="nothing hidden"),
        pytest.param(lambda part, full: full, False, id="parts lumped"),
    ],
)
def test_states_are_used_only_if_they_add_to_the_readings(state, improves):
    def episode(part, full):
        moves = [stored.Move(0, (part, state(part, not full)), 0)]
        return stored.Episode(start=(part, state(part, full)), moves=moves, end="cut off")

    episodes = [episode(part, full) for part in range(3) for full in (False, True)]
    assert improve_on_readings(episodes) == improves


class Stamper(Driver):
    """It reads a random bit, and which of many kinds of part an episode has."""

    description = Description(
        "stamper", (Sensor("bit", "discrete", 0, 1), Sensor("part", "discrete", 0, 299)), ("a", "b")
    )
    rng = random.Random(0)

    def reset(self):
        self.part = self.rng.randrange(30)
        return 0, self.part

    def step(self, action):
        return Outcome((self.rng.randrange(2), self.part), 0, False)


def test_a_reading_that_is_set_for_an_episode_stays_where_other_episodes_are_copied():
    run = train(driver=Stamper(), learner="random", max_steps=60, settings={"episode_limit": 2})
    with Journal(run.folder) as journal:
        model = json.loads(learned_world(journal).model)
    model["rules"]["readings"] = {"history": 0, "trend": "copy", "weights": [0] * 4}
    twin = simulate(LearnedSettings(model=json.dumps(model)), seed=1)
    episodes = [follow(twin, [0, 1]) for _ in range(50)]
    assert all(start[1] == last.readings[1] for start, _, last in episodes)


def test_a_policy_learned_in_the_model_works_on_the_robot():
    for seed in (1, 2):
        train("crawler", learner="random", max_steps=300, seed=seed, out=f"probe{seed}")
    calibrated = tolman("calibrate", "probe1", "probe2", "probe1", "--out", "twin.yaml")
    assert "the last 120 of 600 steps" in calibrated.out
    rehearsal = train("twin.yaml", learner="model", max_steps=600)
    robot = Lab(load_config("crawler").world).driver()
    assert play(rehearsal.folder, driver=robot, episodes=1).late_reward_rate > 0.85


def test_steps_beyond_the_data_are_told_of():
    run = train(driver=Lift(), learner="random", max_steps=99, settings={"episode_limit": 1})
    assert (
        "endings: the robot reported none" in tolman("calibrate", run.folder, "--out", "a.yaml").out
    )
    options = ["a.yaml", "--max-steps", "50", "--set", "episode_limit=9", "--set", "learner=random"]
    assert "only guesses" in tolman("train", *options, "--out", "far").out
    assert "only guesses" in tolman("play", "far").out
    compared = tolman("compare", *options, "--seeds", "2", "--workers", "1", "--json")
    assert json.loads(compared.out)["random"]["uncovered"]["overall"] > 0.3
    near = tolman("train", "a.yaml", "--learner", "random", "--max-steps", "50").out
    assert "covered: 0% of steps" in near
    assert "only guesses" not in near


def test_a_model_of_version_1_gives_the_steps_that_it_always_did(task):
    outcomes = follow(open_simulator(load_config(task)), [2, 2, 1, 0, 0])
    assert [outcome.readings[0] for outcome in outcomes[1:]] == pytest.approx(
        [13.289, 14.504, 15.238, 16.064, 16.483], abs=1e-3
    )


def test_a_run_resumes_exactly_once_its_task_has_gone(task):
    for out, steps in (("whole", 80), ("pieces", 30)):
        train(task, learner="random", max_steps=steps, out=out)
    shutil.rmtree(task.parent)
    assert len(resume("pieces", max_steps=80).uncovered) == 80
    assert export("pieces") == export("whole")


def test_the_task_is_emulated_and_stands_for_the_real_robot(task):
    config = load_config(task)
    with _emulated_task(config) as world, Lab(world).driver() as over_a_port:
        assert wander(over_a_port, 40) == wander(open_simulator(config), 40)
    robot = Lab(load_config("ball-beam").world).driver()
    assert not train(task, driver=robot, learner="random", max_steps=5).uncovered


def test_a_paced_robots_simulator_acts_a_step_late_as_it_does():
    twin = learn(Delayed(Lift(), 40), 200)
    assert twin.description.period_ms == 40
    assert follow(twin, [1, 0, 2, 2]) == follow(Delayed(Lift(), 40), [1, 0, 2, 2])


def test_a_run_that_held_its_balance_still_shows_the_hidden_speed():
    train(driver=paced_ball(), learner=Steady, max_steps=200, out="run")
    with Journal("run") as journal:
        twin = simulate(learned_world(journal))
    twin.reset()
    positions = [twin.step(action).readings[0] for action in [2] * 4 + [1] * 6]
    assert positions[-1] - positions[-5] > 5  # It rolls on along the level beam.


def test_a_trend_in_the_reward_does_not_pay_for_leaving_the_data():
    class Slope(Driver):
        description = Description("slope", (Sensor("x", "continuous", -99, 99),), ("down", "up"))
        rng = random.Random(0)

        def reset(self):
            self.x = 0.0
            return (self.x,)

        def step(self, action):
            self.x += self.rng.gauss(2 * action - 1, 0.1)
            return Outcome((self.x,), self.x, False)

    train(driver=Slope(), learner="random", max_steps=60, settings={"episode_limit": 4}, out="run")
    with Journal("run") as journal:
        model = learned_model([journal]).model_dump()
    model["rules"]["penalty"] = 1
    best = max(move[2] for episode in model["episodes"] for move in episode["moves"])
    twin = simulate(LearnedSettings(model=stored.StoredModel(**model).model_dump_json()))
    twin.reset()
    assert [twin.step(1).reward for _ in range(20)][-1] == pytest.approx(best - 1)


def test_a_long_run_is_sampled_from_end_to_end(monkeypatch):
    monkeypatch.setattr(stored, "MAX_STEPS", 60)
    train("crawler", learner="random", max_steps=600, settings={"episode_limit": 7}, out="run")
    with Journal("run") as journal:
        kept = [move.reward for each in learned_model([journal]).episodes for move in each.moves]
        numbers = [step.number for step in journal.steps() if step.outcome.reward in kept]
    assert len(kept) == 60
    assert max(numbers) - min(numbers) > 300


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version":1', '"version":2', "newer than this Tolman's 1. Upgrade"),
        ("tolman-model", "other", "is not a Tolman model"),
        ("}]}", "", "is damaged"),
        ('"moves":[[', '"moves":[[7', "an action that the robot lacks"),
        ('"start":[', '"start":[1,', "2 readings came from 1 sensors"),
        ('"weights":[', '"weights":[NaN,', "rules.failure.weights.0"),
        ('"weights":[', '"weights":[1,', "count of weights"),
        ('"rules":', '"hidden_state":true,"rules":', "1 readings came from 2 sensors"),
        ('"low":-30.0', '"low":99', "empty range"),
        pytest.param('"moves":[', '"moves":[' + "[0,[0],0]," * 5000, "5,000 steps", id="long"),
        pytest.param("{", "[" * 10**5, "is damaged", id="deep"),
        pytest.param("{", " " * stored.MAX_BYTES + "{", "larger than the limit", id="large"),
    ],
)
def test_a_bad_model_is_refused(task, old, new, cause):
    model = task.with_suffix(".model.json")
    model.write_text(model.read_text().replace(old, new, 1))
    refused = tolman("train", task)
    assert refused.status == 2
    assert "beam.model.json" in refused.err
    assert cause in refused.err


def test_only_the_tasks_own_model_is_replaced(here):
    train(driver=Lift(), learner="random", max_steps=40, out="run")
    assert [tolman("calibrate", "run", "--out", "a.yaml").status for _ in range(2)] == [0, 0]
    (here / "a.yaml").rename("kept.yaml")
    assert "is not the model of a.yaml" in tolman("calibrate", "run", "--out", "a.yaml").err
    assert not (here / "a.yaml").exists()
