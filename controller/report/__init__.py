"""Showing results: plots, and one self-contained HTML page about a run."""
