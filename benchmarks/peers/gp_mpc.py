"""Model-predictive control on a Gaussian process, told each task's reward and ending rule.

    at each step:
        shift the best plans of the last step, and draw variations of them
        roll each out on the model, and score it by the known reward and ending rule
        keep the best few and vary them again; take the first action of the best
        add the outcome to the model, and refit its hyperparameters if the data has grown enough

The scheme is Kamthe and Deisenroth's (2018). In place of their moment matching and gradients it
samples, as PETS does (Chua et al., 2018), since two of the tasks have discrete actions and rewards
with no gradient. Keeping elites and correlating the noise come from iCEM (Pinneri et al., 2020).
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from benchmarks.marks import TASKS, Meter, Result
from benchmarks.peers.sparse_gp import Floats, SparseGp

RANDOM_STEPS = 4
ELITES = 8

# A plan that only nears an ending is given up to this chance a step of meeting it. That stands for
# the model's error, and ranks plans that the reward alone would tie.
NEAR_HAZARD = 0.1


class Knowledge(NamedTuple):
    """What it is told. A state's last axis holds the angles, then the other variables."""

    state: Callable[[Floats], Floats]  # From an observation.
    angles: int  # Those that go all the way round.
    reward: Callable[[Floats, Floats], Floats | float]  # From a state, and an action in [-1, 1].
    limits: tuple[Callable[[Floats], Floats], ...]  # The episode ends where one is positive.


class Settings(NamedTuple):
    horizon: int
    candidates: int = 48
    iterations: int = 2
    correlation: float = 0.7  # Of the noise in one action with that in the next.
    spread: float = 3.0  # The noise's greatest deviation.
    softness: float = 0.3  # The distance from a limit over which the hazard falls by e.
    inducing_points: int = 64
    particles: int = 1  # One is the posterior mean. More are drawn from the posterior.


def _wrapped(angle: Floats) -> Floats:
    return (angle + np.pi) % (2 * np.pi) - np.pi


KNOWLEDGE = {
    "CartPole-v1": Knowledge(
        state=lambda seen: seen,
        angles=0,
        reward=lambda state, action: 1.0,
        limits=(lambda s: abs(s[..., 0]) / 2.4 - 1, lambda s: abs(s[..., 2]) / np.radians(12) - 1),
    ),
    "Pendulum-v1": Knowledge(
        state=lambda seen: np.array([np.arctan2(seen[1], seen[0]), seen[2]]),
        angles=1,
        reward=lambda s, action: (
            -(_wrapped(s[..., 0]) ** 2 + 0.1 * s[..., 1] ** 2 + 0.001 * (2 * action) ** 2)
        ),
        limits=(),
    ),
    "Acrobot-v1": Knowledge(
        state=lambda seen: np.append(np.arctan2(seen[[1, 3]], seen[[0, 2]]), seen[4:]),
        angles=2,
        reward=lambda state, action: -1.0,
        limits=(lambda s: -np.cos(s[..., 0]) - np.cos(s[..., 0] + s[..., 1]) - 1,),
    ),
}

SETTINGS = {
    "CartPole-v1": Settings(horizon=40, correlation=0.0, softness=0.5, inducing_points=16),
    "Pendulum-v1": Settings(horizon=25, inducing_points=32),
    "Acrobot-v1": Settings(horizon=25, spread=6.0, softness=1.0, inducing_points=128, particles=4),
}


class GpMpc:
    """Actions are in [-1, 1]: anywhere in it, or on `levels` even levels."""

    def __init__(self, told: Knowledge, levels: int | None, settings: Settings, seed: int) -> None:
        self.told, self.levels, self.settings = told, levels, settings
        self.rng = np.random.default_rng(seed)
        self.model = SparseGp(settings.inducing_points, self.rng)
        lags = np.arange(settings.horizon)
        self.colour = np.linalg.cholesky(settings.correlation ** abs(lags - lags[:, None]))
        self.end_episode()

    def choose(self, state: Floats) -> float:
        if len(self.model) < RANDOM_STEPS:
            return float(self._allowed(self.rng.uniform(-1, 1, 1))[0])
        settings = self.settings
        predict = self.model.functions(settings.particles)
        elites = np.hstack([self.elites[:, 1:], self.rng.uniform(-1, 1, (ELITES, 1))])
        for _ in range(settings.iterations):
            plans = np.vstack([elites, self._variations(elites)])
            returns = self._returns(state, self._allowed(plans), predict)
            elites = plans[np.argsort(-returns)[:ELITES]]
        self.elites = elites
        return float(self._allowed(elites[0])[0])

    def observe(self, state: Floats, action: float, next_state: Floats) -> None:
        change, angles = next_state - state, self.told.angles
        change[:angles] = _wrapped(change[:angles])
        self.model.add(self._inputs(state, np.array(action)), change)

    def end_episode(self) -> None:
        self.elites = np.zeros((ELITES, self.settings.horizon))

    def _variations(self, elites: Floats) -> Floats:
        """Each perturbs an elite over one stretch, as changing all of a long plan seldom helps."""
        count, horizon = self.settings.candidates, self.settings.horizon
        noise = self.rng.normal(size=(count, horizon)) @ self.colour.T
        noise *= self.settings.spread * self.rng.uniform(size=(count, 1))
        first, last = np.sort(self.rng.uniform(-0.25, 1.25, (2, count, 1)) * horizon, axis=0)
        stretch = (first <= np.arange(horizon)) & (np.arange(horizon) <= last)
        return np.asarray(np.clip(self.rng.choice(elites, count) + stretch * noise, -1, 1))

    def _returns(self, start: Floats, plans: Floats, predict: Callable[[Floats], Floats]) -> Floats:
        shape = self.settings.particles, len(plans)
        states, total, alive = np.tile(start, (*shape, 1)), np.zeros(shape), np.ones(shape)
        for actions in np.broadcast_to(plans.T[:, None], (plans.shape[1], *shape)):
            total += alive * self.told.reward(states, actions)
            states += predict(self._inputs(states, actions))
            for limit in self.told.limits:
                overshoot = np.minimum(limit(states), 0)
                hazard = NEAR_HAZARD * np.exp(overshoot / self.settings.softness)
                alive *= (overshoot < 0) * (1 - hazard)
        return np.asarray(total.mean(axis=0))

    def _inputs(self, states: Floats, actions: Floats) -> Floats:
        angles, others = states[..., : self.told.angles], states[..., self.told.angles :]
        return np.concatenate([np.sin(angles), np.cos(angles), others, actions[..., None]], axis=-1)

    def _allowed(self, actions: Floats) -> Floats:
        if self.levels is None:
            return actions
        gap = 2 / (self.levels - 1)
        return np.rint((actions + 1) / gap) * gap - 1


def trial(task: str, seed: int) -> Result:
    env, told, meter = gymnasium.make(task), KNOWLEDGE[task], Meter(TASKS[task])
    space: Any = env.action_space
    levels = int(space.n) if isinstance(space, gymnasium.spaces.Discrete) else None
    agent = GpMpc(told, levels, SETTINGS[task], seed)
    seen, _ = env.reset(seed=seed)
    while not meter.result:
        state = told.state(seen.astype(float))
        action = agent.choose(state)
        command = round((action + 1) / 2 * (levels - 1)) if levels else action * space.high
        seen, reward, terminated, truncated, _ = env.step(command)
        agent.observe(state, action, told.state(seen.astype(float)))
        meter.add(float(reward), terminated or truncated)
        if terminated or truncated:
            agent.end_episode()
            seen, _ = env.reset()
    return meter.result
