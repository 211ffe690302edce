"""Kimura's block storage task."""

from sim.gripper.world import (
    ACTIONS,
    CLOSE,
    JAW_EMPTY,
    JAW_HOLDING,
    JAW_OPEN,
    LEFT,
    OPEN,
    RIGHT,
    Gripper,
    GripperSettings,
)

__all__ = [
    "ACTIONS",
    "CLOSE",
    "JAW_EMPTY",
    "JAW_HOLDING",
    "JAW_OPEN",
    "LEFT",
    "OPEN",
    "RIGHT",
    "Gripper",
    "GripperSettings",
]
