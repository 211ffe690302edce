"""The gripper's dimensions, from readings that may be noisy and quantised."""

import math
from typing import Any

import numpy as np

from firmware_protocol.description import Description, Readings
from sim.fitting import Fidelity, Fit, Fitter, Floats, Steps
from sim.gripper.world import (
    CLOSE,
    JAW_EMPTY,
    JAW_OPEN,
    LEFT,
    RIGHT,
    Gripper,
    GripperSettings,
)

HAND, BLOCK, JAW = range(3)

_FEWEST_SAMPLES = 3
_FEWEST_MOVES = 10
_CONTACT_ROUNDS = 20

# An estimate whose standard error is a larger share of it than this is reported as rough.
_ROUGH = 0.025

# Positions closer than this share of the block's travel count as equal, even with no noise.
_RESOLUTION = 0.004

# The share of moves expected to fit no stride at all, so that a few stalls do not widen the jitter.
_OUTLIERS = 0.01


class GripperFitter(Fitter):
    error_meaning = "mean position error (CRPS)"

    def __init__(self, robot: Description, task: object) -> None:
        super().__init__(robot, task)
        self.initial = task if isinstance(task, GripperSettings) else GripperSettings()

    @property
    def prior(self) -> dict[str, Any]:
        return dict(self.initial)

    @staticmethod
    def suits(robot: Description) -> bool:
        return robot.difference_from(GripperSettings().describe()) is None

    def fit(self, steps: Steps) -> Fit:
        """Each estimate uses those before it. What the steps do not show is kept from `initial`."""
        robot, initial = self.robot, self.initial
        world, undetermined = Gripper(initial, seed=0), []

        def estimate(name: str, samples: Floats, otherwise: float, missing: str) -> float:
            if len(samples) < _FEWEST_SAMPLES:
                undetermined.append(f"{name}: {missing}, so it is taken to be {otherwise:.4g}")
                return otherwise
            median = float(np.median(samples))
            error = math.sqrt(math.pi / 2 * samples.var(ddof=1) / len(samples))
            if error > _ROUGH * median:
                undetermined.append(
                    f"{name}: the readings scatter, so it may be off by {2 * error:.2g}"
                )
            return median

        world.hand_travel, world.block_travel = robot.sensors[HAND].high, robot.sensors[BLOCK].high
        if (noise := _noise(steps, world)) is None:
            undetermined.append(
                f"noise: nothing rested clear of a wall, so it stays {initial.noise:g}"
            )
        world.noise = initial.noise if noise is None else noise
        world.block_travel = estimate(
            "block_travel",
            steps.after[steps.terminated, BLOCK],
            world.block_travel,
            "the block was seldom pushed home",
        )
        world.hand_travel = estimate(
            "hand_travel",
            _readings_at_the_far_wall(steps),
            world.hand_travel,
            "the hand seldom met the far wall",
        )
        moves = steps[steps.actions >= LEFT]
        _fit_stride(moves[_jaws(moves.before) == JAW_OPEN], world)
        world.contact = estimate(
            "contact distance",
            _gaps_on_contact(moves, world),
            initial.contact,
            "the closed hand seldom met the block",
        )
        if not _fit_stride(moves, world):
            undetermined.append(
                "stride and jitter: too few moves ended clear of a wall, so they stay"
            )
        undetermined.append(
            "hand_width and block_width: only their sum shows, so their ratio stays"
        )
        return Fit(_settings(world, initial), undetermined)

    def fidelity(self, settings: dict[str, Any], steps: Steps, scored_from: int) -> Fidelity:
        """A step is explained if some stride leads from its readings to those that followed."""
        world = Gripper(GripperSettings.model_construct(**settings), seed=0)
        steps = steps[scored_from:]
        shares = np.linspace(-1, 1, 21)
        tolerance = _margin(world) + world.jitter * (shares[1] - shares[0]) / 2
        explained, errors = [], []
        for before, action, after in zip(steps.before, steps.actions, steps.after, strict=True):
            possible = np.array([_predict(world, before, action, share) for share in shares])
            misses = np.abs(possible - after)
            near = (misses[:, :JAW] <= tolerance).all(axis=1) & (misses[:, JAW] < JAW_EMPTY / 2)
            explained.append(near.any())
            spread = np.abs(possible[:, None, :JAW] - possible[None, :, :JAW]).mean()
            errors.append(misses[:, :JAW].mean() - spread / 2)
        return Fidelity(float(np.mean(explained)), float(np.mean(errors)))


def _predict(world: Gripper, before: Floats, action: int, share: float) -> Readings:
    """One way that a step may go, for a `share` of the jitter between -1 and 1."""
    _place(world, before)
    if action >= LEFT:
        stride = world.stride + share * world.jitter
        world.advance(stride if action == RIGHT else -stride)
        return world.hand, world.block, world.jaw
    # The readings cannot tell a hand that touches the block from one that just overlaps it.
    world.hand += share * _margin(world)
    world.set_jaw(action == CLOSE)
    return before[HAND], world.block, world.jaw


def _place(world: Gripper, readings: Floats) -> None:
    world.hand, world.block, world.jaw = readings[HAND], readings[BLOCK], float(_jaws(readings))


def _jaws(readings: Floats) -> Floats:
    return np.round(readings[..., JAW] * 2) / 2


def _margin(world: Gripper) -> float:
    """How far apart two readings of one position can fall."""
    return 4 * world.noise + _RESOLUTION * world.block_travel


def _noise(steps: Steps, world: Gripper) -> float | None:
    """From how readings change while only the jaw moves. At a wall they are clipped: skip those."""
    resting = steps[steps.actions < LEFT]
    before, after = resting.before[:, :JAW], resting.after[:, :JAW]
    middle = (before + after) / 2 / (world.hand_travel, world.block_travel)
    changes = (after - before)[np.abs(middle - 0.5) < 0.43]
    return float(np.sqrt(np.mean(changes**2) / 2)) if len(changes) >= _FEWEST_SAMPLES else None


def _readings_at_the_far_wall(steps: Steps) -> Floats:
    """The hand starts at that wall, and stays there when it is told to go further."""
    starts = steps.before[steps.first, HAND]
    onward = steps[(steps.actions == RIGHT) & (_jaws(steps.before) == JAW_OPEN)]
    already_there = onward.before[:, HAND] > 0.95 * np.median(starts)
    return np.concatenate([starts, onward.after[already_there, HAND]])


def _gaps_on_contact(moves: Steps, world: Gripper) -> Floats:
    """The distance to the block after moves that must have brought the closed hand against it.

    Unless the block clearly moved, moves are selected by the readings before them. Selecting by
    the readings after would favour some errors, and bias the estimate.
    """
    moves = moves[_jaws(moves.before) == JAW_EMPTY]
    heading = np.where(moves.actions == RIGHT, 1, -1)
    hand, block = moves.before[:, HAND], moves.before[:, BLOCK]
    ahead = heading * (block - hand)
    room = np.where(heading > 0, world.hand_travel - hand, hand)
    unhindered_gaps = ahead - np.minimum(world.stride - world.jitter, room)
    # Readings are clipped, so noise only ever lifts a block that is at the wall away from it.
    at_wall = (heading < 0) & (block <= 2 * world.noise)
    gaps: Floats = heading * (np.where(at_wall, 0, moves.after[:, BLOCK]) - moves.after[:, HAND])
    pushed = heading * (moves.after[:, BLOCK] - block) > 2 * _margin(world)
    contacts = gaps[ahead > 0]
    for _ in range(_CONTACT_ROUNDS):  # Start from every gap, and narrow down to true contacts.
        if len(contacts):
            certain = unhindered_gaps < np.median(contacts) - _margin(world) / 4
            contacts = gaps[(ahead > 0) & (certain | pushed)]
    return contacts


def _fit_stride(moves: Steps, world: Gripper) -> bool:
    """Maximum likelihood, in which a move that a wall cut short only bounds the stride below."""
    rooms = []
    for before, action in zip(moves.before, moves.actions, strict=True):
        _place(world, before)
        world.advance(math.inf if action == RIGHT else -math.inf)
        rooms.append(abs(world.hand - before[HAND]))
    room, moved = np.array(rooms), np.abs(moves.after - moves.before)[:, HAND]
    informative = room > _margin(world)
    room, moved = room[informative], moved[informative]
    if np.sum(moved < room - _margin(world)) < _FEWEST_MOVES:
        return False

    span = world.hand_travel
    stride, jitter = span / 2, span / 2
    blur = max(math.sqrt(2) * world.noise, _RESOLUTION * world.block_travel / 4)
    for _ in range(6):  # Ever finer grids. The blur keeps a narrow peak from being missed.
        offsets = np.linspace(-span / 2, span / 2, 17)
        width = max(blur, (offsets[1] - offsets[0]) / 2)
        _, stride, jitter = max(
            (_log_likelihood(moved, room, s, j, width), s, j)
            for s in stride + offsets
            for j in np.maximum(jitter + offsets, 1e-6)
        )
        span /= 2.5
    world.stride, world.jitter = float(stride), float(min(jitter, stride))
    return True


def _log_likelihood(
    moved: Floats, room: Floats, stride: float, jitter: float, blur: float
) -> float:
    def below(distance: Floats | float) -> Floats:
        """The chance that the reading would be at most `moved`, with logistic errors."""
        return 0.5 + 0.5 * np.tanh(0.9 * (moved - distance) / blur)

    shortest = stride - jitter
    longest = np.clip(room, shortest, stride + jitter)
    free = (below(shortest) - below(longest)) / (2 * jitter)
    at_wall = below(room) * (1 - below(room)) * 1.8 / blur
    cut_short = 1 - (longest - shortest) / (2 * jitter)
    return float(np.log(free + cut_short * at_wall + _OUTLIERS / room.max()).sum())


def _settings(world: Gripper, initial: GripperSettings) -> dict[str, Any]:
    digits = 3 - math.floor(math.log10(world.block_travel))
    scale = world.contact / initial.contact
    fitted = {
        "hand_width": initial.hand_width * scale,
        "block_width": initial.block_width * scale,
        "block_travel": world.block_travel,
        "hand_travel": world.hand_travel,
        "stride": world.stride,
        "jitter": world.jitter,
        "noise": world.noise,
    }
    fitted = {name: round(value, digits + 1) for name, value in fitted.items()}
    # An error in the last digit must not leave the hand short of pushing the block home.
    needed = fitted["block_travel"] - (fitted["hand_width"] + fitted["block_width"]) / 2
    fitted["hand_travel"] = max(fitted["hand_travel"], round(needed, digits + 2))
    return {"kind": "gripper", **fitted}
