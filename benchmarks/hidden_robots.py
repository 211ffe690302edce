"""Robots with hidden state and no goal, on which `automaton` was developed."""

from benchmarks.hidden_tasks import COMPASS, SHIFTS
from benchmarks.tables import Moves, Rules, Sights, flipped, sure
from sim.crawler import world as crawler


def pump() -> Rules:
    """Five strokes charge a spray that pays when fired. A sixth vents it. Nothing is sensed."""

    def move(charge: int, action: int) -> Moves:
        return [(1, 0, charge == 5) if action == 1 else (1, (charge + (action == 0)) % 6, 0)]

    return Rules("pump fire wait", [2], [0], move, lambda _: sure(0))


def swing() -> Rules:
    """A kick pays at one phase in seven, and costs at the rest. A noisy gate sees another phase."""

    def move(phase: int, action: int) -> Moves:
        return [(1, (phase + 1) % 7, action * (1 if phase == 4 else -0.3))]

    return Rules("wait kick", [2], range(7), move, lambda phase: flipped([phase == 0], 0.05), 0.2)


def hatch() -> Rules:
    """A lever at one end of a rail toggles a hatch at the other. Feeding there shuts it."""

    def move(state: tuple[int, bool], action: int) -> Moves:
        x, is_open = state
        if action < 2:
            return [(0.9, (min(max(x + 2 * action - 1, 0), 4), is_open), 0), (0.1, state, 0)]
        return [(1, (x, False), is_open) if x == 4 else (1, (x, is_open != (x == 0)), 0)]

    return Rules("left right press", [5], [(2, False)], move, lambda state: sure(state[0]))


def sorter() -> Rules:
    """A belt shows a part's colour two steps before the part reaches the gate."""

    def move(parts: tuple[int, ...], action: int) -> Moves:
        return [(0.5, (new, *parts[:2]), action == parts[2]) for new in (0, 1)]

    return Rules("pass divert", [2], [(0, 0, 0)], move, lambda parts: sure(parts[0]), 0.1)


def valve() -> Rules:
    """Each command moves a level two steps late, and a leak lowers it. The middle pays."""

    def move(state: tuple[int, int, int], action: int) -> Moves:
        level, due, queued = state
        levels = [
            (p, min(max(level + 2 * due - 1 - leak, 0), 4)) for p, leak in ((0.95, 0), (0.05, 1))
        ]
        return [(p, (after, queued, action), 1 - abs(after - 2) / 2) for p, after in levels]

    return Rules("drain fill", [5], [(0, 0, 0)], move, lambda state: sure(state[0]))


def gait() -> Rules:
    """A leg with three heights and four reaches, of which it senses only contact with the floor."""

    def move(state: tuple[int, int], action: int) -> Moves:
        height = min(max(state[0] + (1, -1, 0, 0)[action], 0), 2)
        reach = min(max(state[1] + (0, 0, 1, -1)[action], 0), 3)
        return [(0.95, (height, reach), (state[1] - reach) * (height == 0)), (0.05, state, 0)]

    return Rules("up down out in", [2], [(2, 0)], move, lambda state: sure(state[0] == 0), 0.25)


def feeders() -> Rules:
    """One of three feeders usually pays. Now and then another takes its place."""

    def move(rich: int, action: int) -> Moves:
        pays = 0.85 if action == rich else 0.1
        places = [(0.97 if after == rich else 0.015, after) for after in range(3)]
        return [(p * q, after, r) for p, after in places for q, r in ((pays, 1), (1 - pays, 0))]

    return Rules("first second third", [2], range(3), move, lambda _: sure(0))


def drill() -> Rules:
    """A bit wears at random and then cuts less. Changing it costs. Its chatter is heard poorly."""

    def move(wear: int, action: int) -> Moves:
        cut = (1.0, 0.8, 0.2, -0.5)[wear]
        return [(1, 0, -1.5)] if action else [(0.85, wear, cut), (0.15, min(wear + 1, 3), cut)]

    return Rules("drill change", [2], [0], move, lambda wear: flipped([wear > 1], 0.2), 0.5)


def lock() -> Rules:
    """Four presses in the right order pay. The only sensor reads noise."""
    code = 2, 0, 1, 1

    def move(done: int, action: int) -> Moves:
        after = done + 1 if action == code[done] else int(action == code[0])
        return [(1, after % 4, after == 4)]

    return Rules("a b c", [2], [0], move, lambda _: flipped([0], 0.5))


def carousel() -> Rules:
    """Fetch from one of eight stations and drop at another. It slips, and sees two marks poorly."""

    def move(state: tuple[int, bool], action: int) -> Moves:
        x, loaded = state
        if action < 2:
            return [(0.9, ((x + 2 * action - 1) % 8, loaded), 0), (0.1, state, 0)]
        return [(1, (x, x == 2 or (loaded and x != 5)), 2 if loaded and x == 5 else -0.1)]

    def see(state: tuple[int, bool]) -> Sights:
        return flipped([state[0] in (0, 2), state[0] in (4, 5)], 0.04)

    return Rules("back on grip", [2, 2], [(0, False)], move, see)


def motor() -> Rules:
    """Work pays and heats a motor, until it burns out. A lamp tells warm from cold, mostly."""

    def move(heat: int, action: int) -> Moves:
        if action == 0:
            return [(1, max(heat - 2, 0), 0)]
        after = heat + action
        return [(1, after, (0.6, 1.5)[action - 1]) if after < 6 else (1, None, -3)]

    return Rules("rest slow fast", [2], [0], move, lambda heat: flipped([heat > 2], 0.1))


def orchard() -> Rules:
    """Grazing always pays a little. Fruit left alone for four steps running pays more."""

    def move(rested: int, action: int) -> Moves:
        if action == 0:
            return [(1, min(rested + 1, 4), 0)]
        return [(1, 0, 0.1 if action == 1 else 2 * (rested == 4))]

    return Rules("wait graze pick", [2], [0], move, lambda _: sure(0), 0.1)


def crossing() -> Rules:
    """A light that the robot cannot see is green for three steps, and then red for five."""

    def move(phase: int, action: int) -> Moves:
        reward = action * (1 if phase < 3 else -1)
        return [(0.98, (phase + 1) % 8, reward), (0.02, phase, reward)]

    return Rules("wait cross", [2], range(8), move, lambda _: sure(0), 0.3)


def walker() -> Rules:
    """Two legs, each fore or aft, of which one bears the weight. It senses nothing."""

    def move(state: tuple[int, int, int], action: int) -> Moves:
        stance, *aft = state
        if action == 2:
            return [(1, (1 - stance, *aft), 0)]
        aft[action] = 1 - aft[action]
        return [(1, (stance, *aft), (action == stance) * (2 * aft[action] - 1))]

    return Rules("left right shift", [2], [(0, 0, 0)], move, lambda _: sure(0), 0.2)


def half_blind() -> Rules:
    """The crawler, with no sensor on its elbow."""

    def move(state: tuple[int, int], action: int) -> Moves:
        after = crawler.positions_after(*state, action)
        return [(1, after, crawler.drag(crawler.angles(*state), crawler.angles(*after)))]

    return Rules("up down out in", [5], [(4, 2)], move, lambda state: sure(state[0]), 0.1)


def shuttle() -> Rules:
    """A noisy sign at one end of a track says which bin to use at the other, again and again."""

    def move(state: tuple[int, int], action: int) -> Moves:
        x, sign = state
        if action == 0:
            return [(0.9, (min(x + 1, 3), sign), 0), (0.1, state, 0)]
        if x < 3:
            return [(1, state, -0.1)]
        return [(0.5, (0, new), 1 if action == 1 + sign else -1) for new in (0, 1)]

    def see(state: tuple[int, int]) -> Sights:
        return flipped([state == (0, 0), state == (0, 1), state[0] == 3], 0.03)

    return Rules("on left right", [2] * 3, [(0, 0), (0, 1)], move, see)


def courier() -> Rules:
    """It senses its place on a floor of 4 x 4 cells, but not whether it holds a parcel."""

    def move(state: tuple[int, int, bool], action: int) -> Moves:
        x, y = (
            min(max(at + shift, 0), 3) for at, shift in zip(state, SHIFTS[action], strict=False)
        )
        delivered = state[2] and (x, y) == (3, 2)
        holds = (state[2] or (x, y) == (0, 0)) and not delivered
        return [(0.95, (x, y, holds), delivered), (0.05, state, 0)]

    return Rules(COMPASS, [4, 4], [(1, 2, False)], move, lambda state: sure(*state[:2]))


def inchworm() -> Rules:
    """One of two feet holds the floor, and its body has three lengths. It senses only the foot.

    Its odometer is noisy, and a foot sometimes fails to take hold.
    """

    def move(state: tuple[int, int], action: int) -> Moves:
        front_holds, length = state
        if action == 2:
            return [(0.9, (1 - front_holds, length), 0), (0.1, state, 0)]
        after = min(max(length + 1 - 2 * action, 0), 2)
        return [(1, (front_holds, after), (after - length) * (1 - 2 * front_holds) / 2)]

    return Rules("stretch shrink swap", [2], [(0, 0)], move, lambda s: flipped([s[0]], 0.03), 0.15)


def kiln() -> Rules:
    """A part is raw for three steps after loading, good for two, and then burnt.

    A switch senses that a part is in. Unloading pays for a good one, and costs for any other.
    """

    def move(age: int, action: int) -> Moves:
        if age < 0:
            return [(1, 0 if action == 1 else -1, 0)]
        if action == 2:
            return [(1, -1, 1 if age in (3, 4) else -0.2)]
        return [(0.95, min(age + 1, 5), 0), (0.05, age, 0)]

    return Rules("wait load unload", [2], [-1], move, lambda age: sure(age >= 0), 0.2)


def sprinkler() -> Rules:
    """A hidden valve sends water to the bed at one end of a rail or the other. A button flips it.

    Watering pays at the bed that is dry, if the valve leads there. Then the other bed is dry.
    """

    def move(state: tuple[int, int, int], action: int) -> Moves:
        x, valve, dry = state
        if action < 2:
            return [(0.92, (min(max(x + 2 * action - 1, 0), 2), valve, dry), 0), (0.08, state, 0)]
        if x == 1:
            return [(1, (x, 1 - valve, dry), 0)]
        watered = x // 2 == valve == dry
        return [(1, (x, valve, dry ^ watered), 1 if watered else -0.05)]

    def see(state: tuple[int, int, int]) -> Sights:
        return flipped([state[0] == 0, state[0] == 2], 0.02)

    return Rules("left right press", [2, 2], [(1, 0, 0), (1, 1, 0)], move, see, 0.1)


def paddle() -> Rules:
    """A leg with three heights and three reaches. Only a poor switch senses its full reach."""

    def move(state: tuple[int, int], action: int) -> Moves:
        height = min(max(state[0] + (1, -1, 0, 0)[action], 0), 2)
        reach = min(max(state[1] + (0, 0, 1, -1)[action], 0), 2)
        return [(0.95, (height, reach), (state[1] - reach) * (height == 0)), (0.05, state, 0)]

    return Rules("up down out in", [2], [(2, 0)], move, lambda s: flipped([s[1] == 2], 0.05), 0.3)


def climber() -> Rules:
    """A sliding body with a clamp at each end, which sometimes sticks. It senses one clamp."""

    def move(state: tuple[int, int, int], action: int) -> Moves:
        top, bottom, length = state
        if action < 2:
            return [(0.95, (top ^ (action == 0), bottom ^ action, length), 0), (0.05, state, 0)]
        after = min(max(length + 5 - 2 * action, 0), 2)
        return [(1, (top, bottom, after), (after - length) * (top - bottom) / 2 - 0.02)]

    return Rules("top bottom out in", [2], [(0, 0, 0)], move, lambda s: flipped([s[0]], 0.05), 0.2)


def packer() -> Rules:
    """Parts come by at random. Sealing a box pays if it holds just three, which are not sensed."""

    def move(state: tuple[int, int], action: int) -> Moves:
        held, part = state
        after = (min(held + part, 4), held, 0)[action]
        reward = (action == 2) * (2 if held == 3 else -0.3)
        return [(0.6, (after, 1), reward), (0.4, (after, 0), reward)]

    return Rules("take skip seal", [2], [(0, 0)], move, lambda s: flipped([s[1]], 0.02), 0.2)


def patrol() -> Rules:
    """Three of five posts on a ring must be touched in order. Only the last touch pays."""

    def move(state: tuple[int, int], action: int) -> Moves:
        x, done = state
        if action < 2:
            return [(0.93, ((x + 2 * action - 1) % 5, done), 0), (0.07, state, 0)]
        done += x == (0, 3, 1)[done]
        return [(1, (x, done % 3), done == 3)]

    return Rules("back on touch", [5], [(0, 0)], move, lambda state: sure(state[0]), 0.1)


def winch() -> Rules:
    """A load rises only while a hidden pawl is in. Letting go from the top pays."""

    def move(state: tuple[int, int], action: int) -> Moves:
        height, pawl = state
        if action == 0:
            return [(0.9, (min(height + pawl, 4), pawl), -0.05), (0.1, state, -0.05)]
        return [(1, (0, 1 - pawl), 2 * (height == 4)) if action == 1 else (1, state, 0)]

    return Rules("wind pawl wait", [2], [(0, 0)], move, lambda s: flipped([s[0] > 1], 0.1), 0.3)


def backlash() -> Rules:
    """A gear has two steps of slack. It is paid for reaching each end of its travel in turn."""

    def move(state: tuple[int, int, int], action: int) -> Moves:
        (x, slack, end), way = state, 2 * action - 1
        if 0 <= slack + way <= 2:
            return [(1, (x, slack + way, end), 0)]
        x = min(max(x + way, 0), 3)
        return [(0.95, (x, slack, 3 - end if x == end else end), x == end), (0.05, state, 0)]

    def see(state: tuple[int, int, int]) -> Sights:
        return flipped([state[0] == 0, state[0] == 3], 0.03)

    return Rules("left right", [2, 2], [(1, 1, 3)], move, see, 0.1)


def tide() -> Rules:
    """Each end of a rail pays at its own phases of a cycle of six, which is sensed poorly."""

    def move(state: tuple[int, int], action: int) -> Moves:
        x = min(max(state[0] + (-1, 1, 0)[action], 0), 2)
        reward = 1 if state in ((0, 0), (0, 5), (2, 3)) else -0.2
        return [(1, (x, (state[1] + 1) % 6), reward * (action == 2))]

    def see(state: tuple[int, int]) -> Sights:
        return [(chance, (state[0], *bit)) for chance, bit in flipped([state[1] < 2], 0.1)]

    return Rules("left right gather", [3, 2], [(1, phase) for phase in range(6)], move, see, 0.3)


def mail() -> Rules:
    """A letter sent to the bin that its label names pays three steps later."""

    def move(state: tuple[int, ...], action: int) -> Moves:
        label, *due = state
        return [(0.5, (new, action == label, *due[:-1]), due[-1]) for new in (0, 1)]

    return Rules("left right", [2], [(0, 0, 0, 0)], move, lambda state: sure(state[0]), 0.2)


DEVELOPMENT = (
    *(pump, swing, hatch, sorter, valve, gait, feeders, drill, lock, carousel, motor),
    *(orchard, crossing, walker, half_blind, shuttle, courier, inchworm, kiln, sprinkler),
    *(paddle, climber, packer, patrol, winch, backlash, tide, mail),
)
