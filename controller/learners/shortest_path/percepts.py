"""Sequential percepts: places that look alike are told apart by how the robot came to them."""

from collections import Counter

from firmware_protocol.description import Readings

# Observations with the actions between them: (o), (o, a, o), (o, a, o, a, o) and so on.
Percept = tuple[Readings | int, ...]


class Perception:
    """Promotes a sequence that keeps recurring within one episode to a percept of its own."""

    def __init__(self, length: int, threshold: int) -> None:
        self.items = 2 * length - 1  # Observations, and the actions between them.
        self.threshold = threshold
        self.known: set[Percept] = set()
        self.clear()

    def clear(self) -> None:
        self.history: Percept = ()
        self.percept: Percept = ()
        self.counts: Counter[Percept] = Counter()

    def current(self, readings: Readings) -> Percept:
        return self.percept or (readings,)

    def advance(self, readings: Readings, action: int, seen: Readings, learning: bool) -> Percept:
        if learning and self.items > 1:
            candidate = (*self.current(readings), action, seen)[-self.items :]
            self.counts[candidate] += 1
            # At once, not at the episode's end: a fresh percept is the only way out of a loop.
            if self.counts[candidate] > self.threshold:
                self.known.add(candidate)
        self.history = (*(self.history or (readings,)), action, seen)[-self.items :]
        suffixes = (self.history[start:] for start in range(0, len(self.history) - 1, 2))
        self.percept = next((suffix for suffix in suffixes if suffix in self.known), (seen,))
        return self.percept
