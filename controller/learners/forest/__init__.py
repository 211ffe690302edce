"""The learner for continuous sensors: random trees model the robot, and a graph plans in them."""

from controller.learners.forest.learner import Forest, ForestSettings

__all__ = ["Forest", "ForestSettings"]
