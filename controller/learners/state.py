"""A learner's state as plain data: a list that JSON can hold, and the arrays beside it.

The list has a node for each value that is not a number, a string or None. A node is its kind and
then its parts, and `[n]` stands for the earlier node n, so whatever was shared stays shared. A kind
is only ever looked up among the built-in containers and the classes that the caller allows.
"""

import array
from collections import Counter, deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import Enum
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_ATOMS = {type(None), bool, int, float, str}
_GIVEN, _ARRAY, _SCALAR = "given", "ndarray", "scalar"


class _Codec(NamedTuple):
    split: Callable[[Any], Iterable[Any]]
    join: Callable[[list[Any]], Any]


def _flat(mapping: Mapping[Any, Any]) -> Iterable[Any]:
    return chain.from_iterable(mapping.items())


def _paired(parts: list[Any]) -> dict[Any, Any]:
    return dict(zip(parts[::2], parts[1::2], strict=True))


def _generator(parts: list[Any]) -> np.random.Generator:
    generator = np.random.default_rng()
    (generator.bit_generator.state,) = parts
    return generator


_CONTAINERS: dict[type, _Codec] = {
    tuple: _Codec(iter, tuple),
    list: _Codec(iter, list),
    range: _Codec(lambda span: (span.start, span.stop, span.step), lambda parts: range(*parts)),
    set: _Codec(iter, set),
    frozenset: _Codec(iter, frozenset),
    dict: _Codec(_flat, _paired),
    Counter: _Codec(_flat, lambda parts: Counter(_paired(parts))),
    deque: _Codec(lambda queue: (queue.maxlen, *queue), lambda parts: deque(parts[1:], parts[0])),
    array.array: _Codec(
        lambda numbers: (numbers.typecode, *numbers), lambda parts: array.array(parts[0], parts[1:])
    ),
    np.random.Generator: _Codec(lambda generator: [generator.bit_generator.state], _generator),
}


def _codec_for(kind: Any) -> _Codec:
    """For an enum, a named tuple, or a class that keeps everything in its attributes."""

    def instance(parts: list[Any]) -> Any:
        value = object.__new__(kind)
        vars(value).update(_paired(parts))
        return value

    if issubclass(kind, Enum):
        return _Codec(lambda member: [member.name], lambda parts: kind[parts[0]])
    if issubclass(kind, tuple):
        return _Codec(iter, lambda parts: kind(*parts))
    return _Codec(lambda value: _flat(vars(value)), instance)


class StateCodec:
    """`given` are objects that both ends already have, such as the robot's description."""

    def __init__(self, classes: Iterable[type], given: Sequence[object] = ()) -> None:
        self._given = given
        self._codecs = _CONTAINERS | {kind: _codec_for(kind) for kind in classes}
        self._names = {kind: f"{kind.__module__}.{kind.__qualname__}" for kind in self._codecs}

    def encode(self, state: dict[str, Any]) -> tuple[list[Any], list[NDArray[Any]]]:
        """Raise TypeError for a value that could not be restored as it is."""
        nodes: list[Any] = [[_GIVEN, index] for index in range(len(self._given))]
        numbers = {id(value): index for index, value in enumerate(self._given)}
        arrays: list[NDArray[Any]] = []
        parts_of: dict[int, list[Any]] = {}  # It also keeps the parts alive, so ids stay unique.
        pending: list[Any] = [state]  # Not recursion: a linked list may be thousands deep.
        while pending:
            value = pending.pop()
            if id(value) in numbers:
                continue
            if isinstance(value, np.generic):
                node = [_SCALAR, value.dtype.str, value.item()]
            elif type(value) is np.ndarray:
                node = [_ARRAY, len(arrays)]
                arrays.append(value)
            elif id(value) not in parts_of:
                parts = parts_of[id(value)] = self._split(value)
                pending += [value, *(part for part in parts if type(part) not in _ATOMS)]
                continue
            else:
                node = [self._names[type(value)], *_references(parts_of[id(value)], numbers)]
            numbers[id(value)] = len(nodes)
            nodes.append(node)
        _require_separate(arrays)
        return nodes, arrays

    def decode(self, nodes: list[Any], arrays: Sequence[NDArray[Any]]) -> dict[str, Any]:
        joins = {self._names[kind]: codec.join for kind, codec in self._codecs.items()}
        joins[_GIVEN] = lambda parts: self._given[parts[0]]
        joins[_ARRAY] = lambda parts: arrays[parts[0]]
        joins[_SCALAR] = lambda parts: np.dtype(parts[0]).type(parts[1])
        values: list[Any] = []
        for kind, *parts in nodes:
            values.append(joins[kind]([values[p[0]] if type(p) is list else p for p in parts]))
        return dict(values[-1])

    def _split(self, value: object) -> list[Any]:
        if type(value) not in self._codecs:
            raise TypeError(f"{type(value).__qualname__} is not among the state's classes")
        return list(self._codecs[type(value)].split(value))


def _references(parts: list[Any], numbers: Mapping[int, int]) -> list[Any]:
    try:
        return [part if type(part) in _ATOMS else [numbers[id(part)]] for part in parts]
    except KeyError:
        raise TypeError("a part of the state contains itself") from None


def _require_separate(arrays: Sequence[NDArray[Any]]) -> None:
    """Views of one array would come back as copies, and no longer change together."""
    by_owner: dict[int, list[NDArray[Any]]] = {}
    for each in arrays:
        views = by_owner.setdefault(id(each if each.base is None else each.base), [])
        if any(np.shares_memory(each, view) for view in views):
            raise TypeError("two arrays of the state share their memory")
        views.append(each)
