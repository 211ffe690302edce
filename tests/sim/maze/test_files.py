import csv
from pathlib import Path

import pytest

from controller.config import load_config
from firmware_protocol.errors import BadInput
from sim.maze.files import MAX_FILE_BYTES, draw_maze, parse_maze
from sim.maze.generate import random_layout

COLLECTION = Path(__file__).parents[4] / "shared" / "mazes"

GRID = "#####\n#S#G#\n#...#\n#####\n"
ART = "+---+---+\n| S | G |\n+   +   +\n|       |\n+---+---+\n"
NUMBERS = "0 0 0 0 1 1\n0 1 1 1 0 1\n1 0 0 1 1 0\n1 1 1 1 0 1\n"
OPEN_SIDES = "3\n1,5,6\n0,1,12\n0,0,0\n"
UNSURVEYED = "+---+---+---+\n| S . G     |\n+   + . +   +\n|           |\n+---+---+---+\n"

HABITS = {
    "a byte order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "trailing blanks": lambda text: text.replace("\n", " \t\n") + "\n\n",
    "no final newline": str.rstrip,
    "pasted from a page": lambda text: text.replace(" ", "\xa0"),
    "lower case": str.lower,
    "a title": lambda text: "Bench 2, Zoë's maze\n\n" + text,
    "a commented title": lambda text: "# the small one\n" + text,
    "a year for a title": lambda text: "2016\n" + text,
    "an indent": lambda text: "".join(f"\t{line}\n" for line in text.splitlines()),
    "double spacing": lambda text: text.replace("\n", "\n\n"),
}


def load(tmp_path, content, *overrides):
    path = tmp_path / "maze.txt"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_config(path, overrides).world


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize(
    ("text", "moves"), [(GRID, 4), (ART, 3), (NUMBERS, 2), (OPEN_SIDES, 4), (UNSURVEYED, 5)]
)
def test_a_file_as_people_save_it_gives_the_clean_maze(tmp_path, text, moves, habit):
    goal = ["world.goals=[[1, 1]]"] if text == NUMBERS else []
    world = load(tmp_path, HABITS[habit](text), *goal)
    assert world.maze == load(tmp_path, text, *goal).maze
    assert world.optimum() == moves


def test_a_binary_maze_runs_north_first_from_the_south_west(tmp_path):
    cells = bytearray(256)
    cells[0], cells[16] = 2, 8  # A wall east of the start.
    maze = load(tmp_path, bytes(cells)).maze
    assert maze.exits((0, 0)) == [(0, 1)]
    assert maze.goals == ((7, 7), (7, 8), (8, 7), (8, 8))


def test_wall_art_is_read_back_as_it_was_drawn():
    maze = random_layout(rooms=5, loops=0.2, seed=3)
    assert parse_maze(draw_maze(maze)) == maze


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "found no maze"),
        (GRID.replace("#...#", "#..#"), "line 3 is too short"),
        (GRID.replace("#...#", "#.\t.#"), "line 3 holds a tab"),
        (GRID.replace("#...#", "#.x.#"), "line 3 holds 'X'"),
        (GRID.replace("#...#", "#.#.#"), "cannot be reached"),
        (GRID.replace("#...#", "#S..#"), "one start"),
        (GRID.replace("G", "."), "a G for the goal"),
        (GRID.replace("#####\n#S", "##x##\n#S"), "line 1"),
        (GRID.encode("utf-16"), "UTF-8"),
        (ART[:-10], "stops short at line 4"),
        (ART.replace("+   +   +", "+-- +   +"), "line 3"),
        (ART.replace("+---+---+\n| S", "+--+--+\n| S"), "line 1 "),
        (OPEN_SIDES.replace("0,0,0\n", ""), "given as 3, but 2 lines"),
        (OPEN_SIDES.replace("12", "16"), "line 3 should hold 3 numbers"),
        (OPEN_SIDES.replace("12", "4"), "disagree"),
        ("3\n1,4,0\n0,0,0\n0,0,0\n", r"the centre, \(1, 1\), as no other is marked.*world.goals"),
        (NUMBERS + "1 1 1 1 0 1\n", "second time"),
        (NUMBERS.replace("1 0 0 1 1 0\n", ""), r"cell \(1, 0\) is missing"),
        (NUMBERS.replace("0 0 0 0 1 1", "0 0 1 0 1 1"), "disagree"),
        (NUMBERS + "99999999 0 1 1 1 1\n", "limit of 512"),
        ("#" * 600 + "\n", "limit of 512"),
        ("#" * (MAX_FILE_BYTES + 1), "larger than the limit"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_a_bad_maze_is_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises(BadInput, match=cause) as refusal:
        load(tmp_path, content)
    assert "maze.txt" in str(refusal.value)


@pytest.mark.skipif(not COLLECTION.exists(), reason="no collection of contest mazes in ../shared")
def test_contest_mazes_have_their_known_shortest_paths():
    rows = list(csv.DictReader((COLLECTION / "expected.csv").read_text().splitlines()))
    assert rows
    for row in rows:
        if row["shortest_path"]:
            assert load_config(COLLECTION / row["file"]).optimum() == int(row["shortest_path"])
        else:
            with pytest.raises(BadInput, match=row["note"].removeprefix("refuse: ")):
                load_config(COLLECTION / row["file"])
