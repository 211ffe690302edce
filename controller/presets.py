"""The tasks that have a name: the files in `configs/`."""

from pathlib import Path

PRESETS = {path.stem: path for path in sorted(Path(__file__).parents[1].glob("configs/*.yaml"))}
