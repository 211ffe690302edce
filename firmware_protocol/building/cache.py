"""Build products, kept under a hash of everything that went into them."""

import hashlib
import tempfile
from collections.abc import Callable
from pathlib import Path

import platformdirs

from firmware_protocol.errors import RunFailed


def cached(name: str, ingredients: object, build: Callable[[Path], Path]) -> Path:
    """The file that `build` makes in a scratch folder, built once for each `repr(ingredients)`."""
    folder = platformdirs.user_cache_path("tolman")
    digest = hashlib.sha256(repr(ingredients).encode()).hexdigest()[:20]
    product = folder / f"{digest}-{name}"
    try:
        if not product.exists():
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                # One rename, so that another process never sees half a file.
                build(Path(scratch)).replace(product)
    except OSError as error:
        raise RunFailed(
            f"Cannot build in {folder}: {error.strerror}. Set XDG_CACHE_HOME to a writable folder."
        ) from None
    return product
