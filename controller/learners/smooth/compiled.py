"""The inner loops: forecasting many futures at once, and the beam search through them.

They share a file because Numba's cache misses edits to other files. A future is a column, with the
rows that `features.py` lists. Plain loops compile many times faster than array expressions.
"""

import math
from typing import NamedTuple

import numpy as np

from controller.learners.jit import jit
from controller.learners.smooth.arrays import Flags, Floats, Indices, Singles

kernel = jit(fastmath=True, error_model="numpy")

_HUGE = np.float32(1e30)
_DISTANT = np.float32(1e3)  # From every bump. Any farther, and a distance's powers overflow.
_OVER = 0.02  # A future is over once the episode is less likely than this to have lasted.


class Body(NamedTuple):
    """What it takes to find one's way around a column."""

    low: Singles  # Of the plain readings.
    high: Singles
    turns: int  # The number of angles.
    first_action: int
    codes: Singles  # [action, part of its code]
    sources: Indices  # For each row, where it stood a step earlier, or -1 if it is no history.
    outcome: Singles  # Times the position after a step, it gives the gaps and the next position.


class Regression(NamedTuple):
    """For each output, a linear function of a column plus a weighted sum of bumps."""

    linear: Singles  # [output, row]
    bias: Singles
    near: Indices  # The rows that the bumps depend on.
    origin: Singles  # [output, near row]. z = (x - origin) * scale
    scale: Singles
    centres: Singles  # [output, bump, :] = -2c, 1, 1 + |c|². Times (z, |z|², 1) it is 1 + |z - c|²
    heights: Singles  # [output, bump]
    counts: Indices  # Of each output's bumps. The rest is padding.


class Hazard(NamedTuple):
    """The log odds of an ending are z'Qz, where z is some rows less their origin, and then 1."""

    rows: Indices  # Empty if there has been no such ending.
    origin: Singles
    form: Singles  # Q


class Problem(NamedTuple):
    """What a plan is made for. Rewards and stakes are counted from `best_reward`."""

    body: Body
    dynamics: Regression
    later_codes: Singles  # Of the actions after the first.
    traits: Singles  # [trait, row]: what tells futures apart, in the least units that matter.
    reward: Regression
    reward_weight: float
    best_reward: float
    familiarity: Regression
    novelty_weight: float
    success: Hazard
    success_stake: float
    failure: Hazard
    failure_stake: float
    discount: float


@kernel
def pivots(points: Floats, priority: Floats, most: int, tolerance: float) -> tuple[Indices, Floats]:
    """Pivoted Cholesky of the kernel matrix: the points that best span the rest, and a factor."""
    count = points.shape[1]
    factor, chosen = np.empty((most, count)), np.empty(most, np.int64)
    residual = np.empty(count)
    residual[:] = 1.0
    for found in range(most):
        pivot, largest = -1, tolerance
        for i in range(count):
            if residual[i] * priority[i] > largest:
                pivot, largest = i, residual[i] * priority[i]
        if pivot < 0:
            return chosen[:found], factor[:found]
        chosen[found], row, norm = pivot, factor[found], 1 / math.sqrt(residual[pivot])
        row[:] = 1.0
        for axis in points:
            centre = axis[pivot]
            for i in range(count):
                row[i] += (axis[i] - centre) * (axis[i] - centre)
        for i in range(count):
            row[i] = 1 / (row[i] * row[i] * row[i] * row[i])
        for earlier in factor[:found]:
            share = earlier[pivot]
            for i in range(count):
                row[i] -= share * earlier[i]
        for i in range(count):
            row[i] *= norm
            residual[i] -= row[i] * row[i]
    return chosen, factor


@kernel
def predict(model: Regression, x: Singles) -> Singles:
    count, near = x.shape[1], len(model.near)
    y: Singles = np.dot(model.linear, x)
    z = np.empty((near + 2, count), np.float32)
    for output in range(len(y)):
        total, bias, squares = y[output], model.bias[output], z[near]
        for i in range(count):
            total[i] += bias
            squares[i], z[near + 1, i] = 0, 1
        if model.counts[output] == 0:
            continue
        for k in range(near):
            row, origin, scale = x[model.near[k]], model.origin[output, k], model.scale[output, k]
            for i in range(count):
                offset = (row[i] - origin) * scale
                z[k, i] = offset = offset if abs(offset) < _DISTANT else _DISTANT
                squares[i] += offset * offset
        distances = np.dot(model.centres[output][: model.counts[output]], z)
        for bump in range(len(distances)):
            height, distance = model.heights[output, bump], distances[bump]
            for i in range(count):
                square = distance[i] * distance[i]
                total[i] += height / (square * square)
    return y


@kernel
def advance(body: Body, dynamics: Regression, x: Singles) -> Singles:
    """Fill in each column's gaps and next position, and return the columns of the step after."""
    plain, turns, (rows, count) = len(body.low), body.turns, x.shape
    position, change = plain + 2 * turns, predict(dynamics, x)
    after = np.empty((rows, count), np.float32)
    for k in range(rows):
        source = body.sources[k]
        for i in range(count):
            after[k, i] = x[source, i] if source >= 0 else 0
    for k in range(plain):
        low, high = body.low[k], body.high[k]
        for i in range(count):
            moved = x[k, i] + change[k, i]
            after[k, i] = low if moved < low else high if moved > high else moved
            after[position + k, i] = after[k, i] - x[k, i]
    for k in range(plain, plain + turns):
        for i in range(count):
            turn = change[k, i] if abs(change[k, i]) < math.pi else np.float32(math.pi)
            cos, sin = math.cos(turn), math.sin(turn)
            after[k, i] = cos * x[k, i] - sin * x[k + turns, i]
            after[k + turns, i] = sin * x[k, i] + cos * x[k + turns, i]
            after[position + k, i] = turn
    np.dot(body.outcome, after[:position], x[rows - len(body.outcome) :])
    return after


@kernel
def search(
    problem: Problem,
    start: Singles,
    last_plan: Indices,
    forks: Flags,
    draws: Indices,
    branching: int,
    lookahead: float,
) -> Indices:
    """The best sequence of actions found.

    Futures are pruned and branch only at the steps that `forks` marks, and hold their actions in
    between. `draws` is random, with a row for each step and a column for each place in the beam.
    """
    body, choices, (horizon, beam) = problem.body, len(problem.body.codes), draws.shape
    shape = horizon + 1, beam + choices  # Row t describes the futures after t steps.
    parents, actions = np.empty(shape, np.int64), np.empty(shape, np.int64)
    value, alive = np.empty(shape), np.empty(shape)
    value[0, 0], alive[0, 0], actions[0, 0] = 0.0, 1.0, 0
    states, promise, still_open, weight = start, np.empty(1, np.float32), 1, 1.0
    promise[0] = 0
    best, best_length, best_future = -math.inf, 1, 0
    following = len(last_plan) > 0  # Whether the first future is still the last plan.
    for t in range(horizon):
        parent, action = parents[t + 1], actions[t + 1]
        following &= t < len(last_plan) and alive[t, 0] >= _OVER
        count = kept = states.shape[1]
        codes = problem.later_codes if t else body.codes
        if forks[t]:
            kept = beam // branching if beam // branching < still_open else still_open
            count = kept * (choices if choices * kept < beam or t == 0 else beam // kept)
            survivors = _select(_traits(problem, states), promise, following, kept)
        for i in range(count):
            parent[i] = survivors[i % kept] if forks[t] else i
            if i >= kept:  # A survivor's first child repeats its action, and the rest try others.
                shift = 1 + (draws[t, i % kept] + i // kept) % (choices - 1)
                action[i] = (action[i % kept] + shift) % choices
            else:
                action[i] = last_plan[t] if following and i == 0 else actions[t, parent[i]]
        x = _columns(states, parent[:count]) if forks[t] else states
        for k in range(codes.shape[1]):
            for i in range(count):
                x[body.first_action + k, i] = codes[action[i], k]
        states = advance(body, problem.dynamics, x)
        gain, going_on = _evaluate(problem, x)

        promise, bound, still_open = np.empty(count, np.float32), -math.inf, 0
        for i in range(count):
            share = weight * alive[t, parent[i]]
            total = value[t + 1, i] = value[t, parent[i]] + share * gain[i]
            alive[t + 1, i] = alive[t, parent[i]] * going_on[i]
            if alive[t + 1, i] < _OVER or t == horizon - 1:
                promise[i] = -_HUGE
                if total > best and alive[t, parent[i]] >= _OVER:
                    best, best_length, best_future = total, t + 1, i
            else:
                promise[i] = total + lookahead * share * gain[i]
                hope = total + share * going_on[i] * problem.success_stake
                bound, still_open = hope if hope > bound else bound, still_open + 1
        if best >= bound:
            break
        weight *= problem.discount

    plan = np.empty(best_length, np.int64)
    for t in range(best_length, 0, -1):
        plan[t - 1], best_future = actions[t, best_future], parents[t, best_future]
    return plan


@kernel
def _columns(states: Singles, chosen: Indices) -> Singles:
    columns = np.empty((len(states), len(chosen)), np.float32)
    for k in range(len(states)):
        for i in range(len(chosen)):
            columns[k, i] = states[k, chosen[i]]
    return columns


@kernel
def _evaluate(problem: Problem, x: Singles) -> tuple[Floats, Floats]:
    """What each step is expected to gain, and the chance that the episode goes on."""
    reward, familiarity = predict(problem.reward, x)[0], predict(problem.familiarity, x)[0]
    success, failure = chance_of(problem.success, x), chance_of(problem.failure, x)
    gain, going_on = np.empty(len(reward)), np.empty(len(reward))
    for i in range(len(reward)):
        excess, novelty = reward[i] - problem.best_reward, -math.log(familiarity[i])
        running = problem.novelty_weight * novelty + problem.reward_weight * excess
        ending = problem.success_stake * success[i] * (1 - failure[i])
        going_on[i] = (1 - success[i]) * (1 - failure[i])
        gain[i] = going_on[i] * running + ending + problem.failure_stake * failure[i]
    return gain, going_on


@kernel
def chance_of(hazard: Hazard, x: Singles) -> Singles:
    count, rows = x.shape[1], len(hazard.rows)
    z, chance = np.empty((rows + 1, count), np.float32), np.empty(count, np.float32)
    chance[:], z[rows] = 0, 1
    if rows == 0:
        return chance
    for k in range(rows):
        row, origin = x[hazard.rows[k]], hazard.origin[k]
        for i in range(count):
            z[k, i] = row[i] - origin
    weighted = np.dot(hazard.form, z)
    for k in range(rows + 1):
        for i in range(count):
            chance[i] += z[k, i] * weighted[k, i]
    for i in range(count):
        chance[i] = 1 / (1 + math.exp(-chance[i])) if chance[i] > -60 else 0
    return chance


@kernel
def _traits(problem: Problem, states: Singles) -> Singles:
    """Each over its spread among these futures."""
    traits: Singles = np.dot(problem.traits, states)
    count = states.shape[1]
    for row in traits:
        mean = variance = 0.0
        for i in range(count):
            mean += row[i] / count
        for i in range(count):
            variance += (row[i] - mean) * (row[i] - mean) / count
        scale = 1 / (math.sqrt(variance) + 1)
        for i in range(count):
            row[i] = (row[i] - mean) * scale
    return traits


@kernel
def _select(traits: Singles, promise: Singles, keep_first: bool, wanted: int) -> Indices:
    """The futures that are both promising and far from any more promising one."""
    count, rank = len(promise), _ranks(promise)
    products, gap = np.dot(traits.T, traits), np.empty(count, np.float32)
    gap[:] = _HUGE
    for better in range(count):
        its_rank, square, row = rank[better], products[better, better], products[better]
        for i in range(count):
            distance = square - row[i] - row[i] if its_rank < rank[i] else _HUGE
            gap[i] = distance if distance < gap[i] else gap[i]
    for i in range(count):
        gap[i] = (gap[i] + products[i, i]) / (1 + rank[i]) if promise[i] > -_HUGE else -_HUGE
    if keep_first:
        gap[0] = 2 * _HUGE
    rank, survivors = _ranks(gap), np.empty(wanted, np.int64)
    survivors[:] = 0  # Scores that are not numbers would leave gaps.
    for i in range(count):
        if rank[i] < wanted:
            survivors[int(rank[i])] = i
    return survivors


@kernel
def _ranks(scores: Singles) -> Singles:
    """0 for the highest. Counting vectorises, and at this size it beats sorting."""
    ranks = np.empty(len(scores), np.float32)
    for i in range(len(scores)):
        score, rank = scores[i], np.float32(0)
        for j in range(len(scores)):
            rank += np.float32((scores[j] > score) | ((scores[j] == score) & (j < i)))
        ranks[i] = rank
    return ranks
