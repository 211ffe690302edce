"""Fitting a world to the steps of a robot."""
