"""Writing results where the user asked, or where they replace nothing."""

import contextlib
import errno
import itertools
import os
import secrets
import shutil
from pathlib import Path

from firmware_protocol.errors import BadInput, RunFailed


def free_path(stem: str, suffix: str = "", folder: Path = Path("runs")) -> Path:
    """The first `FOLDER/STEM-N` that is not taken."""
    paths = (folder / f"{stem}-{number}{suffix}" for number in itertools.count(1))
    return next(path for path in paths if not (path.exists() or path.is_symlink()))


def check_file_name(path: Path, suffixes: tuple[str, ...]) -> None:
    """Refuse a mistyped name before the work, and before it could replace a journal or task."""
    if path.is_dir() or path.suffix.lower() not in suffixes:
        raise BadInput(f"Cannot write to {path}: name a file ending in {' or '.join(suffixes)}.")


def write(path: Path, content: bytes) -> None:
    """All or nothing: after a failure, the file is as it was, or still absent."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _replace(Path(os.path.realpath(path)), content)
    except OSError as error:
        raise RunFailed(
            f"Cannot write {path}: {error.strerror}. Choose another place with --out."
        ) from None


def _replace(path: Path, content: bytes) -> None:
    exists = path.exists()
    # Renaming takes no notice of a file's being read-only, or a device.
    if exists and not (path.is_file() and os.access(path, os.W_OK)):
        raise OSError(errno.EACCES, "it is not a file that may be replaced")
    draft = path.with_name(f".tolman-{secrets.token_hex(8)}")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if exists:
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
