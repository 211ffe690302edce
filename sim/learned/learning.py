"""Choosing a model's rules by how well they forecast steps that they have not seen."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple, get_args

import numpy as np
from scipy.spatial import KDTree
from threadpoolctl import threadpool_limits

from sim.fitting import Floats
from sim.learned import model
from sim.learned.metric import learn_weights
from sim.learned.record import Indices, Record, Space
from sim.learned.resampler import Resampler, spread
from sim.learned.stored import MAX_HISTORY, Rule, Rules, Trend

_HISTORIES = (0, 1, 3, MAX_HISTORY)
_FOLDS = 3
_STARTS, _DRAWS, _HORIZON = 50, 4, 20
_STRAYING_WEIGHT = 0.5
_EXACT = 12  # A difference of one makes a step e**12 times less likely to be picked.
_NEGLIGIBLE = 0.001  # In standard deviations of a reading.

# A rule takes the place of a simpler one only if its error is less than this share of that one's.
_CLEARLY_BETTER = 0.97

# A rule is ruled out if, up to so many steps ahead, its error is over so many times the least.
_NEAR, _CLEARLY_WORSE = 4, 1.25


class Form(NamedTuple):
    history: int
    trend: Trend


class _Errors(NamedTuple):
    near: float
    overall: float


def choose_rules(record: Record, space: Space) -> Rules:
    if space.hidden_state:
        return _rules_by_state(record, space)
    with threadpool_limits(1):  # The matrices are small, and threads wait long on a busy machine.
        return _choose_rules(record, space)


def _rules_by_state(record: Record, space: Space) -> Rules:
    """The state already sums up the past, so only it and the action count."""

    def rule(question: model.Question, history: int) -> Rule:
        scale = Resampler(question(record, space, "copy"), history, "copy").scale
        counts = np.tile(np.arange(space.width) >= space.sensors - 1, history + 1)
        return Rule(history=history, trend="copy", weights=(_EXACT * scale**2 * counts).tolist())

    reward = rule(model.reward_examples, 1)
    return Rules(
        failure=rule(model.failure_examples, 0),
        readings=rule(model.reading_examples, 0),
        ending=rule(model.ending_examples, 0),
        reward=reward,
        penalty=_penalty(reward, 0, record, space),
    )


def _choose_rules(record: Record, space: Space) -> Rules:
    trends = ("copy", "shift") if space.labels.all() else get_args(Trend)
    forms = itertools.starmap(Form, itertools.product(_HISTORIES, trends))
    rules = (_rule(model.reading_examples, form, record, space)[0] for form in forms)
    scored = [(rule, _rollout_errors(rule, record, space)) for rule in rules]
    # A learner's recorded actions are corrections, which keep only the real robot in place. So far
    # ahead a rule that ignores them beats the true one, and only the near steps show it up.
    worst = _CLEARLY_WORSE * min(errors.near for _, errors in scored)
    readings = _simplest_good([(rule, each.overall) for rule, each in scored if each.near <= worst])

    def best(question: model.Question, histories: Sequence[int], *trends: Trend) -> Rule:
        forms = itertools.starmap(Form, itertools.product(histories, trends))
        return _simplest_good([_rule(question, form, record, space) for form in forms])

    reward = best(model.reward_examples, (1, 3), "copy", "linear", "kernel")
    return Rules(
        failure=best(model.failure_examples, (0, 1), "copy"),
        readings=readings,
        ending=best(model.ending_examples, (0, 1, 3), "copy"),
        reward=reward,
        penalty=_penalty(reward, readings.history, record, space),
    )


def _rule(question: model.Question, form: Form, record: Record, space: Space) -> tuple[Rule, float]:
    """The rule of this form, and its leave-one-out error a step ahead."""
    resampler = Resampler(question(record, space, form.trend), *form)
    ages = np.repeat(np.arange(form.history + 1.0), space.width)
    weights, error = learn_weights(resampler.inputs, resampler.held_out_residuals, ages)
    if space.discrete.all() and form.trend in ("copy", "shift"):
        # The readings may be mere names, so a step from the same state comes before any other.
        least = _EXACT * resampler.scale[: space.width] ** 2
        weights[: space.width] = np.maximum(weights[: space.width], least)
    rounded = [float(f"{weight:.3g}") for weight in weights]
    return Rule(history=form.history, trend=form.trend, weights=rounded), error


def _simplest_good(scored: Sequence[tuple[Rule, float]]) -> Rule:
    least = min(error for _, error in scored)
    return next(rule for rule, error in scored if _CLEARLY_BETTER * error <= least)


def _folds(record: Record) -> Iterator[tuple[Record, Record]]:
    """Steps to fit and steps to test. Each test is one stretch, since neighbours are too alike."""
    done = record.done
    folds = np.arange(len(done)) * _FOLDS // len(done)
    for fold in range(_FOLDS):
        yield done[folds != fold], done[folds == fold]


def _rollout_errors(rule: Rule, record: Record, space: Space) -> _Errors:
    """How far rollouts are from what happened, plus how far they stray from all that ever has.

    The first is the continuous ranked probability score. Where noise soon makes any forecast
    vague, only the second shows a rule that drifts into readings that the robot never gives.
    """
    scale, scores, strays, ahead = spread(record.after), [], [], []
    for seen, unseen in _folds(record):
        known = KDTree(seen.after / scale)
        real_gaps = np.asarray(known.query(unseen.after / scale, p=1)[0])
        futures = rollouts(model.Motion(rule, seen, space), unseen, space, _STARTS, _DRAWS)
        for steps, (rows, contexts) in enumerate(itertools.islice(futures, _HORIZON), 1):
            draws = space.readings(contexts).reshape(len(rows), _DRAWS, -1)
            miss = np.abs(space.change(draws, unseen.after[rows, None]))
            gap = np.abs(space.change(draws, np.roll(draws, 1, axis=1)))
            scores.append((miss - gap / 2).mean(axis=1) / scale)
            strays.append(known.query(draws[:, 0] / scale, p=1)[0] - real_gaps[rows])
            ahead += [steps] * len(rows)
    every = np.concatenate(scores)
    near, overall = map(_typical, (every[np.array(ahead) <= _NEAR], every))
    stray = np.concatenate(strays).mean() / space.sensors
    return _Errors(near, overall + _STRAYING_WEIGHT * max(0, float(stray)))


def _typical(scores: Floats) -> float:
    """A geometric mean over sensors, so that those which read only noise drown out no other."""
    return float(np.exp(np.log(scores.mean(axis=0) + _NEGLIGIBLE).mean()))


def rollouts(
    motion: model.Motion, record: Record, space: Space, starts: int, draws: int
) -> Iterator[tuple[Indices, Floats]]:
    """Follow the recorded actions from some of the steps, with no sight of the later readings.

    For each step ahead it gives the rows reached, and `draws` simulated contexts after each.
    """
    rng = np.random.default_rng(0)
    goes_on = np.append(np.diff(record.episode) == 0, False)
    rows = np.unique(np.linspace(0, len(record) - 1, starts).astype(int)).repeat(draws)
    contexts = record.contexts[rows]
    while len(rows):
        contexts = space.with_actions(contexts, record.actions[rows])
        contexts = space.after(contexts, motion.draw(contexts, rng.random(len(rows))))
        yield rows[::draws], contexts
        rows, contexts = rows[goes_on[rows]] + 1, contexts[goes_on[rows]]


def _penalty(reward: Rule, history: int, record: Record, space: Space) -> float:
    """How far out the reward may be on ground that is not covered.

    Charging that keeps a policy from earning by the model's mistakes, as in MOPO (Yu et al., 2020).
    """
    errors = [0.0]
    for seen, unseen in _folds(record):
        covered = model.Ground(seen, space, history).covers(unseen.contexts)
        if beyond := unseen[~covered & ~unseen.terminated]:
            examples = model.reward_examples(beyond, space, reward.trend)
            resampler = model.resampler(model.reward_examples, reward, seen, space)
            drawn = resampler.draw(examples.contexts, np.random.default_rng(0).random(len(beyond)))
            drawn = drawn.clip(seen.rewards.min(), seen.rewards.max())
            errors += np.abs(drawn - examples.targets).ravel().tolist()
    return float(np.quantile(errors, 0.95))
