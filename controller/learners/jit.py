"""Numba's compiler, as the learners use it."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])


def jit(**options: Any) -> Callable[[_Function], _Function]:
    """`numba.njit`, with a disk cache wherever one can be written.

    The cache notices edits to a function's own file only, so call no compiled code in another.
    """

    def decorate(function: _Function) -> _Function:
        try:
            return cast(_Function, numba.njit(cache=True, **options)(function))
        except RuntimeError:  # The installation and the home folder are both read-only.
            return cast(_Function, numba.njit(**options)(function))

    return decorate
