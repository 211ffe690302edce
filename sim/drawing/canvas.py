"""A grid of characters to draw on in a world's own units, with y upwards."""

import math

Point = tuple[float, float]


class Canvas:
    """A character is twice as tall as it is wide. Whatever falls outside is left out."""

    def __init__(self, low: Point, high: Point, columns: int) -> None:
        self.left, self.top = low[0], high[1]
        self.cell = (high[0] - low[0]) / (columns - 1)
        rows = round((high[1] - low[1]) / (2 * self.cell)) + 1
        self.rows = [[" "] * columns for _ in range(rows)]

    def write(self, at: Point, text: str) -> None:
        """Text that starts at a point."""
        row = round((self.top - at[1]) / (2 * self.cell))
        for column, character in enumerate(text, round((at[0] - self.left) / self.cell)):
            if 0 <= row < len(self.rows) and 0 <= column < len(self.rows[row]):
                self.rows[row][column] = character

    def segment(self, start: Point, end: Point, character: str) -> None:
        pieces = 1 + math.ceil(math.dist(start, end) / self.cell)
        for share in (piece / pieces for piece in range(pieces + 1)):
            x, y = (a + share * (b - a) for a, b in zip(start, end, strict=True))
            self.write((x, y), character)

    def __str__(self) -> str:
        return "\n".join("".join(row).rstrip() for row in self.rows)
