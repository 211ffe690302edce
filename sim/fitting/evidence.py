"""What goes into a fit, and what comes out."""

from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Steps:
    """Steps of known outcome, in order. `first` marks those that began an episode."""

    before: Floats
    actions: NDArray[np.int64]
    after: Floats
    first: Flags
    terminated: Flags

    def __len__(self) -> int:
        return len(self.actions)

    def __getitem__(self, rows: slice | Flags) -> Self:
        return type(self)(*(getattr(self, column.name)[rows] for column in fields(self)))


class Fit(NamedTuple):
    """A world's settings, and what the steps could not determine about them."""

    settings: dict[str, Any]
    undetermined: list[str]


class Fidelity(NamedTuple):
    """How well a world foretells steps: the share that it explains, and a score where 0 is best."""

    explained: float
    error: float
