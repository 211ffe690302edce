"""A Gymnasium action space as a list of numbered actions."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from drivers.observation_spaces import bounds_of
from firmware_protocol.description import MAX_ACTIONS
from firmware_protocol.errors import BadInput
from firmware_protocol.names import fit_the_wire, spell_values

# Both extremes and the middle, which for a motor is standing still. Each further level multiplies
# the actions that a learner has to try.
DEFAULT_LEVELS = 3

_MOST_DIGITS, _FEWEST_DIGITS = 7, 3


class Actions:
    """Every combination of the space's numbers, the last changing fastest."""

    def __init__(
        self,
        task: str,
        space: gymnasium.Space[Any],
        names: Sequence[str] | None,
        levels: int | None,
    ) -> None:
        self._space = space
        self._grid = list(itertools.product(*_axes(task, space, names, levels)))
        self.values: tuple[tuple[float, ...], ...] = ()
        if isinstance(space, spaces.Discrete):  # Its numbers are labels, and may mean no amount.
            own = [str(number) for (number,) in self._grid]
        else:
            self.values = _rounded_to_fit(self._grid)
            own = list(map(spell_values, self.values))
        if names is not None and len(names) != len(own):
            raise BadInput(
                f"robot.actions gives {len(names)} of the {len(own)} names that {task} needs. "
                f"Give one for each of {', '.join(own)}, with commas between them."
            )
        self.names = tuple(names or own)

    def for_environment(self, action: int) -> Any:
        """A new array each time, since an environment may change it."""
        if isinstance(self._space, spaces.Discrete):
            return self._grid[action][0]
        return np.array(self._grid[action], self._space.dtype).reshape(self._space.shape or ())


def _axes(
    task: str, space: gymnasium.Space[Any], names: Sequence[str] | None, levels: int | None
) -> Sequence[Sequence[float]]:
    if (bounds := bounds_of(space)) is None:
        raise BadInput(
            f"{task} acts in a {type(space).__name__}. Tolman takes Discrete, MultiDiscrete, "
            "MultiBinary or Box actions."
        )
    ranges = list(zip(*(np.ravel(bound).tolist() for bound in bounds), strict=True))
    axes: Sequence[Sequence[float]]
    if isinstance(space, spaces.Box):
        if not space.is_bounded():
            raise BadInput(f"{task} acts in {space}. Give it finite bounds, to cut into levels.")
        levels = levels or _default_levels(len(ranges), names)
        whole = not np.issubdtype(space.dtype, np.floating)
        axes = [_cut(low, high, levels, whole) for low, high in ranges]
        advice = "Lower robot.action_levels, or wrap" if levels > 2 else "Wrap"
    else:
        axes, advice = [range(int(low), int(high) + 1) for low, high in ranges], "Wrap"
    if math.prod(map(len, axes)) > MAX_ACTIONS:
        raise BadInput(
            f"{task} acts in {space}, which makes more than the limit of {MAX_ACTIONS} actions. "
            f"{advice} it so that it takes fewer."
        )
    return axes


def _default_levels(dimensions: int, names: Sequence[str] | None) -> int:
    """As many as there are names for, if the names make a grid."""
    if names and dimensions:
        levels: int = round(len(names) ** (1 / dimensions))
        if levels > 1 and levels**dimensions == len(names):
            return levels
    return DEFAULT_LEVELS if DEFAULT_LEVELS**dimensions <= MAX_ACTIONS else 2


def _cut(low: float, high: float, levels: int, whole: bool) -> list[float]:
    # Weighted so, the ends are exact, and the middle of a symmetric range is exactly 0.
    last = levels - 1
    values = (low * ((last - level) / last) + high * (level / last) for level in range(levels))
    return sorted({round(value) if whole else min(max(value, low), high) for value in values})


def _rounded_to_fit(grid: Sequence[Sequence[float]]) -> tuple[tuple[float, ...], ...]:
    """With few enough digits to travel in a name, so that a learner sees the same over a port."""
    choices = (
        tuple(tuple(float(f"{value:.{digits}g}") for value in row) for row in grid)
        for digits in range(_MOST_DIGITS, _FEWEST_DIGITS - 1, -1)
    )
    distinct = [values for values in choices if len(set(values)) == len(grid)]
    if not distinct:
        raise BadInput("Some levels of an action are too close to tell apart. Widen its Box.")
    fitting = (values for values in distinct if fit_the_wire(map(spell_values, values)))
    return next(fitting, distinct[-1])
