"""No command loses a user's file, whether it succeeds or fails."""

import errno
import os

import pytest

from controller import train
from controller.cli import papers
from controller.report.files import write
from tests.commands import tolman


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        ["report", "run", "--out", "out/page.html"],
        ["calibrate", "run", "--out", "out/fit.yaml"],
        ["compare", "chain", "--learners=q", "--seeds=1", "--workers=1", "--plot", "out/plot.svg"],
    ],
    ids=lambda command: command[0],
)
def test_a_full_disk_leaves_no_file_and_keeps_an_earlier_one(here, command):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    def on_a_full_disk():
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(os, "fsync", fail)
            assert "No space left" in tolman(*command).err

    train("gripper", learner="random", max_steps=50, out="run")
    on_a_full_disk()
    assert contents(here / "out") == {}
    assert tolman(*command).status == 0
    earlier = contents(here / "out")
    train("gripper", learner="random", max_steps=60, out="other")
    command[1] = command[1].replace("run", "other")
    on_a_full_disk()
    assert contents(here / "out") == earlier


@pytest.mark.skipif(os.name == "nt", reason="needs symbolic links and POSIX modes")
def test_a_replaced_file_keeps_its_mode_and_the_links_to_it(here):
    (here / "page.html").touch(0o640)
    (here / "link.html").symlink_to("page.html")
    write(here / "link.html", b"new")
    assert (here / "page.html").read_bytes() == b"new"
    assert (here / "page.html").stat().st_mode & 0o777 == 0o640


class Paper:
    """Stands in for minutes of experiments."""

    paper, claims = "A paper", ()

    def __init__(self):
        self.figures = {"figure": []}

    def waste_rows(self):
        return [["Learner"], ["q"]]

    def as_markdown(self):
        return "# Results"


@pytest.fixture
def notes(here, monkeypatch):
    monkeypatch.setattr(papers, "reproduce", lambda *_: [Paper()])
    monkeypatch.setattr(papers, "draw", lambda *_: os.urandom(8))
    (here / "notes").mkdir()
    return here / "notes"


def run_papers():
    return tolman("papers", "--out", "notes", "--workers", "1")


def test_papers_replaces_its_own_results_until_someone_edits_them(notes):
    assert run_papers().status == run_papers().status == 0
    assert set(contents(notes)) == {"results.md", "figure.png"}
    ours = (notes / "results.md").read_bytes()
    for text in (b"My own results\n", ours + b"My remarks\n", b"My title\n" + ours):
        (notes / "results.md").write_bytes(text)
        assert run_papers().status == 2
        assert (notes / "results.md").read_bytes() == text


def test_papers_writes_beside_a_figure_that_is_not_its_own(notes):
    (notes / "figure.png").write_bytes(b"mine")
    assert "figure-1.png" in run_papers().out
    assert contents(notes)["figure.png"] == b"mine"
