"""Tolman's four packages have common names, which a user's own modules may hide."""

import importlib.util
import sys
from pathlib import Path

PACKAGES = ("controller", "drivers", "sim", "firmware_protocol")


def hidden_by(package: str) -> str | None:
    """The file that `import package` gives in place of Tolman's, if any. Nothing is imported."""
    if package in sys.modules:
        origin = getattr(sys.modules[package], "__file__", None)
    else:
        origin = getattr(importlib.util.find_spec(package), "origin", None)
    if origin is None:
        return f"another module named {package}"
    root = Path(origin).parent.parent
    together = all((root / each / "__init__.py").is_file() for each in PACKAGES)
    return None if together and Path(origin).name == "__init__.py" else str(origin)


def require_unhidden() -> None:
    """Raises ImportError, since TolmanError may itself be out of reach."""
    for package in PACKAGES:
        if rival := hidden_by(package):
            raise ImportError(
                f"Tolman's package {package} is hidden by {rival}. "
                f"Rename that, for instance to my_{package}."
            )
