"""The states behind a discrete robot's recorded readings, as `automaton` infers them.

A simulator that replays steps by their readings alone would lose a latch, a count or a place that
looks like another. One that replays them by these states keeps it.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence

from controller.learners.automaton import Automaton
from controller.learners.base import Transition
from firmware_protocol.description import Description
from sim.learned.stored import Episode

_NOTICEABLE = 0.1  # As a share of the steps.


def with_hidden_states(
    robot: Description, episodes: Sequence[Episode], learned_steps: int
) -> list[Episode] | None:
    """With a state after each set of readings. None if the readings serve as well.

    The states are inferred from the first steps. In the rest they are only tracked, so that those
    can test a simulator.
    """
    learner, tracked = Automaton(robot, Automaton.Settings(), seed=0), []
    numbers = itertools.count()
    for episode in episodes:
        learner.end_episode()
        for place, transition in enumerate(_transitions(episode)):
            if next(numbers) < learned_steps:
                learner.observe(transition)
                continue
            if place == 0:
                tracked.append(learner.belief_at(transition.readings).argmax())
            learner.follow(transition)
            tracked.append(learner.belief_at(transition.next_readings).argmax())
    states = map(float, [*learner.models.acting.path, *tracked])
    labelled = [_labelled(episode, states) for episode in episodes]
    return labelled if improve_on_readings(labelled) else None


def _transitions(episode: Episode) -> Iterator[Transition]:
    path = episode.path
    for count, (action, after, reward) in enumerate(episode.moves, 1):
        ended = count == len(episode.moves) and episode.end == "terminated"
        yield Transition(path[count - 1], action, reward, after, ended)


def _labelled(episode: Episode, states: Iterator[float]) -> Episode:
    start, *path = ((*readings, next(states)) for readings in episode.path)
    moves = [move._replace(readings=each) for move, each in zip(episode.moves, path, strict=True)]
    return Episode(start=start, moves=moves, end=episode.end)


def improve_on_readings(episodes: Sequence[Episode]) -> bool:
    """Whether the states tell apart what looks alike, and lump together nothing that matters."""
    steps = [
        (before, move.action, move.readings)
        for episode in episodes
        for before, move in zip(episode.path, episode.moves, strict=False)
    ]
    hides = _share_missed((before[:-1], before[-1]) for before, _, _ in steps) > _NOTICEABLE

    def share_missed(sensor: int, by: int) -> float:
        return _share_missed(
            ((before[by], action), after[sensor]) for before, action, after in steps
        )

    sensors = range(len(episodes[0].start) - 1)
    losses = (share_missed(each, by=-1) - share_missed(each, by=each) for each in sensors)
    return hides and max(losses) < _NOTICEABLE


def _share_missed(pairs: Iterable[tuple[Hashable, float]]) -> float:
    """By a table that gives the commonest value for each key."""
    values: dict[Hashable, Counter[float]] = defaultdict(Counter)
    for key, value in pairs:
        values[key][value] += 1
    hits = sum(max(each.values()) for each in values.values())
    return 1 - hits / sum(each.total() for each in values.values())
