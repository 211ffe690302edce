"""Three robots with hidden state that were written after `automaton`'s defaults were frozen.

Tune nothing on them. None ever ends.
"""

from benchmarks.tables import Moves, Rules, Sights, flipped, sure


def stepper() -> Rules:
    """Each of four coils pulls a rotor that is one pole away. A poor index sees one place in eight.

    It is paid for turning forward, and sometimes misses a step.
    """

    def move(place: int, coil: int) -> Moves:
        turn = (0, 1, 0, -1)[(coil - place) % 4]
        return [(0.93, (place + turn) % 8, turn), (0.07, place, 0)]

    return Rules("a b c d", [2], range(8), move, lambda place: flipped([place == 0], 0.03), 0.2)


def painter() -> Rules:
    """A brush that is dipped at one end of a rail holds three strokes, which pay at the other."""

    def move(state: tuple[int, int], action: int) -> Moves:
        x, paint = state
        if action < 2:
            return [(0.93, (min(max(x + 2 * action - 1, 0), 3), paint), 0), (0.07, state, 0)]
        if x == 0:
            return [(1, (x, 3), 0)]
        return [(1, (x, max(paint - 1, 0)), 1 if x == 3 and paint else -0.1)]

    def see(state: tuple[int, int]) -> Sights:
        return flipped([state[0] == 0, state[0] == 3], 0.02)

    return Rules("left right lower", [2, 2], [(1, 0)], move, see, 0.1)


def turret() -> Rules:
    """A turret turns to the next of three tools, unsensed. A dial shows which one a job needs."""

    def move(state: tuple[int, int], action: int) -> Moves:
        tool, job = state
        if action == 0:
            return [(0.95, ((tool + 1) % 3, job), 0), (0.05, state, 0)]
        return [(1 / 3, (tool, new), 1) for new in range(3)] if tool == job else [(1, state, -0.4)]

    starts = [(0, job) for job in range(3)]
    return Rules("turn cut", [3], starts, move, lambda state: sure(state[1]), 0.15)


UNSEEN = stepper, painter, turret
