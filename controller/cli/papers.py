"""`tolman papers`."""

from pathlib import Path

from controller.cli.batch import Workers, progress_bar
from controller.cli.terminal import say
from controller.experiments.papers import reproduce
from controller.experiments.tables import aligned
from controller.experiments.workers import local_workers
from controller.report.files import free_path, write
from controller.report.plots import draw
from firmware_protocol.errors import BadInput


def papers(*, out: Path | None = None, workers: Workers = None) -> None:
    """Run both papers' experiments again, and judge each of their claims.

    Parameters
    ----------
    out
        A folder for the figures and results.md. By default, a new one under runs/.
    """
    if out is not None and out.is_file():
        raise BadInput(f"{out} is a file. Name a folder with --out.")
    with local_workers(workers) as executor, progress_bar() as progress:
        findings = reproduce(executor, progress)
    for paper in findings:
        say(f"{paper.paper}\n")
        for claim in paper.claims:
            say(f"{claim.text}: {claim.verdict.upper()}\n    {claim.measured}")
        say(f"\n{aligned(paper.waste_rows())}\n")

    folder = out or free_path("papers")
    text = "\n\n".join(paper.as_markdown() for paper in findings)
    write(folder / "results.md", f"{text}\n".encode())
    for paper in findings:
        for name, panels in paper.figures.items():
            write(folder / f"{name}.png", draw(panels, "png"))
    say(f"Figures and tables: {folder}")
