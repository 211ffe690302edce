"""The compiled beam search for a map: which place each step reached, if some loops always close.

At each step, each hypothesis weighs the places that the robot may be in: the same, the one that the
map or a loop expects, a new one, or any other. The likeliest are kept, each with its own map.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from controller.learners.automaton.history import ENDINGS, FIRST, START, Floats, Ints, Records
from controller.learners.automaton.pomdp import kernel

MOST_MOVES = 8  # The actions, and a reset.

# A place's label is the reading that leads the vote (Boyer and Moore, 1981), by its support.
# Its stays are counted until the move first leads anywhere. After that they are OPEN.
_LINKS = [(name, "i2", MOST_MOVES) for name in ("successor", "predecessor", "stays")]
PLACE = np.dtype([*_LINKS, ("label", "i2"), ("support", "i2")])
_COUNTS = [(name, "i8") for name in ("key", "parent", "place", "places")]
HYPOTHESIS = np.dtype([("weight", "f8"), *_COUNTS])

OPEN, _MOST_STAYS = -1, 6
_LABEL_DOUBTS = np.array([1.0, 0.5, 0.06, 0.0])  # By support, which is 0 for a place not visited.
_DERAILING = 1e-3  # The chance that a move does not lead where the map expects,
_OTHER_START = 0.1  # and that an episode does not start where the last did.
_REVISITING = 0.1  # The chance that a move with no expected place reaches an old one.
_NEGLIGIBLE = 1e-6  # Of the best weight.


class Prior(NamedTuple):
    inverse: Ints  # By action, or -1.
    ring: tuple[int, int]  # An action, and how many of it lead back, or 0.
    loops: Ints  # Each is its length, and then its actions.
    slip: float
    blocked: Floats  # By action and label, the chance that a move leads nowhere.
    follows: Floats  # By action, label and reading, for a move to a new place.
    emission: Floats  # By reading and label.


class Beam(NamedTuple):
    """The hypotheses, likeliest first, each with its map and the place of each step."""

    hypotheses: Records
    maps: Records
    paths: NDArray[np.int16]


def new_beam(width: int, places: int, steps: int) -> Beam:
    """With one hypothesis, which knows only the start and the endings."""
    hypotheses, maps = np.zeros(width, HYPOTHESIS), np.zeros((width, places), PLACE)
    hypotheses[0] = 1.0, 1, 0, START, FIRST
    maps["label"][0, 1:FIRST], maps["support"][0, 1:FIRST] = range(ENDINGS), len(_LABEL_DOUBTS)
    return Beam(hypotheses, maps, np.zeros((width, steps), np.int16))


@kernel
def _implied(places: Records, loops: Ints, place: int, action: int) -> Any:
    """Where a move must lead if it is to close a loop. Otherwise 0."""
    for loop in loops:
        for position in range(loop[0]):
            end = place if loop[1 + position] == action else START
            for back in range(1, loop[0]):
                end = end and places[end].predecessor[loop[1 + (position - back) % loop[0]]]
            if end and end != place:
                return end
    return 0


@kernel
def _predict(places: Records, prior: Prior, place: int, action: int) -> tuple[float, int, float]:
    """The chance of staying, the expected place or 0, and the chance of any other."""
    here = places[place]
    if place == START:
        return 0.0, here.successor[action], _OTHER_START if here.successor[action] else 1.0
    target = here.successor[action] or _implied(places, prior.loops, place, action)
    leaving = 1 - prior.slip
    if here.stays[action] != OPEN:
        blocked = prior.blocked[action, here.label] * (0.05 if target else 1.0)
        slipped = (1 - blocked) * math.pow(prior.slip, 1.0 * here.stays[action])
        leaving *= slipped / (slipped + blocked)
    return 1 - leaving, target, leaving * (_DERAILING if target else 1.0)


@kernel
def _offer(children: Records, weight: float, key: int, parent: int, place: int) -> None:
    """Keep the likeliest, in order. Those with the same map and place are pooled."""
    if weight <= max(children[-1].weight, _NEGLIGIBLE * children[0].weight):
        return
    index = 0
    while index < len(children) - 1 and children[index].weight:
        rival = children[index]
        if rival.key == key and rival.place == place:
            parent = rival.parent if rival.weight > weight else parent
            weight += rival.weight
            break
        index += 1
    while index and children[index - 1].weight < weight:
        children[index] = children[index - 1]
        index -= 1
    child = children[index]
    child.weight, child.key, child.parent, child.place = weight, key, parent, place


@kernel
def _branch(beam: Beam, parent: int, children: Records, prior: Prior, step: Any) -> None:
    """Offer each place that a hypothesis allows for the step. A key is a hash of a map."""
    old, places, action = beam.hypotheses[parent], beam.maps[parent], step.action
    place = START if action == len(prior.inverse) - 1 else old.place
    stay, expected, other = _predict(places, prior, place, action)
    follows = prior.follows[action, places[place].label, step.reading]
    changed = (old.key * 1_000_003 + place * MOST_MOVES + action) * 1_000_003

    def offer(target: int, chance: float, key: int) -> None:
        doubt = _LABEL_DOUBTS[min(places[target].support, len(_LABEL_DOUBTS) - 1)]
        seen = (1 - doubt) * prior.emission[step.reading, places[target].label]
        seen += doubt * follows * (step.reading >= ENDINGS)
        _offer(children, old.weight * chance * seen, key, parent, target)

    new = 1 + step.reading if step.reading < ENDINGS else old.places
    if new + max(prior.ring[1], 1) < len(places):
        _offer(children, old.weight * other * follows * (1 - _REVISITING), changed, parent, new)
    offer(place, stay, old.key)
    offer(expected, (1 - stay - other) * (expected != place), old.key)
    revisit = other * _REVISITING / old.places
    if old.weight * revisit > max(children[-1].weight, _NEGLIGIBLE * children[0].weight):
        for target in range(FIRST, old.places):
            if target != place and target != expected and not places[target].predecessor[action]:
                offer(target, revisit, changed + target)


@kernel
def _link(places: Records, inverse: Ints, source: int, action: int, target: int) -> None:
    places[source].successor[action], places[target].predecessor[action] = target, source
    if inverse[action] >= 0:
        places[target].successor[inverse[action]] = source
        places[source].predecessor[inverse[action]] = target


@kernel
def _enter(child: Any, places: Records, prior: Prior, source: int, step: Any) -> None:
    """Enter a step in a map. A new place comes with the rest of its ring, as yet unseen."""
    (turn, turns), target, action = prior.ring, child.place, step.action
    if target == child.places:
        child.places += max(turns, 1)
        for place in range(target, child.places):
            places[place] = places[-1]  # The last is always blank.
        for index in range(turns):
            _link(places, prior.inverse, target + index, turn, target + (index + 1) % turns)
    stays = places[source].stays
    if target != source:
        _link(places, prior.inverse, source, action, target)
        stays[action] = OPEN
    elif OPEN < stays[action] < _MOST_STAYS:
        stays[action] += 1
    seen = places[target]
    if seen.support <= 1:
        seen.label, seen.support = step.reading, 2
    else:
        seen.support = min(seen.support + (1 if seen.label == step.reading else -1), 20)


@kernel
def read(beams: tuple[Beam, Beam], prior: Prior, steps: Records, start: int) -> float:
    """Take on the steps from `start`, and return their log probability. Each swaps the beams."""
    (beam, spare), evidence = beams, 0.0
    for t in range(start, len(steps)):
        children, total = spare.hypotheses, 0.0
        for child in children:
            child.weight = 0.0
        for parent, old in enumerate(beam.hypotheses):
            if old.weight:
                _branch(beam, parent, children, prior, steps[t])
        for child in children:
            total += child.weight
        for index, child in enumerate(children):
            if not child.weight:
                break
            old = beam.hypotheses[child.parent]
            child.weight, child.places = child.weight / total, old.places
            places, path = spare.maps[index], spare.paths[index]
            old_places, old_path = beam.maps[child.parent], beam.paths[child.parent]
            for place in range(old.places):
                places[place] = old_places[place]
            for earlier in range(t):
                path[earlier] = old_path[earlier]
            path[t] = child.place
            source = START if steps[t].action == len(prior.inverse) - 1 else old.place
            _enter(child, places, prior, source, steps[t])
        beam, spare, evidence = spare, beam, evidence + math.log(total)
    return evidence


@kernel
def tabulate(places: Records, prior: Prior, out: Floats) -> None:
    for place in range(FIRST, len(places)):
        for action in range(len(prior.inverse) - 1 if places[place].support else 0):
            stay, target, other = _predict(places, prior, place, action)
            out[0, place, action], out[2, place, action] = stay, other
            out[1, place, action] = target
