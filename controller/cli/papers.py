"""`tolman papers`."""

import hashlib
from pathlib import Path

from controller.cli.batch import Workers, progress_bar
from controller.cli.terminal import say
from controller.experiments.papers import reproduce
from controller.experiments.papers.findings import Findings
from controller.experiments.tables import aligned
from controller.experiments.workers import local_workers
from controller.report.files import free_path, write
from controller.report.plots import draw
from firmware_protocol.errors import BadInput

_RESULTS = "results.md"

# The last line of the results lists the digests of what was written. A file that still has one of
# them holds nothing of a user's, and may be replaced.
_DIGESTS = b"\n<!-- Written by tolman papers: "


def papers(*, out: Path | None = None, workers: Workers = None) -> None:
    """Run both papers' experiments again, and judge each of their claims.

    Parameters
    ----------
    out
        A folder for the figures and results.md. By default, a new one under runs/.
    """
    if out is not None and out.is_file():
        raise BadInput(f"{out} is a file. Name a folder with --out.")
    if out is not None and not _is_replaceable(out / _RESULTS):
        raise BadInput(
            f"{out / _RESULTS} exists, and is not as this command left it. "
            "Move it, or choose another --out."
        )
    with local_workers(workers) as executor, progress_bar() as progress:
        findings = reproduce(executor, progress)
    for paper in findings:
        say(f"{paper.paper}\n")
        for claim in paper.claims:
            say(f"{claim.text}: {claim.verdict.upper()}\n    {claim.measured}")
        say(f"\n{aligned(paper.waste_rows())}\n")

    folder = out or free_path("papers")
    _save(findings, folder)
    say(f"Figures and tables: {folder}")


def _save(findings: list[Findings], folder: Path) -> None:
    text = "\n\n".join(paper.as_markdown() for paper in findings)
    files = {folder / _RESULTS: f"{text}\n".encode()}
    for paper in findings:
        files |= {folder / f"{name}.png": draw(each, "png") for name, each in paper.figures.items()}
    files[folder / _RESULTS] += _DIGESTS + b" ".join(map(_digest, files.values())) + b" -->\n"
    taken = {path for path in files if not _is_replaceable(path)}
    for path, content in files.items():
        place = free_path(path.stem, path.suffix, folder) if path in taken else path
        write(place, content)
        if path in taken:
            say(f"{path} holds something else, so the new one is {place}.")


def _is_replaceable(path: Path) -> bool:
    if not path.exists():
        return True
    results = path.with_name(_RESULTS)
    text, _, last_line = (results.read_bytes() if results.is_file() else b"").partition(_DIGESTS)
    digests, _, added = last_line.partition(b" -->")
    content = text + added.strip() if path == results else path.read_bytes()
    return _digest(content) in digests.split()


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest()[:12].encode()
