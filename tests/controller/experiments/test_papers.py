"""`tolman papers` at full size, against figures from an independent build of the same rules."""

import pytest

from controller.cli import run

# Wasted steps, median and mean, and the late length.
EXPECTED = {
    "chain dsg": (1_940, 2_030, 15.9),
    "chain q": (1_900, 1_950, 12.9),
    "gripper dsg": (3_270, 3_430, 22.0),
    "gripper q": (4_930, 5_100, 28.1),
    "h-maze shortest-path": (480, 600, 15.5),
    "h-maze q": (3_950, 4_080, 17.6),
    "m-maze shortest-path": (940, 1_120, 11.4),
    "m-maze q": (160_000, 160_000, 1_650),
}


def test_the_papers_are_reproduced(tmp_path):
    assert run(["papers", "--out", str(tmp_path), "--workers", "1"]) == 0
    lines = (tmp_path / "results.md").read_text().splitlines()
    cells = [line.strip("| ").split(" | ") for line in lines if line.startswith("| ")]
    rows = {first: rest for first, *rest in cells}

    for label, expected in EXPECTED.items():
        measured = [float(cell.replace(",", "")) for cell in rows[label][1:]]
        assert measured == pytest.approx(expected, rel=0.25), label

    verdicts = {first: rest[1] for first, rest in rows.items() if ": " in first}
    assert len(verdicts) == 15
    assert {claim: verdict for claim, verdict in verdicts.items() if verdict != "holds"} == {
        "Chain: DSG is more efficient, over the first 100 episodes": "a tie",
        "H: the method does not reach the optimum": "does not hold",
        "M: some later episodes still take many steps": "in some trials",
    }
    figures = {path.stem for path in tmp_path.glob("*.png")}
    assert figures == {"kimura-4", "kimura-6", "kwon-11", "kwon-13", "kwon-14"}
