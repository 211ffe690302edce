"""Distances among scaled readings. Points are stored [sensor, point], so that loops vectorise."""

import numpy as np

from controller.learners.forest.arrays import Floats, Indices, Singles
from controller.learners.jit import jit

# Squared distances under this count as the same place.
SAME_PLACE = 1e-8

NUMBER_BITS = 0xFFF  # So `nearest` searches at most 4,096 points.


@jit(inline="always")
def _measure(cloud: Singles, points: Singles, point: int, squares: Singles) -> None:
    """Squared distances from one point to each of the cloud."""
    for other in range(len(squares)):
        squares[other] = 0
    for s in range(len(cloud)):
        coordinate = points[s, point]
        for other in range(len(squares)):
            gap = cloud[s, other] - coordinate
            squares[other] += gap * gap


@jit(inline="always")
def _least_after(squares: Singles, previous: int) -> int:
    """The next tag in order. A tag is a squared distance with a point's number in its low bits.

    Positive floats sort as their bits do, and a least integer is found with vector instructions.
    """
    bits, floor = squares.view(np.uint32), np.uint32(previous + 1)
    least = np.uint32(0xFFFFFFFF)
    for other in range(len(bits)):
        tag = np.uint32(bits[other] & ~NUMBER_BITS | other)
        least = min(least, np.uint32(tag - floor))  # Earlier tags wrap round to be large.
    return int(np.uint32(least + floor))


@jit(error_model="numpy")
def nearest(cloud: Singles, points: Singles, count: int) -> tuple[Indices, Floats]:
    """For each point, the `count` nearest of the cloud and their squared distances, in order.

    A cloud with too few is padded with point 0, infinitely far away.
    """
    found = np.zeros((points.shape[1], count), np.int64)
    gaps = np.full((points.shape[1], count), np.inf)
    squares = np.empty(cloud.shape[1], np.float32)
    for point in range(points.shape[1]):
        repeated = point > 0
        for s in range(len(points)):
            repeated = repeated and points[s, point] == points[s, point - 1]
        if not repeated:
            _measure(cloud, points, point, squares)
        tag = -1
        for rank in range(min(count, len(squares))):
            tag = found[point - 1, rank] if repeated else _least_after(squares, tag)
            found[point, rank] = tag & NUMBER_BITS
            gaps[point, rank] = squares[found[point, rank]]
    return found, gaps


@jit(error_model="numpy")
def spread_out(
    cloud: Singles, weights: Singles, taken: int, count: int, least: float
) -> tuple[Indices, float]:
    """Pick up to `count` points, each the farthest from those picked and the first `taken`.

    A point's weight multiplies its squared distance. Also give the widest gap that is left.
    """
    room = np.full(cloud.shape[1], np.float32(1e30))
    squares = np.empty(cloud.shape[1], np.float32)
    picked = np.zeros(taken + count, np.int64)
    choice, widest = 0, np.float32(0)
    for turn in range(taken + count):
        picked[turn] = turn if turn < taken else choice
        _measure(cloud, cloud, picked[turn], squares)
        for other in range(len(room)):
            room[other] = min(room[other], squares[other] * weights[other])
        if turn + 1 >= taken:
            widest = np.float32(0)
            for other in range(len(room)):
                if room[other] > widest:
                    choice, widest = other, room[other]
            if widest <= least**2:
                return picked[taken : turn + 1], least
    return picked[taken:], np.sqrt(widest)


@jit(error_model="numpy", fastmath={"reassoc", "contract"})
def crowding(cloud: Singles, points: Singles, width: float) -> Floats:
    """How many of the cloud are near each point. Far ones count a little, to rank remote places."""
    counts = np.zeros(points.shape[1])
    squares = np.empty(cloud.shape[1], np.float32)
    one, sharpness = np.float32(1), np.float32(1 / width**2)
    for point in range(points.shape[1]):
        _measure(cloud, points, point, squares)
        count = np.float32(0)
        for other in range(len(squares)):
            closeness = one / (one + squares[other] * sharpness)
            count += closeness * closeness
        counts[point] = count
    return counts
