"""Teach a small lab robot a task by trial and error.

This gathers the public names of Tolman's four packages. pytest imports it in every project, so
it imports none of them until a name is used.
"""

import importlib
from typing import Any

from tolman.packages import PACKAGES, require_unhidden


def __getattr__(name: str) -> Any:
    if name == "__all__":
        return __dir__()
    if not name.startswith("_"):
        require_unhidden()
        for package in map(importlib.import_module, PACKAGES):
            if name in package.__all__:
                globals()[name] = getattr(package, name)
                return globals()[name]
    raise AttributeError(f"module 'tolman' has no attribute {name!r}")


def __dir__() -> list[str]:
    require_unhidden()
    return sorted(name for each in PACKAGES for name in importlib.import_module(each).__all__)
