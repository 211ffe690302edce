"""The default: every learner that fits sees each step, and the one that forecasts best acts."""

from controller.learners.auto.learner import Auto

__all__ = ["Auto"]
