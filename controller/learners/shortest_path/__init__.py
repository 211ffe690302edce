"""Reinforcement learning with shortest-path reasoning: Kwon, Lee and Suh."""

from controller.learners.shortest_path.learner import ShortestPath

__all__ = ["ShortestPath"]
