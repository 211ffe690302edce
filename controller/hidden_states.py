"""The states behind a discrete robot's recorded readings, as `automaton` infers them.

A simulator that replays steps by their readings alone would lose a latch, a count or a place that
looks like another. One that replays them by these states keeps it.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from controller.learners.automaton import Automaton
from controller.learners.base import Transition
from firmware_protocol.description import Description, Readings
from sim.learned.stored import Episode

# The readings hide the state if, on this share of the steps, it is not the usual one for them.
_HIDDEN_SHARE = 0.1


def with_hidden_states(
    robot: Description, episodes: Sequence[Episode], learned_steps: int
) -> list[Episode] | None:
    """With a state after each set of readings. None if the readings show it as it is.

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
    return labelled if _hidden_share(labelled) > _HIDDEN_SHARE else None


def _transitions(episode: Episode) -> Iterator[Transition]:
    path = episode.path
    for count, (action, after, reward) in enumerate(episode.moves, 1):
        ended = count == len(episode.moves) and episode.end == "terminated"
        yield Transition(path[count - 1], action, reward, after, ended)


def _labelled(episode: Episode, states: Iterator[float]) -> Episode:
    start, *path = ((*readings, next(states)) for readings in episode.path)
    moves = [move._replace(readings=each) for move, each in zip(episode.moves, path, strict=True)]
    return Episode(start=start, moves=moves, end=episode.end)


def _hidden_share(episodes: Sequence[Episode]) -> float:
    seen: dict[Readings, Counter[float]] = defaultdict(Counter)
    for episode in episodes:
        for *readings, state in episode.path[:-1]:
            seen[tuple(readings)][state] += 1
    usual = sum(max(states.values()) for states in seen.values())
    return 1 - usual / sum(states.total() for states in seen.values())
