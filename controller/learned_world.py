"""A simulator for any robot, learned from the steps in its journals."""

import itertools
import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

from controller.journal import Journal
from controller.matching import converter
from controller.runs.pooling import names_of
from controller.steps import Step, as_performed
from firmware_protocol.description import Description
from firmware_protocol.errors import BadInput
from sim.learned import LearnedSettings
from sim.learned.learning import choose_rules
from sim.learned.record import tabulate
from sim.learned.stored import Episode, Move, StoredModel, as_recorded, most_steps

ADVICE = "Record a longer run: 600 steps of the learner 'random' are usually enough."

_FEWEST_STEPS = 25

# Where there are too many steps, no episode is cut shorter than this to make room for others.
_SHORTEST_CUT = 500


def learned_world(*journals: Journal) -> LearnedSettings:
    """This takes some seconds. For several seeds, give the result to `simulate`."""
    return LearnedSettings(model=learned_model(journals).model_dump_json())


def learned_model(journals: Sequence[Journal], held_out: float = 0.0) -> StoredModel:
    """This share of the steps, at the end, plays no part in inferring a hidden state."""
    robot = replace(journals[0].header.robot, id="")
    episodes = [each for journal in journals for each in _episodes(journal, robot)]
    episodes = _thinned(episodes, most_steps(robot))
    require_enough(sum(len(each.moves) - (each.end == "failed") for each in episodes), journals)
    labelled = _with_hidden_states(robot, episodes, held_out) if robot.discrete else None
    episodes, hidden = labelled or episodes, labelled is not None
    rules = choose_rules(*tabulate(as_recorded(robot, hidden), episodes))
    limit = _time_limit(journals)
    return StoredModel(
        robot=robot, time_limit=limit, hidden_state=hidden, rules=rules, episodes=episodes
    )


def require_enough(steps: int, journals: Sequence[Journal]) -> None:
    if steps < _FEWEST_STEPS:
        raise BadInput(f"There are only {steps} steps to fit in {names_of(journals)}. {ADVICE}")


def performed_steps(journal: Journal) -> Iterator[Step]:
    """Each with the action that the motors had, which is what a world answers to."""
    return as_performed(journal.steps()) if journal.header.robot.period_ms else journal.steps()


def _episodes(journal: Journal, robot: Description) -> Iterator[Episode]:
    """As the robot performed and reported them, whatever the host's objective made of that."""
    convert = converter(journal.header.robot, robot)
    for _, group in itertools.groupby(performed_steps(journal), lambda step: step.episode):
        steps = list(itertools.takewhile(_is_known, group))
        moves = [
            Move(step.action, robot.clamp(convert(report.readings)), report.reward)
            if (report := step.reported)
            else Move(step.action, robot.clamp(convert(step.readings)), 0.0)
            for step in steps
        ]
        if moves:
            last, start = steps[-1].reported, robot.clamp(convert(steps[0].readings))
            end = "failed" if last is None else "terminated" if last.terminated else "cut off"
            yield Episode(start=start, moves=moves, end=end)


def _is_known(step: Step) -> bool:
    return not step.flawed and (step.failed or step.reported is not None)


def _with_hidden_states(
    robot: Description, episodes: list[Episode], held_out: float
) -> list[Episode] | None:
    from controller.hidden_states import with_hidden_states
    from controller.learners.automaton import Automaton
    from controller.learners.automaton.tuning import MOST_READINGS, MOST_STEPS

    distinct = {readings for episode in episodes for readings in episode.path}
    if len(distinct) > MOST_READINGS or Automaton.objection(robot, Automaton.Settings()):
        return None
    # Each episode's start takes a place in its history too.
    episodes = _thinned(episodes, max(MOST_STEPS - len(episodes), MOST_STEPS // 2))
    steps = sum(len(each.moves) for each in episodes)
    return with_hidden_states(robot, episodes, round(steps * (1 - held_out)))


def _thinned(episodes: list[Episode], room: int) -> list[Episode]:
    """Episodes from all through a long run, since the late ones go where its policy does."""
    if sum(len(each.moves) for each in episodes) <= room:
        return episodes
    kept, longest = {}, max(_SHORTEST_CUT, room // len(episodes))
    for place in random.Random(0).sample(range(len(episodes)), len(episodes)):
        whole = episodes[place]
        if moves := whole.moves[: min(longest, room)]:
            end = whole.end if moves == whole.moves else "cut off"
            kept[place], room = Episode(start=whole.start, moves=moves, end=end), room - len(moves)
    return [kept[place] for place in sorted(kept)]


def _time_limit(journals: Sequence[Journal]) -> int | None:
    """The length at which the robot itself cut episodes off, if none went on for longer."""
    longest, limit = 0, None
    for journal in journals:
        for _, steps in itertools.groupby(journal.steps(), lambda step: step.episode):
            *_, (length, last) = enumerate(steps, 1)
            longest = max(longest, length)
            by_host = last.interrupted or length == journal.header.config.episode_limit
            if last.reported and last.reported.truncated and not by_host:
                limit = max(limit or 0, length)
    return limit if limit == longest else None
