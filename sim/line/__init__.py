"""A line follower."""

from sim.line.world import LineSettings

__all__ = ["LineSettings"]
