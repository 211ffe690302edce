import json
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from numba.extending import is_jitted
from threadpoolctl import threadpool_limits

from benchmarks.smooth_robots import Oven, Propeller, Puck, Rewired, Servo, Swing, Turntable
from controller import Journal, train
from controller.budget import Budget
from controller.learners.base import Transition
from controller.learners.smooth import Smooth, compiled, planner
from controller.learners.smooth.features import Angles
from controller.learners.smooth.gp import Data, GaussianProcess
from controller.learners.smooth.memory import Memory, step_from
from controller.learners.smooth.objective import Stance
from controller.learners.smooth.tuning import TUNING
from controller.learners.state import StateCodec
from controller.loop import drive, teach
from controller.run_statistics import RunStatistics
from controller.runs import recall as recalling
from drivers.contract import Driver, MoveFailed, Outcome, StepLost
from drivers.gym import GymDriver
from drivers.simulator import SimulatorDriver
from drivers.wrapper import Delayed
from firmware_protocol.description import Description, Sensor
from sim.ball_beam import BallBeamSettings


class Slider(Driver):
    """It is paid for nearing 0.5. Its units are `unit`, and it may jam or lose steps."""

    def __init__(self, unit=1.0, jams_past=np.inf, loses_every=0):
        sensors = (Sensor("x", "continuous", -2 * unit, 2 * unit),)
        self.description = Description("slider", sensors, ("left", "stay", "right"))
        self.unit, self.jams_past, self.loses_every, self.steps = unit, jams_past, loses_every, 0

    def reset(self):
        self.x = 0.0
        return (0.0,)

    def step(self, action):
        self.steps += 1
        self.x = min(max(self.x + 0.05 * (action - 1), -2), 2)
        if self.x > self.jams_past:
            raise MoveFailed("jammed")
        if self.loses_every and self.steps % self.loses_every == 0:
            raise StepLost("lost")
        return Outcome((self.x * self.unit,), -abs(self.x - 0.5) * self.unit, False)


def new(driver, seed=0):
    return Smooth(driver.description, Smooth.Settings(), seed)


def run(driver, learner, steps, limit=None, **options):
    stats = RunStatistics()
    return stats, list(drive(driver, learner, Budget(steps, None, limit), stats, **options))


def watch(driver, learner, steps, hold=1):
    """Teach it an episode of random actions, which is quicker than letting it plan."""
    rng, readings = np.random.default_rng(learner.memory.seen), driver.reset()
    for action in rng.integers(len(driver.description.actions), size=steps // hold).repeat(hold):
        after, reward, *_ = driver.step(int(action))
        learner.observe(Transition(readings, int(action), reward, after, False))
        readings = after
    learner.end_episode()


def test_it_balances_a_pole_at_the_first_try():
    driver = GymDriver.make("CartPole-v1")
    stats, _ = run(driver, new(driver), 150)
    assert stats.current_length == 150


def test_it_finds_a_goal_although_moving_costs():
    driver = GymDriver.make("MountainCarContinuous-v0")
    stats, _ = run(driver, new(driver), 200)
    assert stats.returns[0] > 80


def test_it_copes_with_a_delay_a_noisy_reward_and_a_useless_sensor():
    driver = Oven(seed=0)
    _, steps = run(driver, new(driver), 120)
    assert np.mean([abs(step.readings[0] - 60) for step in steps[-30:]]) < 4


def test_it_learns_an_action_that_acts_ten_steps_late():
    driver = Oven(seed=0, decoys=0, delay=10)
    learner = new(driver)
    watch(driver, learner, 120)
    effects = learner.model.dynamics.regression.linear[0, learner.model.features.actions]
    assert np.argmax(effects[1::2] - effects[::2]) == 10


def test_a_few_glitches_do_not_bend_its_forecasts():
    class Glitchy(Slider):
        def step(self, action):
            outcome = super().step(action)
            return outcome._replace(readings=(2.0,)) if self.steps % 25 == 0 else outcome

    driver = Glitchy()
    learner = new(driver)
    watch(driver, learner, 120)
    moves = [learner.forecast((driver.x,), action).readings[0] - driver.x for action in range(3)]
    assert moves == pytest.approx([-0.05, 0, 0.05], abs=0.01)


def test_a_reward_with_sharp_edges_is_still_seen_to_depend_on_the_readings():
    driver = Propeller(seed=0)
    learner = new(driver)
    watch(driver, learner, 150, hold=8)
    for _ in range(5):
        watch(driver, learner, 50, hold=8)
        assert learner.model.reward_evidence > TUNING.evidence


@pytest.mark.parametrize(("later", "searches"), [(-1.0, True), (0.0, False)])
def test_keeping_still_starts_a_search_only_if_the_rewards_are_poor(later, searches):
    learner, stances = new(Slider()), set()
    path = [*np.linspace(-1 - later, later, 21), *[later] * 30]
    for before, after in pairwise(path):
        learner.observe(Transition((before,), 0, after, (after,), False))
        stances.add(learner.objective.stance(learner.model) if before == after else None)
    assert (Stance.SEARCHING in stances) == searches


def test_a_long_balance_does_not_make_it_forget_how():
    driver = Delayed(SimulatorDriver(BallBeamSettings(), seed=0), period_ms=100)
    learner, kept_history = new(driver), []
    for _ in drive(driver, learner, Budget(450), RunStatistics()):
        kept_history.append(learner.model.dynamics.name.endswith("with history"))
    assert all(kept_history[100:])


def test_it_leaves_a_local_optimum_although_steps_pay():
    driver = Swing(seed=0)
    _, steps = run(driver, new(driver), 220)
    assert np.mean([step.outcome.reward for step in steps[-20:]]) > 0.9


def test_it_forecasts_the_reward_of_a_target_that_it_has_never_had():
    driver = Servo(seed=0)
    learner = new(driver)
    run(driver, learner, 160, limit=40)
    places = np.linspace(-1, 1, 21)
    rewards = [learner.forecast((place, 0.3), 1).reward for place in places]
    assert places[np.argmax(rewards)] == pytest.approx(0.3, abs=0.11)


def test_runs_of_steps_show_the_inertia_that_noise_hides():
    rng = np.random.default_rng(0)
    pushes = np.diff(np.sin(np.arange(403) / 20) + rng.normal(0, 0.1, 403))
    changes = np.diff(pushes.cumsum().cumsum() + rng.normal(0, 1, 402))
    x = np.c_[changes[:-1], pushes[2:]]
    data = Data(
        x, changes[1:], np.zeros(400, bool), np.zeros(400), np.zeros(2), np.ones(2), 0.0, 1.0
    )
    process, inertia = GaussianProcess(np.zeros(2), np.arange(2), np.arange(0)), {}
    for _ in range(5):
        process.tune(data, rng)
    for with_runs in False, True:
        process.fit(data, with_runs)
        inertia[with_runs] = process.function.linear[0]
    assert inertia[False] + 0.3 < inertia[True] < 1


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_units_do_not_matter(unit):
    driver = Slider(unit)
    run(driver, new(driver), 70)
    assert driver.x == pytest.approx(0.5, abs=0.06)


def test_it_relearns_a_robot_that_is_rewired_in_mid_run():
    slider = Slider()
    driver, learner = Rewired(slider, after=80), new(slider)
    run(driver, learner, 80, limit=20)
    assert learner.model.changes_noticed == 0
    _, steps = run(driver, learner, 100, limit=20)
    assert learner.model.changes_noticed > 0
    ends = [step.outcome.readings[0] for step in steps if step.ends_episode]
    assert np.median(ends[-3:]) == pytest.approx(0.5, abs=0.06)


def test_it_follows_a_reward_that_moves():
    class Fickle(Slider):
        def step(self, action):
            outcome = super().step(action)
            return outcome._replace(reward=-abs(self.x - 0.1)) if self.steps > 80 else outcome

    driver = Fickle()
    run(driver, new(driver), 160, limit=20)
    assert driver.x == pytest.approx(0.1, abs=0.06)


def test_the_robot_overrules_a_rehearsal():
    slider = Slider()
    _, rehearsal = run(Rewired(Slider(), after=0), new(slider), 60, limit=20)
    learner = new(slider)
    for step in rehearsal:
        teach(learner, step)
    learner.end_rehearsal()
    run(slider, learner, 80, limit=20)
    assert slider.x == pytest.approx(0.5, abs=0.06)


def test_it_looks_again_for_a_goal_that_has_moved():
    class Errand(Slider):
        goal = 0.5

        def step(self, action):
            readings, *_ = super().step(action)
            arrived = abs(self.x - self.goal) < 0.08
            return Outcome(readings, float(arrived), arrived)

    driver = Errand()
    learner = new(driver)
    assert run(driver, learner, 130)[0].lengths[-1] <= 10
    driver.goal = -0.5
    stats = RunStatistics()
    list(drive(driver, learner, Budget(700, episodes=3), stats))
    assert stats.episodes == 3
    assert stats.lengths[-1] <= 10


@pytest.mark.parametrize(
    ("sensor", "actions", "read"),
    [
        (Sensor("stuck", "continuous", 3, 3), 1, lambda rng: 3.0),
        (Sensor("switch", "discrete", 0, 1), 32, lambda rng: float(rng.integers(2))),
        (Sensor("wild", "continuous", -np.inf, np.inf), 2, lambda rng: rng.normal() ** 15),
    ],
)
def test_robots_that_make_no_sense_still_get_actions_and_finite_forecasts(sensor, actions, read):
    robot = Description("odd", (sensor,), tuple(map(str, range(actions))))
    learner, rng = Smooth(robot, Smooth.Settings(), 0), np.random.default_rng(0)
    readings = (read(rng),)
    for step in range(1, actions + 20):
        action, after, ended = learner.choose(readings, step), (read(rng),), step % 7 == 0
        assert action in range(actions)
        forecast = learner.forecast(readings, action)
        assert np.isfinite([*forecast.readings, forecast.reward]).all()
        learner.observe(Transition(readings, action, read(rng), after, ended))
        if ended:
            learner.end_episode()
        readings = after


def test_it_stops_short_of_a_jam():
    driver = Slider(jams_past=0.32)
    learner = new(driver)
    _, steps = run(driver, learner, 120)
    assert any(step.failed for step in steps[:60])
    assert not any(step.failed for step in steps[60:])
    assert driver.x > 0.1
    assert 2 not in learner.safe_actions((0.3,))


def test_a_robot_whose_every_step_fails_has_all_its_actions_tried():
    learner, tried = new(Slider()), set()
    for step in range(1, 13):
        action = learner.choose((0.0,), step)
        learner.observe_failure((0.0,), action)
        learner.end_episode()
        tried.add(action)
    assert tried == {0, 1, 2}


@pytest.fixture(scope="module")
def recorded():
    driver = Puck(seed=0)
    learner = new(driver)
    return driver, learner, run(driver, learner, 60, limit=35)[1]


def replayed(driver, steps):
    learner = new(driver)
    for step in steps:
        teach(learner, step)
    return learner


def goes_on_alike(learner, steps):
    for step in steps:
        assert learner.choose(step.readings, step.number) == step.action
        teach(learner, step)


@pytest.mark.parametrize("cut", [5, 30, 35])
def test_it_resumes_exactly(recorded, cut):
    driver, _, steps = recorded
    with threadpool_limits(limits=2):
        goes_on_alike(replayed(driver, steps[:cut]), steps[cut:])


def test_it_resumes_exactly_past_lost_and_failed_steps():
    driver = Slider(jams_past=0.32, loses_every=17)
    _, steps = run(driver, new(driver), 60)
    goes_on_alike(replayed(driver, steps[:40]), steps[40:])


def test_questions_change_no_later_choice(recorded):
    driver, _, steps = recorded
    learner = replayed(driver, steps[:20])
    for step in steps[20:30]:
        learner.choose((0.9, 0.9), step.number)
        learner.perform(step.readings, step.number)
        learner.forecast(step.readings, 1)
        learner.explain()
        teach(learner, step)
    goes_on_alike(learner, steps[30:])


def test_observing_never_plans(recorded, mocker):
    driver, _, steps = recorded
    search = mocker.patch.object(planner, "search", wraps=planner.search)
    learner = replayed(driver, steps)
    learner.forget_plan()
    assert search.call_count == 0
    learner.choose(steps[-1].outcome.readings, 61)
    assert search.call_count == 1


def test_a_snapshot_in_mid_episode_keeps_the_plans_owed(recorded):
    driver, _, steps = recorded
    saved, restored = replayed(driver, steps[:25]), new(driver)
    nodes, arrays = StateCodec(saved.state_classes(), (saved.robot, saved.settings)).encode(
        saved.save_state()
    )
    codec = StateCodec(restored.state_classes(), (restored.robot, restored.settings))
    restored.restore_state(codec.decode(json.loads(json.dumps(nodes)), [a.copy() for a in arrays]))
    goes_on_alike(restored, steps[25:])


def test_a_run_is_recalled_from_its_snapshot(tmp_path, mocker):
    train("ball-beam", learner="smooth", max_steps=30, out=tmp_path / "run")
    taught = mocker.patch.object(recalling, "teach")
    with Journal(tmp_path / "run") as journal:
        learner = recalling.recall(journal)
    assert (taught.call_count, learner.memory.seen) == (0, 30)
    run(Slider(), learner, 3)


def test_nothing_compiles_after_the_first_move(recorded):
    kernels = [each for each in vars(compiled).values() if is_jitted(each)]
    assert len(compiled.search.signatures) == 1
    assert all(len(each.signatures) <= 1 for each in kernels)


def test_performing_learns_nothing():
    driver = Slider()
    learner = new(driver)
    run(driver, learner, 50, limit=25)
    before = learner.forecast((0.1,), 2)
    run(driver, learner, 20, limit=20, learning=False)
    assert driver.x == pytest.approx(0.5, abs=0.06)
    assert learner.forecast((0.1,), 2) == before
    assert before.readings == pytest.approx((0.15,), abs=0.002)
    assert before.reward == pytest.approx(-0.35, abs=0.02)


def test_the_report_sets_forecasts_against_what_happened(recorded):
    _, learner, steps = recorded
    accuracy, latest, _ = learner.explain()
    name, miss, miss_of_no_change = accuracy.rows[0]
    assert name == "x"
    assert float(miss) < float(miss_of_no_change)
    assert latest.rows[-1][1].endswith(f"→ {steps[-1].outcome.readings[0]:.3g}")


def test_it_forecasts_across_the_wrap_of_an_angle():
    driver = Turntable(seed=0)
    learner, readings = new(driver), driver.reset()
    for step in range(90):
        action = 1 if step % 5 == 0 else 2
        forecast, outcome = learner.forecast(readings, action), driver.step(action)
        if step > 50:
            assert abs((forecast.readings[0] - outcome.readings[0] + 180) % 360 - 180) < 3
        learner.observe(Transition(readings, action, 0.0, outcome.readings, False))
        readings = outcome.readings
    assert learner.model.features.angles == Angles(wrapping=(0,))


def test_two_sensors_are_an_angle_only_while_they_stay_on_the_circle():
    sensors = tuple(Sensor(name, "continuous", -1, 1) for name in "ab")
    learner = Smooth(Description("pair", sensors, ("go",)), Smooth.Settings(), 0)
    learner.observe(Transition((1.0, 0.0), 0, 0.0, (0.8, 0.6), False))
    assert learner.model.features.angles.pairs == (0,)
    learner.observe(Transition((0.8, 0.6), 0, 0.0, (0.5, 0.5), False))
    assert learner.model.features.angles.pairs == ()


def test_a_full_memory_keeps_rare_places():
    memory = Memory(sensors=1)
    for number in range(2 * TUNING.capacity):
        memory.add(step_from((9.0 if number == 3 else 0.0,), None))
    assert memory.size == TUNING.capacity
    assert 3 in memory.rows["number"]
    assert memory.rows["number"][-1] == 2 * TUNING.capacity - 1


def test_the_likelihoods_gradient_matches_its_differences():
    rng = np.random.default_rng(0)
    x, first = rng.normal(size=(20, 3)), rng.random(20) < 0.5
    data = Data(x, np.sin(x[:, 0]), first, rng.random(20) / 9, np.zeros(3), np.ones(3), 0.0, 1.0)
    process = GaussianProcess(np.zeros(3), np.arange(3), np.arange(2))

    def likelihood(nudge):
        process.theta = process.prior + nudge
        k = process._covariance(data)[0]
        return -(data.y @ np.linalg.solve(k, data.y) + np.linalg.slogdet(k)[1]) / 2

    gradient, nudges = process._gradient(data), 1e-5 * np.eye(len(process.prior))
    differences = [(likelihood(nudge) - likelihood(-nudge)) / 2e-5 for nudge in nudges]
    assert gradient == pytest.approx(differences, abs=1e-5)


def test_it_objects_past_its_limits():
    robot, settings = Oven(seed=0, decoys=15).description, Smooth.Settings()
    assert Smooth.objection(robot, settings) is None
    assert "16 sensors, not 17" in Smooth.objection(Oven(0, decoys=16).description, settings)
    many = replace(robot, actions=tuple(map(str, range(33))))
    assert "32 unrelated actions, not 33" in Smooth.objection(many, settings)
    levels = replace(many, action_values=tuple((float(k),) for k in range(33)))
    assert Smooth.objection(levels, settings) is None
