"""A robot on the far side of a serial line, with everything that goes wrong there."""
