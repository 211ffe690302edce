"""A Gymnasium observation space as a flat list of sensors."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium import spaces

from firmware_protocol.description import MAX_SENSORS, Sensor
from firmware_protocol.errors import BadInput
from firmware_protocol.names import fit_the_wire, shortened, unnamed_sensor
from sim.world import on_wire

MAX_DEPTH = 8

# Environments often write "no bound" as the largest float.
_UNBOUNDED = 1e30


class _Part(NamedTuple):
    """An array in the observation, and the keys and indices that lead to it."""

    path: tuple[Any, ...]
    keyed: bool  # A Dict's key is among them, which makes the path a name.
    low: list[float]
    high: list[float]
    continuous: bool


class Observations:
    """`names`, if given, name the sensors in order. A Dict's own key keeps its reading."""

    def __init__(self, task: str, space: gymnasium.Space[Any], names: Sequence[str] | None) -> None:
        self._task = task
        self._parts: list[_Part] = []
        count = 0
        for part in self._walk(space, (), keyed=False):
            self._parts.append(part)
            count += len(part.low)
            self._check_count(count)
        groups = _own_names(self._parts)
        own = [name for group in groups for name in group]
        if names is not None and len(names) != count:
            raise BadInput(
                f"robot.sensors gives {len(names)} of the {count} names that {task} needs. "
                f"Give one for each of {', '.join(own)}, with commas between them."
            )
        names = names or own
        kept = {
            name
            for part, group in zip(self._parts, groups, strict=True)
            if part.keyed and set(group) <= set(names)
            for name in group
        }
        renamed = (place for place, name in enumerate(own) if name not in kept)
        self._order = [own.index(name) if name in kept else next(renamed) for name in names]
        ranges = [
            (part.continuous, low, high)
            for part in self._parts
            for low, high in zip(part.low, part.high, strict=True)
        ]
        self.sensors = tuple(
            _sensor(name, *ranges[place]) for name, place in zip(names, self._order, strict=True)
        )

    def flatten(self, observation: Any) -> list[float]:
        """Raises LookupError, TypeError or ValueError if it lacks the space's shape."""
        values: list[float] = []
        for part in self._parts:
            piece = observation
            for key in part.path:
                piece = piece[key]
            numbers = np.asarray(piece, dtype=float).ravel().tolist()
            if len(numbers) != len(part.low):
                raise ValueError(f"{len(numbers)} readings came from {len(part.low)} sensors")
            values += numbers
        return [values[place] for place in self._order]

    def _walk(
        self, space: gymnasium.Space[Any], path: tuple[Any, ...], keyed: bool
    ) -> Iterator[_Part]:
        if len(path) > MAX_DEPTH:
            raise BadInput(f"{self._task} nests its observation more than {MAX_DEPTH} deep.")
        if isinstance(space, spaces.Dict):
            for key, inner in space.items():
                yield from self._walk(inner, (*path, key), keyed=True)
        elif isinstance(space, spaces.Tuple):
            for index, inner in enumerate(space.spaces):
                yield from self._walk(inner, (*path, index), keyed)
        elif (bounds := bounds_of(space)) is not None:
            self._check_count(np.size(bounds[0]))
            low, high = (np.ravel(bound).tolist() for bound in bounds)
            yield _Part(path, keyed, low, high, np.issubdtype(space.dtype, np.floating))
        else:
            raise BadInput(
                f"{self._task} observes a {type(space).__name__}. Tolman takes Box, Discrete, "
                "MultiDiscrete and MultiBinary, alone or in a Tuple or Dict."
            )

    def _check_count(self, count: int) -> None:
        if count > MAX_SENSORS:
            raise BadInput(
                f"{self._task} observes {count:,} numbers or more; the limit is {MAX_SENSORS}. "
                "Wrap it so that it gives fewer."
            )


def bounds_of(space: gymnasium.Space[Any]) -> tuple[Any, Any] | None:
    """The least and greatest member, of any space that is one array of numbers."""
    match space:
        case spaces.Box():
            return space.low, space.high
        case spaces.Discrete():
            return space.start, space.start + space.n - 1
        case spaces.MultiDiscrete():
            return space.start, space.start + space.nvec - 1
        case spaces.MultiBinary():
            return np.zeros(space.shape), np.ones(space.shape)
    return None


def _own_names(parts: Sequence[_Part]) -> list[list[str]]:
    """Such as `arm_angle` for ["arm"]["angle"], and `tip_0` for the first number in ["tip"]."""
    names: list[str] = []
    groups = []
    for part in parts:
        for index in range(len(part.low)):
            path = (*part.path, index) if len(part.low) > 1 else part.path
            name = "_".join(map(str, path)) if part.keyed else unnamed_sensor(len(names))
            # Shortened here too, so that a run has the same columns with or without a port.
            if name in names or not fit_the_wire([name]):
                name = shortened(name, f"_{len(names)}")
            names.append(name)
        groups.append(names[len(names) - len(part.low) :])
    return groups


def _sensor(name: str, continuous: bool, low: float, high: float) -> Sensor:
    if not continuous:
        return Sensor(name, "discrete", float(low), float(high))
    low = on_wire(low) if low > -_UNBOUNDED else -math.inf
    high = on_wire(high) if high < _UNBOUNDED else math.inf
    return Sensor(name, "continuous", low, high)
