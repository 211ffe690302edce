"""The same two experiments in MushroomRL's own loop. It has Q-learning; DSG is written for it."""

import numpy as np
from mushroom_rl.algorithms.value import QLearning
from mushroom_rl.core import Agent, Core, Environment, MDPInfo
from mushroom_rl.policy import EpsGreedy, Policy
from mushroom_rl.utils import spaces
from mushroom_rl.utils.parameters import Parameter

from controller.learners.dsg import DsgSettings
from controller.learners.q import Q, QSettings
from sim.chain import STATES, ChainSettings
from sim.maze.world import MazeSettings


class Task(Environment):
    """One of Tolman's worlds, in plain Python. `sense` turns its readings into an observation."""

    def __init__(self, world, sense, observations, actions, discount):
        self.world, self.sense, self.episodes = world, sense, 0
        super().__init__(MDPInfo(observations, spaces.Discrete(actions), discount, np.inf))

    def reset(self, state=None):
        return self.sense(self.world.reset())

    def step(self, action):
        readings, reward, done = self.world.step(int(action[0]))
        self.episodes += done
        return self.sense(readings), reward, done, {}


class Roulette(Policy):
    def __init__(self):
        self.weights = np.zeros((STATES, STATES + 1))

    def draw_action(self, state):
        self.p = 1 / (1 + np.exp(-self.weights @ state))
        wheel = self.p.cumsum()
        return np.array([wheel.searchsorted(np.random.random() * wheel[-1])])


class Dsg(Agent):
    def __init__(self, info):
        super().__init__(info, Roulette())
        self.beta = DsgSettings().beta
        self.trace = np.zeros_like(self.policy.weights)
        self.unit_vectors = np.eye(STATES)

    def fit(self, dataset, **info):
        x, action, reward, *_ = dataset[0]
        p = self.policy.p
        slopes = 2 * (self.unit_vectors[action[0]] - p) * p * (1 - p)
        self.trace = self.beta * self.trace + slopes[:, None] * x
        if reward:
            self.policy.weights += reward * self.trace
            self.trace[:] = 0


def _learn(agent, task, steps, seed):
    np.random.seed(seed)
    Core(agent, task).learn(n_steps=steps, n_steps_per_fit=1, quiet=True)
    return [task.episodes]


def q_on_maze(settings: MazeSettings, steps: int, seed: int) -> list[int]:
    maze, q = settings.build(seed), Q(settings.describe(), QSettings(), seed)
    cells = spaces.Discrete(len(maze.walls))
    task = Task(maze, lambda _: np.array([maze.cell]), cells, len(maze.jumps), q.discount)
    agent = QLearning(task.info, EpsGreedy(Parameter(q.epsilon)), Parameter(q.rate))
    return _learn(agent, task, steps, seed)


def dsg_on_chain(settings: ChainSettings, steps: int, seed: int) -> list[int]:
    box = spaces.Box(-0.5, 1.5, (STATES + 1,))
    task = Task(settings.build(seed), lambda x: np.array((*x, 1.0)), box, STATES, 1.0)
    return _learn(Dsg(task.info), task, steps, seed)
