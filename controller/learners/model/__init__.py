"""A learner for any discrete states: count what happens, and plan with optimism about the rest."""

from controller.learners.model.learner import Model

__all__ = ["Model"]
