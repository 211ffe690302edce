"""Starting, resuming and playing runs."""
