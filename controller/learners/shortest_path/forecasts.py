"""What sequential percepts can foresee. It is no part of the paper, and only `auto` asks."""

from controller.learners.base import Forecast, Transition
from controller.learners.shortest_path.percepts import Percept
from firmware_protocol.description import Readings

# Even a long sequence may fit several places, and the robot is likeliest to be in the latest.
_FADING = 0.7


class Forecaster:
    """An action's usual result of late, after the longest recent sequence that it has followed."""

    def __init__(self) -> None:
        self.results: dict[tuple[Percept, int], dict[Readings, float]] = {}
        self.rewards: dict[tuple[Readings, int, Readings], float] = {}

    def add(self, history: Percept, transition: Transition) -> None:
        readings, action, reward, next_readings, _ = transition
        self.rewards[readings, action, next_readings] = reward
        for start in range(0, len(history), 2):
            counts = self.results.setdefault((history[start:], action), {})
            for result in counts:
                counts[result] *= _FADING
            counts[next_readings] = counts.get(next_readings, 0) + 1

    def forecast(self, history: Percept, readings: Readings, action: int) -> Forecast | None:
        for start in range(0, len(history), 2):
            if results := self.results.get((history[start:], action)):
                likeliest = max(results, key=results.__getitem__)
                return Forecast(likeliest, self.rewards[readings, action, likeliest])
        return None
