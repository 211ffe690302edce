"""Kimura's chain of four states."""

from sim.chain.world import STATES, ChainSettings

__all__ = ["STATES", "ChainSettings"]
