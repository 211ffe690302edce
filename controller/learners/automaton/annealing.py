"""The compiled search for the state of each step: counting, scoring, and proposing changes.

`fit.py` lays out the record. A move is a state and an action, and a state's label is the reading
that it usually shows. It is one file because Numba's cache watches only a function's own.
"""

import math
from typing import Any

import numpy as np

from controller.learners.automaton.history import Floats, Ints
from controller.learners.automaton.pomdp import kernel
from controller.learners.jit import jit

Fit = Any

# Nothing here allocates, and leaving out what Python would need halves the time to compile.
inner = jit(error_model="numpy", no_cfunc_wrapper=True, _nrt=False, no_cpython_wrapper=True)

# With plain constants, Numba would compile a function again for each one that it is given.
NONE, START, ADD, REMOVE = np.array([-1, 0, 1, -1])
NO, YES = np.array([False, True])
FIRST, ENDINGS = 3, 2  # As in `history.py`.
FRESH = -1  # The last slot of a message is for a state that has never been seen.

_RARE = 0.05  # The prior count of a slip, a misreading or a branch.
_STRIDE = 8  # Steps that are drawn for each look ahead.
_LARGEST_RUIN = 200


# Counting


@inner
def origin(fit: Fit, t: int) -> Any:
    return START if fit.action[t] == fit.actions else fit.state[t - 1]


@inner
def grade_chance(fit: Fit, edge: int, action: int, grade: int) -> Any:
    prior = fit.concentration * fit.grade_share[action, grade]
    return (fit.earned[edge, grade] + prior) / (fit.uses[edge] + fit.concentration)


@inner
def edge_to(fit: Fit, state: int, action: int, target: int) -> Any:
    edge = fit.first_edge[action, state]
    while edge and fit.target[edge] != target:
        edge = fit.next_edge[edge]
    return edge


@inner
def count(fit: Fit, t: int, change: int) -> None:
    """Add or remove the move into step t, if both of its ends have a state."""
    state, action, target, grade = origin(fit, t), fit.action[t], fit.state[t], fit.grade[t]
    if state == NONE or target == NONE:
        return
    edge = edge_to(fit, state, action, target)
    if not edge:
        edge, fit.spare_edge = fit.spare_edge, fit.next_edge[fit.spare_edge]
        fit.target[edge], fit.next_edge[edge] = target, fit.first_edge[action, state]
        fit.first_edge[action, state] = edge
    before = grade_chance(fit, edge, action, grade)
    fit.uses[edge] += change
    fit.earned[edge, grade] += change
    chance = before if change == ADD else grade_chance(fit, edge, action, grade)
    fit.reward_score += change * math.log(chance)
    (fit.stays if target == state else fit.leaves)[action, state] += change

    # Free an edge that has fallen out of use, and find the usual successor.
    previous, successor, most, edge = 0, 0, 0, fit.first_edge[action, state]
    while edge:
        target, uses, following = fit.target[edge], fit.uses[edge], fit.next_edge[edge]
        if uses:
            previous = edge
            if target != state and (uses > most or (uses == most and target < successor)):
                successor, most = target, uses
        else:
            fit.next_edge[edge], fit.spare_edge = fit.spare_edge, edge
            if previous:
                fit.next_edge[previous] = following
            else:
                fit.first_edge[action, state] = following
        edge = following
    fit.successor[action, state], fit.predecessor[action, successor] = successor, state


@inner
def assign(fit: Fit, t: int, new_state: int) -> None:
    fit.work += 120
    for change in (REMOVE, ADD):
        if change == ADD:
            fit.state[t] = new_state
        state = fit.state[t]
        if state == NONE:
            continue
        count(fit, t, change)
        if t + 1 < fit.length and fit.action[t + 1] != fit.actions:
            count(fit, t + 1, change)
        fit.states = max(fit.states, state + 1)
        fit.visits[state] += change
        fit.shown[state, fit.reading[t]] += change
        if 2 * fit.shown[state, fit.label[state]] <= fit.visits[state]:
            for reading in range(fit.readings - 1, -1, -1):
                if fit.shown[state, reading] >= fit.shown[state, fit.label[state]]:
                    fit.label[state] = reading


# Scoring


@inner
def log_rising(start: float, steps: float) -> float:
    return math.lgamma(start + steps) - math.lgamma(start) if steps else 0.0


@inner
def log_beta(yes: float, no: float, prior_yes: float, prior_no: float) -> float:
    """The log probability of some coin tosses, with the coin's bias integrated out."""
    both = log_rising(prior_yes + prior_no, yes + no)
    return log_rising(prior_yes, yes) + log_rising(prior_no, no) - both


@inner
def slot(fit: Fit, action: int, label: int, next_label: int) -> Any:
    return ((action * fit.readings + label) * fit.readings + next_label) % len(fit.follows)


@inner
def score_states(fit: Fit) -> Any:
    """The readings, given the states."""
    fit.clones[: fit.readings] = fit.arrivals[: fit.readings] = 0
    while fit.states > FIRST and not fit.visits[fit.states - 1]:
        fit.states -= 1
    total = wrong = right = 0.0
    for state in range(1, fit.states):
        label = fit.label[state]
        if fit.visits[state]:
            fit.clones[label] += 1
            total -= fit.state_cost
            right += fit.visits[state] * fit.sensors
        for reading in range(fit.readings if fit.shown[state, label] < fit.visits[state] else 0):
            shown = fit.shown[state, reading]
            if shown:
                wrong += shown * fit.distance[label, reading]
                total += shown * math.log(fit.confusion[label, reading] + 1e-9)
    right -= wrong
    fit.misreading = (wrong + _RARE) / (wrong + right + 3)
    return total + log_beta(wrong, right, _RARE, 3.0)


@inner
def score_moves(fit: Fit) -> Any:
    """The steps, given which edges there are: their slips, branches and starts."""
    total = slips = moves = branches = exposure = 0.0
    for action in range(fit.actions):
        for state in range(FIRST, fit.states):
            leaves, edge = fit.leaves[action, state], fit.first_edge[action, state]
            if not leaves:
                continue
            slips, moves = slips + fit.stays[action, state], moves + leaves
            exposure += math.log(leaves - 0.5) + 0.577 if leaves > 1 else 0.0
            while edge:
                target, uses = fit.target[edge], fit.uses[edge]
                if target != state and uses < leaves:
                    total += math.lgamma(uses)
                    if target == fit.successor[action, state]:
                        total -= math.lgamma(leaves)
                    else:
                        total -= fit.branch_cost + fit.detour_cost * uses
                        branches += 1
                edge = fit.next_edge[edge]
    fit.slip = (slips + _RARE) / (slips + moves + 2)
    fit.branching = (branches + _RARE) / (exposure + 2)
    total += log_beta(slips, moves, _RARE, 2.0)
    total += log_rising(_RARE, branches) - (branches + _RARE) * math.log(exposure + 2)

    # Starts follow a Chinese restaurant process.
    edge = fit.first_edge[fit.actions, START]
    while edge:
        total += math.lgamma(fit.uses[edge]) + math.log(fit.start_scatter / fit.readings)
        fit.arrivals[fit.label[fit.target[edge]]] += 1
        edge = fit.next_edge[edge]
    return total


@inner
def tally_edges(fit: Fit) -> None:
    """Count the edges by their labels. An edge and the one that undoes it count once in all."""
    fit.follows[: fit.actions * fit.readings * fit.readings] = 0
    for action in range(fit.actions):
        inverse = fit.inverse[action]
        fit.undone[action] = fit.not_undone[action] = 0
        for label in range(fit.readings):
            fit.blocked[action, label] = fit.open[action, label] = fit.departures[action, label] = 0
        for state in range(FIRST, fit.states):
            label, successor = fit.label[state], fit.successor[action, state]
            if not successor:
                fit.blocked[action, label] += fit.stays[action, state] > 0
                continue
            share = 1.0
            if inverse != NONE and fit.successor[inverse, successor] == state:
                share = 0.5
                fit.undone[min(action, inverse)] += share
            elif inverse != NONE and fit.first_edge[inverse, successor]:
                fit.not_undone[min(action, inverse)] += 1
            fit.open[action, label] += share
            edge = fit.first_edge[action, state]
            while edge:
                target, edge = fit.target[edge], fit.next_edge[edge]
                if target != state:
                    weight = share if target == successor else 1.0
                    fit.follows[slot(fit, action, label, fit.label[target])] += weight
                    fit.departures[action, label] += weight
                    fit.arrivals[fit.label[target]] += weight


@inner
def score_edges(fit: Fit) -> Any:
    """Which edges there are. States with one label tend to have edges to the same labels."""
    tally_edges(fit)
    total = states = edges = 0.0
    for seen in fit.follows[: fit.actions * fit.readings * fit.readings]:
        total += log_rising(1 / fit.readings, np.float64(seen))
    for label in range(fit.readings):
        clones = fit.clones[label]
        if not clones:
            continue
        states, edges = states + clones, edges + fit.arrivals[label]
        total -= max(0.0, fit.arrivals[label] - clones) * math.log(clones)
        for action in range(fit.actions):
            total += log_beta(fit.blocked[action, label], fit.open[action, label], 0.1, 0.15)
            total -= math.lgamma(fit.departures[action, label] + 1)
    for action in range(fit.actions):
        total += log_beta(fit.undone[action], fit.not_undone[action], 2.0, 0.2)
    fit.novelty = (states + 1) / (max(edges, states) + 2)
    return total + log_beta(states, max(0.0, edges - states), 1.0, 1.0)


@inner
def score(fit: Fit) -> Any:
    """The log probability of the history and its states, with every rate integrated out."""
    total = fit.reward_score + score_states(fit) + score_moves(fit) + score_edges(fit)
    fit.work += fit.actions * (20 * fit.states + fit.readings * (fit.readings + 150))
    return total


# Predicting


@inner
def undo_chance(fit: Fit, action: int) -> Any:
    pair = min(action, fit.inverse[action])
    return (fit.undone[pair] + 2) / (fit.undone[pair] + fit.not_undone[pair] + 2.2)


@inner
def blocked_chance(fit: Fit, action: int, label: int) -> Any:
    blocked = fit.blocked[action, label]
    return (blocked + 0.1) / (blocked + fit.open[action, label] + 0.25)


@inner
def predict(fit: Fit, state: int, action: int) -> tuple[float, float, float, float, int]:
    """The chances of staying, of each past departure, of the implied state, and of any other.

    That state comes last. It is where an untried move must lead to undo a known one, or else 0.
    """
    leaves, stays, slip = fit.leaves[action, state], fit.stays[action, state], fit.slip
    if state == START:
        each = 1 / (leaves + fit.start_scatter)
        return 0.0, each, 0.0, each * fit.start_scatter, 0
    if leaves:
        each = (1 - slip) / (leaves + fit.branching)
        return slip, each, 0.0, each * fit.branching, 0
    fit.work += 20
    inverse = fit.inverse[action]
    source = fit.predecessor[inverse, state] if inverse != NONE and stays <= 2 else 0
    target = source if fit.successor[inverse, source] == state else 0
    trust = undo_chance(fit, action) if target else 0.0
    blocked = blocked_chance(fit, action, fit.label[state]) * (1 - trust)
    slipped = (1 - blocked) * math.pow(slip, min(stays, 6.0))
    leaving = (slipped / (slipped + blocked) + 1e-9) * (1 - slip)
    return 1 - leaving, 0.0, leaving * trust, leaving * (1 - trust), target


@inner
def label_chance(fit: Fit, action: int, label: int, next_label: int) -> Any:
    if action == fit.actions:
        return 1 / fit.readings
    seen = fit.follows[slot(fit, action, label, next_label)]
    return (seen + 1 / fit.readings) / (fit.departures[action, label] + 1)


@inner
def entry_chance(fit: Fit, state: int, action: int, target: int) -> Any:
    """That a new edge to the target's label leads to the target, given the edges that it has."""
    chance, inverse = (1 - fit.novelty) / max(fit.clones[fit.label[target]], 1), fit.inverse[action]
    if inverse == NONE or not fit.first_edge[inverse, target]:
        return chance
    return chance * (1 - undo_chance(fit, action) * (fit.successor[inverse, target] != state))


@inner
def spread(fit: Fit, state: int, t: int, values: Floats, out: bool) -> Any:
    """Weigh the states that a move is known to reach, by their chances with the reward of step t.

    Return the weighted sum of their values or, with `out`, add the weights to the values. Return
    also the chance of any other state.
    """
    action, grade = fit.action[t], fit.grade[t]
    stay, each, follow, other, target = predict(fit, state, action)
    share, edge = fit.grade_share[action, grade], fit.first_edge[action, state]
    stay *= grade_chance(fit, edge_to(fit, state, action, state), action, grade)
    total = stay * values[state] + follow * share * values[target]
    if out:
        values[state] += stay
        values[target] += follow * share
    while edge:
        target = fit.target[edge]
        if target != state:
            weight = each * fit.uses[edge] * grade_chance(fit, edge, action, grade)
            if state != START and target != fit.successor[action, state]:
                weight *= math.exp(-fit.detour_cost)
            total += weight * values[target]
            values[target] += weight * out
        edge = fit.next_edge[edge]
    fit.work += 25
    return total, other * share


# Proposing


@inner
def uniform(fit: Fit) -> Any:
    fit.random = fit.random * 48271 % 2147483647
    return fit.random / 2147483647


@inner
def weigh_labels(fit: Fit, reading: int) -> None:
    odds = fit.misreading / (1 - fit.misreading) if fit.misreading > 1e-3 else 0.0
    for label in range(fit.readings):
        distance = fit.distance[label, reading]
        chance = 1.0 if distance == 0 else odds if distance == 1 else odds * odds * (distance == 2)
        fit.likelihood[label] = chance * fit.confusion[label, reading]


@inner
def look_ahead(fit: Fit, start: int, steps: int) -> None:
    """For each of some steps, how well each state would explain it and those that follow."""
    end = start + steps
    anchored = end < fit.length and fit.action[end] != fit.actions and fit.state[end] != NONE
    for state in range(FRESH, fit.states):
        fit.message[steps, state] = anchored and state == fit.state[end]
    for t in range(end - 1, start - 1, -1):
        here, after, reading = fit.message[t - start], fit.message[t - start + 1], fit.reading[t]
        weigh_labels(fit, reading)
        for state in range(fit.states):
            here[state] = fit.likelihood[fit.label[state]] if fit.visits[state] else 0.0
        here[FRESH] = 1.0
        fit.work += 8 * fit.states + 20 * fit.readings
        if t == end - 1 and not anchored:
            continue
        action, next_reading = fit.action[t + 1], fit.reading[t + 1]
        fit.by_label[: fit.readings] = fit.elsewhere[: fit.readings] = 0
        fit.by_label[next_reading] = fit.novelty * after[FRESH]
        for target in range(fit.states):
            if after[target]:
                chance = entry_chance(fit, NONE, action, target)
                fit.by_label[fit.label[target]] += chance * after[target]
        for label in range(fit.readings):
            for later in range(fit.readings if fit.likelihood[label] else 0):
                mass = fit.by_label[later]
                if mass:
                    fit.elsewhere[label] += mass * label_chance(fit, action, label, later)
        blocked = blocked_chance(fit, action, reading)
        fresh = blocked * fit.likelihood[next_reading] * after[FRESH]
        fresh += (1 - blocked) * fit.elsewhere[reading]
        here[FRESH] = total = fresh * fit.grade_share[action, fit.grade[t + 1]] + 1e-200
        for state in range(FIRST, fit.states):
            if here[state]:
                known, other = spread(fit, state, t + 1, after, NO)
                here[state] *= known + other * fit.elsewhere[fit.label[state]]
                total += here[state]
        for state in range(FRESH, fit.states):
            here[state] /= total


@inner
def spare_state(fit: Fit) -> Any:
    for state in range(FIRST, len(fit.visits)):
        if not fit.visits[state]:
            return state
    return NONE


@inner
def draw(fit: Fit, t: int, message: Floats, greedy: bool) -> Any:
    """A state for step t, given the step before and the look ahead."""
    state, action, reading, weight = origin(fit, t), fit.action[t], fit.reading[t], fit.weight
    label, choice = fit.label[state], spare_state(fit)
    weigh_labels(fit, reading)
    weight[: fit.states] = 0
    other = spread(fit, state, t, weight, YES)[1]
    total = other * label_chance(fit, action, label, reading) * fit.novelty * message[FRESH]
    total = 0.0 if choice == NONE else total * total * total if greedy else total
    choice = FIRST if choice == NONE else choice
    for target in range(FIRST, fit.states):
        likelihood = fit.likelihood[fit.label[target]]
        if not (fit.visits[target] and likelihood):
            continue
        chance = weight[target]
        if target != state:
            new_edge = label_chance(fit, action, label, fit.label[target])
            chance += other * new_edge * entry_chance(fit, state, action, target)
        chance *= message[target] if fit.group[target] else likelihood * message[FRESH]
        chance = chance * chance * chance if greedy else chance
        total += chance
        if uniform(fit) * total < chance:
            choice = target
        fit.work += 20
    fit.work += 6 * fit.states + 100
    return choice


@inner
def recreate(fit: Fit, greedy: bool) -> None:
    """Draw states for the changed steps, taking the gaps that they leave in a random order."""
    gaps = 0
    for t in fit.changed[: fit.changes]:
        if origin(fit, t) != NONE:
            place = int(uniform(fit) * (gaps + 1))
            fit.gaps[gaps], fit.gaps[place] = fit.gaps[place], t
            gaps += 1
    for start in fit.gaps[:gaps]:
        end = start + 1
        while end < fit.length and fit.state[end] == NONE and fit.action[end] != fit.actions:
            end += 1
        for t in range(start, end):
            if (t - start) % _STRIDE == 0:
                look_ahead(fit, t, min(end - t, len(fit.message) - 1))
                for state in range(min(fit.states + _STRIDE, len(fit.group))):
                    fit.group[state] = fit.visits[state]  # Only these are in the messages.
            assign(fit, t, draw(fit, t, fit.message[(t - start) % _STRIDE], greedy))


@inner
def change(fit: Fit, t: int, state: int) -> None:
    """Assign a state, and note the old one in case the proposal is rejected."""
    fit.changed[fit.changes], fit.former[fit.changes] = t, fit.state[t]
    fit.changes += 1
    assign(fit, t, state)


@inner
def ruin(fit: Fit, focus: int) -> None:
    """Forget a stretch of time, or every visit to the states in it, and explain that afresh."""
    long = uniform(fit) < 0.1
    length = 1 + int(-math.log(uniform(fit)) * (80 if long else 2 if uniform(fit) < 0.6 else 12))
    start = max(0, focus - int(uniform(fit) * length))
    end, visits = min(fit.length, start + min(length, _LARGEST_RUIN)), 0
    fit.group[: fit.states] = 0
    for t in range(start, end):
        if fit.state[t] >= FIRST and not fit.group[fit.state[t]]:
            fit.group[fit.state[t]] = 1
            visits += fit.visits[fit.state[t]]
    if not long and uniform(fit) < 0.5:
        if max(uniform(fit), 0.5) * visits > _LARGEST_RUIN:
            return
        start, end = 0, fit.length
    for t in range(start, end):
        if fit.group[fit.state[t]]:
            change(fit, t, NONE)
    fit.work += end - start

    # Propose at times as if the robot were noisier or surer, or its world larger or smaller.
    rates = fit.misreading, fit.slip, fit.branching, fit.novelty
    noise, size = uniform(fit) / fit.noise_share, uniform(fit) / fit.size_share
    if noise < 0.5:
        fit.misreading, fit.slip = max(fit.misreading, 0.03), max(fit.slip, 0.1)
    elif noise < 1:
        fit.branching = 1e-9
    if size < 1:
        fit.novelty = 0.9 if size < 0.5 else min(fit.novelty, 0.1)
    recreate(fit, fit.changes >= 20 or uniform(fit) < 0.5)
    fit.misreading, fit.slip, fit.branching, fit.novelty = rates


@inner
def split(fit: Fit, focus: int) -> None:
    """Give the steps that arrive as this one did a state of their own."""
    source, action, state = origin(fit, focus), fit.action[focus], fit.state[focus]
    clone = spare_state(fit)
    if clone == NONE or fit.uses[edge_to(fit, source, action, state)] == fit.visits[state]:
        return
    # Where the action loops, the clone may stand for "just taken" or for "taken an odd time".
    again = clone if source == state and uniform(fit) < 0.5 else source
    for t in range(fit.length):
        if fit.state[t] == state and fit.action[t] == action and origin(fit, t) in (source, again):
            change(fit, t, clone)
    fit.work += fit.length


# What Python calls


@kernel
def anneal(fit: Fit, path: Ints, foci: Ints, work: int) -> None:
    """Take on more steps, with the states in `path` or drawn if NONE. Then search near the foci."""
    fit.work = fit.changes = 0
    for state in path:
        t = fit.length
        fit.length += 1
        if state == NONE and fit.reading[t] >= ENDINGS:
            change(fit, t, NONE)
        else:
            assign(fit, t, 1 + fit.reading[t] if fit.reading[t] < ENDINGS else state)
    recreate(fit, YES)
    fit.score = score(fit)
    for focus in foci:
        if fit.work > work:
            break
        fit.changes, differs = 0, False
        if uniform(fit) < fit.split_share:
            split(fit, focus)
        else:
            ruin(fit, focus)
        for index in range(fit.changes):
            differs |= fit.state[fit.changed[index]] != fit.former[index]
        if not differs:
            continue
        proposed = score(fit)
        if proposed - fit.score > 0.5 * math.log(uniform(fit)):
            fit.score = proposed
        else:
            for index in range(fit.changes):
                if fit.state[fit.changed[index]] != fit.former[index]:
                    assign(fit, fit.changed[index], fit.former[index])
    fit.score = score(fit)


@kernel
def tabulate(fit: Fit, out: Floats) -> None:
    for state in range(FIRST, fit.states):
        for action in range(fit.actions if fit.visits[state] else 0):
            stay, _, _, other, target = predict(fit, state, action)
            out[0, state, action], out[2, state, action] = stay, other
            out[1, state, action] = fit.successor[action, state] or target
