"""Finding users' own learners and environments."""

import sys
from pathlib import Path


def search_working_folder() -> None:
    """An installed command does not look there by itself, and that is where users keep them."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
