"""Finding users' own learners and environments."""

import filecmp
import importlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType

from firmware_protocol.errors import BadInput


def import_users_module(name: str) -> ModuleType:
    """Import an installed module, or one in the working folder.

    Raises BadInput if the folder's module is hidden by another of its name. Whatever the import
    itself raises is passed on.
    """
    if str(Path.cwd()) not in sys.path:  # An installed command does not look there by itself.
        sys.path.append(str(Path.cwd()))
    importlib.invalidate_caches()
    own = _in_working_folder(name)
    if own is not None and name != "__main__" and (rival := _rival_of(own, name)):
        top = name.partition(".")[0]
        yours = own.name if own.name == f"{name}.py" else f"folder {top}"
        raise BadInput(
            f"Your {yours} is hidden by another module named {top} ({rival}). "
            f"Rename yours, for instance to my_{top}, and use that name."
        )
    return importlib.import_module(name)


def _in_working_folder(name: str) -> Path | None:
    *packages, module = name.split(".")
    folder = Path.cwd().joinpath(*packages)
    files = folder / module / "__init__.py", folder / f"{module}.py"
    return next(filter(Path.is_file, files), None)


def _rival_of(own: Path, name: str) -> str | None:
    """Where Python would look in place of `own`, unless it holds the same code."""
    top, *inner = name.split(".")
    spec = sys.modules[top].__spec__ if top in sys.modules else importlib.util.find_spec(top)
    if spec is None:
        return None
    if inner:
        within = own.relative_to(Path.cwd() / top)
        found = [Path(folder, within) for folder in spec.submodule_search_locations or ()]
    else:
        found = [Path(spec.origin or "")]
    if any(file.is_file() and filecmp.cmp(file, own, shallow=False) for file in found):
        return None
    return spec.origin
