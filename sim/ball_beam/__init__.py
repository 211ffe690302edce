"""A ball on a beam."""

from sim.ball_beam.world import BallBeamSettings

__all__ = ["BallBeamSettings"]
