"""Simulated worlds, and the virtual boards that put them behind a serial port."""
