"""How far to trust a learned model, and what its steps left open."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from sim.fitting import HELD_OUT, Flags, Floats
from sim.learned.learning import choose_rules, rollouts
from sim.learned.model import Model
from sim.learned.record import Record, Space, tabulate
from sim.learned.stored import StoredModel

_HORIZONS = (1, 3, 10)
_STARTS, _DRAWS = 200, 9
_FEW_STARTS = 3


class Errors(NamedTuple):
    """Mean absolute errors, for each sensor and then the reward.

    The model's forecast is its median. The naive one is that the readings stay as they are, and
    that the reward is the usual one.
    """

    model: Floats
    naive: Floats


class Forecasts(NamedTuple):
    """How a second model, learned without the last steps, did on those."""

    steps: int
    held_out: int
    errors: dict[int, Errors]  # By how many steps ahead.
    endings: int
    simulated_endings: float  # On average, from a step before.
    covered: float


def forecasts(stored: StoredModel) -> Forecasts:
    record, space = tabulate(stored.recorded, stored.episodes)
    split = round(len(record.done) * (1 - HELD_OUT))
    seen, unseen = record.done[:split], record.done[split:]
    model, rng = Model(choose_rules(seen, space), seen, space), np.random.default_rng(1)

    def judge(contexts: Floats) -> tuple[Floats, Flags]:
        return model.judge(contexts, rng.random((2, len(contexts))), np.ones(len(contexts), bool))

    errors, futures = {}, rollouts(model.motion, unseen, space, _STARTS, _DRAWS)
    for horizon, (rows, contexts) in enumerate(islice(futures, _HORIZONS[-1]), 1):
        if horizon in _HORIZONS:
            real, first = unseen[rows.repeat(_DRAWS)], unseen[rows.repeat(_DRAWS) - horizon + 1]
            errors[horizon] = Errors(
                _error(space, real, space.readings(contexts), judge(contexts)[0]),
                _error(space, real, space.readings(first.contexts), np.median(seen.rewards)),
            )
    _, contexts = next(rollouts(model.motion, unseen, space, len(unseen), _DRAWS))
    return Forecasts(
        steps=len(record.done),
        held_out=len(unseen),
        errors=errors,
        endings=int(unseen.terminated.sum()),
        simulated_endings=float(judge(contexts)[1].sum() / _DRAWS),
        covered=float(model.ground.covers(unseen.contexts).mean()),
    )


def _error(space: Space, real: Record, readings: Floats, rewards: Floats | np.float64) -> Floats:
    sensed = space.change(real.after, readings)[:, : space.sensors - space.hidden_state]
    misses = np.column_stack([sensed, rewards - real.rewards])
    medians = np.median(misses.reshape(-1, _DRAWS, misses.shape[1]), axis=1)
    return np.asarray(np.abs(medians).mean(axis=0))


def undetermined(stored: StoredModel) -> Iterator[str]:
    episodes = stored.episodes
    moves = [move for episode in episodes for move in episode.moves]
    for action in sorted(set(range(len(stored.robot.actions))) - {move.action for move in moves}):
        yield f"what {stored.robot.actions[action]} does: it was never tried"
    if all(episode.end != "terminated" for episode in episodes):
        yield "endings: the robot reported none, so the simulator has none"
    if len({move.reward for move in moves}) == 1:
        yield f"rewards: the robot's own was always {moves[0].reward:g}"
    if len(episodes) < _FEW_STARTS:
        yield f"starts: the simulator has only the {len(episodes)} recorded"
