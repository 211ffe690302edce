"""Grid mazes: their layouts, files and physics."""
