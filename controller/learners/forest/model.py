"""The forest itself: trees that say what each action does, regrown as they prove wrong."""

from collections import deque

import numpy as np

from controller.learners.forest.arrays import Flags, Floats
from controller.learners.forest.features import FEWEST_VALUES, differences
from controller.learners.forest.memory import LARGEST, Memory, Ruler
from controller.learners.forest.replay import ENDED, REWARD, Moves, Rules, replay
from controller.learners.forest.trees import Lessons, Tree, grow
from firmware_protocol.description import Description

TREES = 8
DIFFERENCES_A_TREE = 6

# Variances not worth explaining, as shares of what they are measured against.
READING_FLOOR = 0.01  # Of a reading's variance, or of its change's if that is less.
EVENT_FLOOR = 0.05  # Of the squared range of an ending, or of a reward with few values.
FINEST = 1e-10  # Of a squared span.

# Noise is the median squared error of recent predictions, as a share of a reading's variance.
ERRORS_KEPT = 200
STEADY_NOISE = 0.12
DISTRUST_OF_NOISE = 4.0

# A tree is wrong when all its draws miss by this many times the forest's usual miss.
DRAWS_TO_CHECK = 4
WRONG = 6.0
MISS_RANGE = 1e-3, 0.9
MISSES_AVERAGED = 50

# Growing is rationed, in steps sorted. A tree is due once the memory has grown by a share.
RATION, MOST_SAVED = 400, 6000
FULLY_RATIONED_SENSORS = 4  # A step's cost grows as the square of their number.
DUE_AFTER = 0.08


class Model:
    ruler: Ruler  # Set by `rescale`, once there is a step to measure.

    def __init__(self, robot: Description, memory: Memory, discount: float) -> None:
        self.robot = robot
        self.memory = memory
        self.discount = discount
        self.usual_miss = 0.0  # How far the best draw lands from the truth.
        self._trees: dict[int, Tree] = {}
        self._ages = np.zeros(TREES)
        self._errors: deque[Floats] = deque(maxlen=ERRORS_KEPT)
        self._saved = MOST_SAVED
        self._ration = int(RATION * min(1, FULLY_RATIONED_SENSORS / len(robot.sensors)) ** 2)

    def rescale(self) -> None:
        """Measure the sensors afresh: their spans, their noise and how they relate."""
        memory = self.memory
        self.ruler = Ruler(self.robot, np.vstack([memory.readings, memory.landings]))
        self._noise = np.zeros(memory.outcomes.shape[1])
        if self._errors:
            self._noise[:REWARD] = np.median(self._errors, axis=0)
        noise_share = np.minimum(self._noise / (memory.outcomes.var(axis=0) + LARGEST**-2), 1)
        self._distrust = 1 + DISTRUST_OF_NOISE * noise_share
        self._differences = differences(memory, self.ruler.span, noise_share < STEADY_NOISE)

    def imagine(self, origins: Floats, draws: int, reach: float, rng: np.random.Generator) -> Moves:
        """What every action might do from each origin, repeated until it has gone `reach`."""
        luck = rng.random((len(origins), len(self.robot.actions), draws))
        rules = Rules(self.ruler.scale, self._low, self._high, self.discount, reach)
        return replay(tuple(self._trees.values()), origins, luck, rules)

    def expected_reward(self, origin: Floats, action: int, rng: np.random.Generator) -> float:
        """Of a step that does not end the task."""
        moves = self.imagine(origin[np.newaxis], TREES, 0.0, rng)
        rewards = moves.reward[0, action][moves.carry[0, action] > 0]
        rewards = rewards if len(rewards) else self.memory.running_rewards
        return float(np.sort(rewards)[len(rewards) // 2]) if len(rewards) else 0.0

    def check(self, rng: np.random.Generator) -> Flags:
        """Which trees failed to foresee the newest step."""
        if not self._trees:
            return np.ones(TREES, bool)
        action, outcome = self.memory.actions[-1], self.memory.outcomes[-1]
        moves = self.imagine(self.memory.readings[-1:], DRAWS_TO_CHECK * TREES, 0.0, rng)
        errors = moves.landing[0, action] - outcome[:REWARD]
        reward_range = self._high[REWARD] - self._low[REWARD] + 1 / LARGEST
        misses = np.linalg.norm(errors * self.ruler.scale, axis=1)
        misses += abs(moves.reward[0, action] - outcome[REWARD]) / reward_range
        misses += (moves.carry[0, action] == 0) != outcome[ENDED]
        by_tree = misses.reshape(-1, TREES).min(axis=0)
        wrong: Flags = by_tree > np.clip(WRONG * self.usual_miss, *MISS_RANGE)
        self._errors.append(errors[0] ** 2)
        weight = 1 / min(len(self._errors), MISSES_AVERAGED)
        self.usual_miss += weight * (min(by_tree.min(), 1) - self.usual_miss)
        return wrong

    def regrow(self, wrong: Flags, rng: np.random.Generator) -> None:
        """Replace the trees that were wrong and those that are due, as far as the ration goes."""
        size, rewards = self.memory.size, self.memory.rewards
        self._low = np.append(self.ruler.low, [rewards.min(), 0])
        self._high = np.append(self.ruler.high, [rewards.max(), 1])
        self._ages += 1 + wrong * size
        self._saved = min(self._saved + self._ration, MOST_SAVED)
        oldest = np.argsort(-self._ages, kind="stable")[: self._saved // size]
        due = oldest[self._ages[oldest] > DUE_AFTER * size]
        if len(due):
            lessons = self._lessons()
            self._trees |= {tree: grow(lessons, self._axes(rng), rng) for tree in due}
            self._ages[due] = 0
            self._saved -= size * len(due)

    def _lessons(self) -> Lessons:
        memory = self.memory
        changes = memory.landings - memory.readings
        variance = np.minimum(changes.var(axis=0), memory.landings.var(axis=0))
        floor = np.append(
            READING_FLOOR * variance + FINEST * self.ruler.span**2,
            [max(self._reward_floor(), LARGEST**-2), EVENT_FLOOR],
        )
        return Lessons(
            memory.readings,
            memory.actions,
            memory.outcomes,
            resolution=np.sqrt(floor + self._noise),
            distrust=self._distrust,
            action_count=len(self.robot.actions),
        )

    def _reward_floor(self) -> float:
        """Rewards along the way set the scale, or a large prize at the end would hide them."""
        rewards = self.memory.running_rewards
        if len(np.unique(rewards)) >= FEWEST_VALUES:
            return READING_FLOOR * float(rewards.var())
        varied = rewards if len(np.unique(rewards)) > 1 else self.memory.rewards
        return EVENT_FLOOR * float(np.ptp(varied)) ** 2

    def _axes(self, rng: np.random.Generator) -> Floats:
        some = rng.permutation(len(self._differences))[:DIFFERENCES_A_TREE]
        return np.vstack([np.eye(len(self.robot.sensors)), self._differences[some]])
