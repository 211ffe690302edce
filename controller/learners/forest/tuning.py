"""Every tuning constant of `forest`. One set serves all robots.

Distances are between normalised readings, among which 1 is the span of any one sensor.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    # Memory.
    capacity: int = 4096
    bounded_margin: float = 20.0  # A span is at most this many times the range seen,
    unbounded_margin: float = 1.5  # or this many, for a sensor that declares no range.
    locality: float = 0.15  # How far a step is evidence of what an action does.

    # What the trees are fitted to.
    differences: int = 6  # Differences between sensors that one tree may split on.
    fewest_values: int = 4  # A signal that has taken fewer is a mode, not a quantity.
    steady_noise: float = 0.12  # A sensor with more of its variance in noise joins no difference.
    ratio_tolerance: float = 0.2  # In comparing two sensors' changes, a smaller share is nothing.
    quantity_floor: float = 0.01  # The share of a variance that is not worth explaining,
    event_floor: float = 0.05  # and of the squared range of an ending or a sparse reward.
    noise_penalty: float = 12.0  # Against splits and carried-over values, for a noisy sensor.
    linear_handicap: float = 8.0  # A linear fit must beat the plain forms by this factor.

    # Growing a tree. Prices are in nats.
    cuts: int = 128  # Thresholds tried along a feature, besides those in wide gaps.
    split_price: float = 0.6  # Times the logarithm of the node's size.
    action_price: float = 3.0
    form_price: float = 1.5
    change_price: float = 6.0  # Of believing that the world has changed.
    gap_favour: float = 2.0  # For a cut through a wide gap, or between actions.
    jitter: float = 0.9  # Up to this share of a saving is ignored at random, so trees differ.

    # Regrowing. Work is counted in readings sorted.
    trees: int = 8
    error_window: int = 100
    surprise: float = 6.0  # A tree is wrong if it misses by this many times the usual error.
    stale_growth: float = 0.04  # The growth in data at which a tree is regrown anyway.
    work_per_step: int = 1500
    work_at_once: int = 12_000

    # The graph.
    first_nodes: int = 150  # And one more for each step.
    most_nodes: int = 600
    most_pairs: int = 2200  # Of a node and an action.
    least_spacing: float = 0.015
    imagined_share: float = 0.6
    generations: int = 6  # Of imagined nodes, each reached from the one before.
    reach: float = 2.0  # An action is repeated until it has gone this many spacings.
    neighbours: int = 5  # A next state is shared among this many nodes.
    draws: int = 32  # Samples of each action, for a node near the robot,
    draws_here: int = 64  # and where it stands. A multiple of `trees`.
    rebuild_growth: float = 0.15  # The growth in data at which the graph is rebuilt,
    surprise_weight: int = 15  # counting a surprise as this many steps.
    rivals: int = 2  # The nearest of this many of a leaf's steps is replayed.
    relinked: int = 6  # Nodes near the robot that are sampled again after a step.
    sweeps: int = 24

    # Exploration.
    count_width: float = 0.06  # Of the kernel that counts visits. Model error widens it.
    prior_count: float = 0.2
    search_bonus: float = 10.0  # In spreads of value.
    state_bonus: float = 1.0  # Of that, for reaching a new state.
    bonus_discount: float = 0.88
    search_spell: int = 100
    overdue: int = 3  # A success is overdue after this many times the usual wait,
    grace: int = 20  # and this many steps more.
