"""The Python programs in the docs, today's and those of release 0.1.0."""

import ast
import re
import runpy
import shutil
import sys
from pathlib import Path

import pytest

import tolman
from tolman.packages import PACKAGES

ROOT = Path(__file__).parents[1]
RELEASED = ROOT / "tests/fixtures/released-docs"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


@pytest.mark.parametrize(
    ("page", "printed"),
    [
        ("readme", r"\d+ steps wasted; [\d.]+ an episode, best [\d.]+\n\[\d+(, \d+){4}\]"),
        ("experiments", r"dsg learner.beta=0.5 \d+ \[.*\nq \d+ \["),
        ("runs", r"episode 3 ended at step \d+\n\('a0', 'a1', 'a2', 'a3'\) Step\("),
        ("tasks", r"\(array\(.*\), \{\}\) \(array\(.*\), 0.0, False, False, \{\}\)"),
    ],
)
def test_a_released_program_runs_unchanged(here, capsys, page, printed):
    runpy.run_path(str(RELEASED / f"{page}.txt"))
    assert re.search(printed, capsys.readouterr().out, re.DOTALL)


def test_the_released_learner_trains_and_resumes(here):
    shutil.copy(RELEASED / "learners.txt", "released_habit.py")
    run = tolman.train("chain", learner="released_habit:Habit", episodes=2)
    assert len(tolman.resume(run.folder, episodes=4).episode_lengths) == 4
    del sys.modules["released_habit"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_todays_programs_import_only_from_tolman(page):
    for program in re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL):
        assert "controller.envs" not in program
        for node in ast.walk(ast.parse(program)):
            if isinstance(node, ast.ImportFrom):
                assert node.module.partition(".")[0] not in PACKAGES
                if node.module == "tolman":
                    assert {alias.name for alias in node.names} <= set(tolman.__all__)
            elif isinstance(node, ast.Import):
                assert not {alias.name.partition(".")[0] for alias in node.names} & set(PACKAGES)
