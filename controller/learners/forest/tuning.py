"""Every tuning constant of `forest`. One set serves all robots.

Distances are between normalised readings, among which 1 is the span of any one sensor.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    # Memory.
    capacity: int = 2048
    bounded_margin: float = 20.0  # A span is at most this many times the range seen,
    unbounded_margin: float = 1.5  # or this many, for a sensor that declares no range.
    locality: float = 0.15  # How far a step is evidence of what an action does. Noise widens it.

    # What the trees are fitted to.
    differences: int = 6  # Differences between sensors that one tree may split on.
    ratio_tolerance: float = 0.2  # In comparing two sensors' changes, a smaller share is nothing.
    variance_floor: float = 0.02  # The share of a variance that is not worth explaining,
    event_floor: float = 0.05  # and of the squared range of an ending or a sparse reward.
    noise_penalty: float = 5.0  # How much more evidence it takes to fit a sensor of pure noise.

    # Growing a tree. Prices are in nats.
    split_price: float = 0.6  # Times the logarithm of the node's size.
    action_price: float = 3.0
    change_price: float = 6.0  # Of believing that the world has changed.
    gap_favour: float = 2.0  # For a cut through a wide gap, or between actions.
    jitter: float = 0.9  # Up to this share of a saving is ignored at random, so trees differ.

    # Regrowing. A tree's work is its steps times its features.
    trees: int = 8
    error_window: int = 100
    surprise: float = 6.0  # A tree is wrong if it misses by this many times the usual error.
    stale_growth: float = 0.04  # The growth in data at which any tree, and the graph, is stale.
    work_per_step: int = 2000
    work_at_once: int = 12_000

    # The graph.
    first_nodes: int = 150  # And one more for each step.
    most_pairs: int = 1400  # Of a node and an action.
    least_spacing: float = 0.015
    imagined_share: float = 0.6
    generations: int = 6  # Of imagined nodes, each reached from the one before.
    reach: float = 2.0  # An action is repeated until it has gone this many spacings.
    neighbours: int = 4  # A next state is shared among this many nodes.
    relinked: int = 5  # Nodes at the robot that are sampled again after a step,
    draws: int = 48  # with this many samples of each action. A multiple of `trees`.
    sweeps: int = 24

    # Exploration.
    count_width: float = 0.08  # Of the kernel that counts visits. Noise widens it.
    prior_count: float = 0.2
    search_bonus: float = 10.0  # In spreads of value.
    state_bonus: float = 0.5  # Of that, for reaching a new state.
    bonus_discount: float = 0.9
    search_spell: int = 100
    overdue: int = 3  # A success is overdue after this many times the usual wait,
    grace: int = 20  # and this many steps more.

    # Caution. A move's doubt is 1 with no steps nearby to vouch for it, and falls as they gather.
    half_doubt: float = 0.3  # So many halve it.
    idleness: float = 0.8  # After a success: the chance that a doubtful move does nothing.
    peril: float = 0.02  # Where staying in pays: the chance that it ends the task.
