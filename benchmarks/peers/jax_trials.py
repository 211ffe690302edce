"""Tabular Q on a maze and DSG on the chain as JAX does them fastest: scan inside, vmap across.

The rules and default settings are Tolman's. JAX keeps its own advantages: float32, a table of
successors for the maze, and random numbers drawn in bulk.
"""

import jax
import jax.numpy as jnp
import numpy as np

from controller.learners.dsg import DsgSettings
from controller.learners.q import Q, QSettings
from sim.chain import STATES, ChainSettings
from sim.maze.world import MazeSettings

# Random numbers are drawn for this many steps at a time, which keeps them in the cache.
BLOCK = 100


def _batched(step, start, draws_a_step, trials, steps):
    """A compiled function from a seed to the number of episodes that each trial finished."""

    def block(states, key):
        draws = jax.random.uniform(key, (BLOCK, trials, draws_a_step))
        states, done = jax.lax.scan(jax.vmap(step), states, draws)
        return states, done.sum(axis=0)

    @jax.jit
    def run(seed):
        states = jax.tree.map(lambda x: jnp.broadcast_to(x, (trials, *jnp.shape(x))), start)
        keys = jax.random.split(jax.random.key(seed), steps // BLOCK)
        return jax.lax.scan(block, states, keys)[1].sum(axis=0)

    return lambda seed: np.asarray(run(seed))


def q_on_maze(settings: MazeSettings, trials: int, steps: int):
    maze, q = settings.build(0), Q(settings.describe(), QSettings(), 0)
    cells, actions, home = len(maze.walls), len(maze.jumps), maze.starts[0]
    successors = np.zeros((cells, actions), np.int32)
    for cell, action in np.ndindex(cells, actions):
        maze.cell = cell
        maze.advance(action)
        successors[cell, action] = maze.cell
    successors, is_goal = jnp.array(successors), jnp.array(maze.is_goal, bool)

    def step(state, draws):
        table, cell = state
        values, draw = table[cell], draws[0]
        ties = jnp.cumsum(values == values.max())
        greedy = jnp.sum(ties <= jnp.floor((draw - q.epsilon) / (1 - q.epsilon) * ties[-1]))
        action = jnp.where(draw < q.epsilon, (draw / q.epsilon * actions).astype(int), greedy)
        after = successors[cell, action]
        done = is_goal[after]
        target = jnp.where(done, 1.0, q.discount * table[after].max())
        table = table.at[cell, action].add(q.rate * (target - values[action]))
        return (table, jnp.where(done, home, after)), done

    return _batched(step, (jnp.zeros((cells, actions)), home), 1, trials, steps)


def dsg_on_chain(settings: ChainSettings, trials: int, steps: int):
    beta, axes = DsgSettings().beta, jnp.arange(STATES)

    def step(state, draws):
        weights, trace, place = state
        x = jnp.append(draws[:STATES] - 0.5 + (axes == place), 1.0)
        p = jax.nn.sigmoid((weights * x).sum(axis=1))
        wheel = jnp.cumsum(p)
        action = jnp.sum(wheel[:-1] <= draws[STATES] * wheel[-1])
        trace = beta * trace + jnp.outer(2 * ((axes == action) - p) * p * (1 - p), x)
        moves = draws[STATES + 1] >= settings.slip
        forward, back = moves & (action == place), moves & (action == (place + 2) % STATES)
        place = jnp.maximum(place + forward - back, 0)
        done = place == STATES
        return (weights + done * trace, ~done * trace, ~done * place), done

    zeros = jnp.zeros((STATES, STATES + 1))
    return _batched(step, (zeros, zeros, 0), STATES + 2, trials, steps)
