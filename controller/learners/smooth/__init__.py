"""The learner for robots that move smoothly. `learner.py` gives the algorithm."""

from controller.learners.smooth.learner import Smooth

__all__ = ["Smooth"]
