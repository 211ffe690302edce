"""Grid mazes."""

from sim.maze.world import MazeSettings

__all__ = ["MazeSettings"]
