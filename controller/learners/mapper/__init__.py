"""The learner for robots on a grid: it draws the maze, and takes the shortest way through it."""

from controller.learners.mapper.learner import Mapper, MapperSettings

__all__ = ["Mapper", "MapperSettings"]
