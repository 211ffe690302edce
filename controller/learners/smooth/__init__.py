"""The learner for robots that move smoothly. `learner.py` gives the algorithm."""

from controller.learners.smooth.learner import Forecast, Smooth

__all__ = ["Forecast", "Smooth"]
