"""Teach a small lab robot a task by trial and error."""
