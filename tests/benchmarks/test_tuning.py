import math
from functools import partial

import pytest

from benchmarks import continuous, discrete, mazes
from benchmarks.comparison import STARTS, TUNED, Trial, read_records, tune
from benchmarks.tuning import TUNING_SEEDS, Tuning, search

ROWS = {row.name: row for row in (*continuous.ROWS, *discrete.ROWS, *mazes.ROWS)}
SEARCHES = {
    (row.name, peer.name): (row, peer)
    for row in ROWS.values()
    for peer in row.peers
    if peer.grid and not row.tuned_on
}


def recorded(row, peer):
    return Tuning(**read_records(TUNED)[row.name][peer.name])


def distance_from(target, grid, kind, settings, seed):
    steps = sum(abs(grid[key].index(settings[key]) - grid[key].index(target[key])) for key in grid)
    return Trial(steps, True, ())


def test_each_search_has_a_record_and_nothing_else_has():
    def names(path):
        return {(row, peer) for row, peers in read_records(path).items() for peer in peers}

    assert len(ROWS) == len(continuous.ROWS) + len(discrete.ROWS) + len(mazes.ROWS)
    assert names(STARTS) <= names(TUNED) == set(SEARCHES)


@pytest.mark.parametrize(("row", "peer"), SEARCHES.values(), ids=map(" ".join, SEARCHES))
def test_the_search_can_reach_the_recorded_setting_and_the_ends_of_the_grid(row, peer):
    record = recorded(row, peer)
    assert record.grid_size == math.prod(map(len, peer.grid.values()))
    assert record.score <= record.start_score
    ends = [{key: values[end] for key, values in peer.grid.items()} for end in (0, -1)]
    for target in (record.settings, *ends):
        bowl = row._replace(trial=partial(distance_from, target, peer.grid))
        assert tune(bowl, peer).settings == target


@pytest.mark.parametrize("key", [("h", "R-max"), ("m-walls", "R-max over a window")])
def test_a_real_search_gives_its_record_again(key):
    assert tune(*SEARCHES[key]) == recorded(*SEARCHES[key])


def test_no_row_reports_on_a_tuning_seed():
    assert not {seed for row in ROWS.values() for seed in row.seeds} & set(TUNING_SEEDS)


@pytest.mark.parametrize("odd_seed", TUNING_SEEDS)
@pytest.mark.parametrize(("usual", "odd", "winner"), [(5, 20, "new"), (12, 0, "old")])
def test_no_one_seed_decides(odd_seed, usual, odd, winner):
    def cost(settings, seed):
        return 10 if settings["which"] == "old" else odd if seed == odd_seed else usual

    found = search(cost, {"which": ("old", "new")}, samples=0, start={"which": "old"})
    assert found.settings == {"which": winner}


def test_samples_escape_a_local_minimum_and_no_run_is_repeated():
    runs = []

    def cost(settings, seed):
        runs.append((settings["x"], seed))
        return (2, 9, 9, 9, 1)[settings["x"]]

    found = search(cost, {"x": range(5)}, samples=5, start={"x": 0})
    assert found == Tuning({"x": 4}, 1, 2, grid_size=5, settings_tried=5, runs=2 * 8 + 3 * 3)
    assert len(runs) == len(set(runs)) == found.runs
