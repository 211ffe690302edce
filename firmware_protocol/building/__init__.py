"""Building a sketch for a board, with the outside programs that this takes."""
