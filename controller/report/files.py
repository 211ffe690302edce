"""Writing results where the user asked, or where they replace nothing."""

import itertools
from pathlib import Path

from firmware_protocol.errors import BadInput, RunFailed


def free_path(stem: str, suffix: str = "") -> Path:
    """The first `runs/STEM-N` that is not taken."""
    paths = (Path("runs", f"{stem}-{number}{suffix}") for number in itertools.count(1))
    return next(path for path in paths if not (path.exists() or path.is_symlink()))


def check_file_name(path: Path, suffixes: tuple[str, ...]) -> None:
    """Refuse a slip of the hand before the work, and before it could replace a journal or task."""
    if path.is_dir() or path.suffix.lower() not in suffixes:
        raise BadInput(f"Cannot write to {path}: name a file ending in {' or '.join(suffixes)}.")


def write(path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise RunFailed(
            f"Cannot write {path}: {error.strerror}. Choose another place with --out."
        ) from None
