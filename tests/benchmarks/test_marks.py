import numpy as np
import pytest
from scipy.optimize import approx_fprime

import tolman
from benchmarks import marks, steps_to_mark
from benchmarks.marks import Meter, Result, Task
from benchmarks.peers import gp_mpc
from benchmarks.peers.sparse_gp import negative_log_likelihood


def metered(lengths, task):
    """Each step pays 1."""
    meter = Meter(task)
    for length in lengths:
        for step in range(1, length + 1):
            meter.add(1.0, step == length)
    return meter.result


@pytest.mark.parametrize(
    ("lengths", "budget", "expected"),
    [
        ([10] * 5, 99, Result(True, 50, 0)),
        ([20] * 4, 99, None),
        ([1, 2, 6, 14, 9, 11, 10, 30], 99, Result(True, 53, 3)),
        ([10] * 5, 50, Result(True, 50, 0)),
        ([10] * 5, 49, Result(False, 49, 49)),
        ([9] * 20, 99, Result(False, 99, 99)),
    ],
)
def test_the_mark_is_a_mean_of_five_whole_episodes_within_the_budget(lengths, budget, expected):
    assert metered(lengths, Task(10, budget)) == expected


def test_every_environments_steps_count_and_the_earliest_start_begins_the_five():
    meter = Meter(Task(1.8, 99))
    for tick in range(1, 9):
        meter.add(1.0, True, environment=0)
        meter.add(1.0, tick == 5, environment=1)
    assert meter.result == Result(True, 10, 1)


def test_a_learner_is_measured_on_the_episodes_that_training_has(monkeypatch, tmp_path):
    monkeypatch.setitem(marks.TASKS, "CartPole-v1", Task(25, 2000))
    result = steps_to_mark.trial("CartPole-v1", "random", 3)
    run = tolman.train(
        "gym:CartPole-v1", learner="random", seed=3, max_steps=result.steps, out=tmp_path / "run"
    )
    lengths = run.episode_lengths
    means = np.convolve(lengths, np.ones(5), "valid") / 5
    assert means[-1] >= 25 > max(means[:-1])
    assert result == Result(True, sum(lengths), sum(lengths[:-5]))


def test_rows_mark_misses_and_compare_with_the_best_peer_on_reported_seeds(tmp_path):
    def hit(steps):
        return Result(True, steps, steps - 100)

    path = tmp_path / "marks.csv"
    path.write_text("header\n", "utf-8")
    peers = {
        "steady": {1000: hit(800), 1001: hit(800), 1002: hit(800), 0: hit(100)},
        "erratic": {1000: hit(400), 1001: hit(400), 1002: Result(False, 4000, 4000)},
        "GP-MPC": {1000: hit(100), 1001: hit(100), 1002: hit(100)},
    }
    for peer, runs in peers.items():
        marks.record_trials("task", peer, runs, runs.get, path)
    ours = {"ours": dict.fromkeys((1000, 1001, 1002), hit(200))}
    rows = {row[1]: row[2:] for row in steps_to_mark.rows("task", ours, marks.read_records(path))}
    assert rows["ours"] == ["3 of 3", "200 / 200", "100 / 100", "0.50 / 0.25", "2.00 / 2.00"]
    assert rows["steady"][:2] == ["3 of 3", "800 / 800"]
    assert rows["erratic"][:2] == ["2 of 3", "400 / over 1,600"]


def test_the_marginal_likelihoods_gradient_matches_its_differences():
    rng = np.random.default_rng(0)
    x, y, logs = rng.normal(size=(20, 3)), rng.normal(size=20), rng.normal(0, 0.3, 6)
    differences = approx_fprime(logs, lambda at: negative_log_likelihood(at, x, y)[0])
    assert negative_log_likelihood(logs, x, y)[1] == pytest.approx(differences, abs=1e-4)


def test_gp_mpc_swings_the_pendulum_up_in_its_first_episode(monkeypatch):
    monkeypatch.setattr(marks, "EPISODES", 1)
    monkeypatch.setitem(marks.TASKS, "Pendulum-v1", Task(-300, 200))
    assert gp_mpc.trial("Pendulum-v1", 0).reached
