"""The crawler, the line follower and the ball on its beam."""

import math
from statistics import fmean, stdev

import pytest

from benchmarks.yardsticks import TASKS, training_return, yardstick
from sim.ball_beam.world import LEVEL, TILT_RIGHT, BallBeamSettings
from sim.crawler.world import ELBOW_IN, ELBOW_OUT, SHOULDER_DOWN, CrawlerSettings
from sim.line.world import FORWARD, LineSettings, distance_to_tape, tape_at


@pytest.mark.parametrize(
    ("task", "at_random", "by_hand"),
    [
        ("crawler", pytest.approx(0.4, abs=3), pytest.approx(181.7, abs=0.5)),
        ("crawler-analog", pytest.approx(0.4, abs=3), pytest.approx(181.7, abs=0.5)),
        ("line", pytest.approx(-0.3, abs=2), pytest.approx(167, abs=2)),
        ("line-digital", pytest.approx(-0.3, abs=2), pytest.approx(162, abs=8)),
        ("ball-beam", pytest.approx(24.6, abs=8), pytest.approx(196, abs=1)),
        ("ball-beam-speed", pytest.approx(24.6, abs=8), pytest.approx(196, abs=1)),
    ],
)
def test_random_and_hand_coded_controllers_earn_their_known_returns(task, at_random, by_hand):
    assert yardstick(TASKS[task], episodes=30) == (at_random, by_hand)


def test_a_learner_that_acts_at_random_scores_about_zero():
    task = TASKS["ball-beam"]
    score = yardstick(task, episodes=30).score(training_return(task, "random", 0, from_step=200))
    assert score == pytest.approx(0, abs=0.06)


def test_the_crawler_moves_only_while_its_foot_is_down():
    world = CrawlerSettings(reward_noise=0, slip=0).build(seed=0)
    assert [world.step(action)[1] for action in (ELBOW_IN, ELBOW_OUT)] == [0, 0]
    for _ in range(4):
        world.step(SHOULDER_DOWN)
    pull, push = (world.step(action)[1] for action in (ELBOW_IN, ELBOW_OUT))
    assert pull > 2
    assert push == pytest.approx(-pull)


def test_the_distance_to_the_tape_is_that_to_its_nearest_point():
    tape = [tape_at(math.tau * point / 3000) for point in range(3000)]
    for x, y in tape[::100]:
        point = x + 1.0, y - 0.9
        nearest = min(math.dist(point, each) for each in tape)
        assert distance_to_tape(*point) == pytest.approx(nearest, abs=0.04)


def test_driving_straight_on_loses_the_line():
    world = LineSettings().build(seed=0)
    world.reset()
    rewards = [world.step(FORWARD)[1:] for _ in range(30)]
    assert rewards[0] == (1, False)
    assert (-5, True) in rewards


def test_a_tilted_beam_speeds_the_ball_up_as_a_rolling_sphere():
    world = BallBeamSettings(senses_speed=True, bias=0, noise=0).build(seed=0)
    speeds = [world.step(TILT_RIGHT)[0][1] for _ in range(5)]
    expected = 5 / 7 * 981 * math.sin(math.radians(4))
    assert (speeds[4] - speeds[3]) / 0.1 == pytest.approx(expected, rel=0.03)


def test_a_ball_at_rest_is_read_with_the_set_noise():
    world = BallBeamSettings(bias=0, noise=0.5).build(seed=0)
    positions = [world.step(LEVEL)[0][0] for _ in range(2000)]
    assert (fmean(positions), stdev(positions)) == pytest.approx((0, 0.5), abs=0.03)
