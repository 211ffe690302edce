"""What worlds draw themselves with, in the terminal and in the report."""
