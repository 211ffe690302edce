"""Many simulated trials at once: comparisons, sweeps and the papers' experiments."""
