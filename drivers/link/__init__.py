"""A robot behind a serial port."""
