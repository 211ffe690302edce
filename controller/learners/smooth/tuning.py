"""Every tuning constant of `smooth`. One set serves all robots."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    # Memory.
    lags: int = 6  # Earlier changes that a model may look back on.
    longest_delay: int = 12  # The same, of actions...
    short_code: int = 5  # ...that take at most so many inputs each. More would be too slow.
    reward_lags: int = 2  # Earlier steps that the reward may depend on.
    gaps: int = 6  # Pairs of readings whose difference the reward may depend on.
    capacity: int = 1024  # Steps.
    kept_of_rehearsal: int = 256
    circle_tolerance: float = 0.1  # Of the radius of a cosine and a sine.

    # Gaussian processes. Variances are logarithms, for standardised inputs and targets.
    linear_prior: float = -2.0
    linear_fade: float = 2.0  # Times the square root of an input's age.
    relevance_prior: float = -3.0
    relevance_fade: float = 2.0  # Times an input's age.
    amplitude_prior: float = -2.0
    noise_prior: float = -6.0
    prior_variance: float = 16.0
    least_noise: float = 3e-3  # A standard deviation.
    outlier: float = 3.0  # A step that is missed by this many times the noise...
    outlier_noise: float = 0.2  # ...has this share of the rest of its squared miss as its own.
    tuning_rows: int = 96  # The sample on which hyperparameters are tuned.
    tuning_rounds: int = 6
    tuning_rate: float = 0.3
    centres: int = 160
    unexplained: float = 0.1  # Centres are added until they miss only this share of the noise.
    run_steps: int = 16  # Motion is also fitted to its sums over so many steps.

    # When to fit, and which model to believe.
    opening: int = 8  # Steps before the first fit.
    growth: float = 0.08  # Of the data, between refits.
    longest_wait: int = 250  # Steps between refits.
    rows_a_step: int = 150  # A step's allowance for fitting. A fit starts while any is left.
    rows_a_fit: int = 15  # What a fit costs before its first row.
    forecast_steps: int = 8
    score_window: int = 1000
    curve_handicap: float = 0.3  # In the logarithm of the squared error.
    evidence: float = 3.0  # Nats that show that the readings bear on the reward.

    # Noticing that the robot has changed.
    surprise: float = 1.5  # A miss of this many times the noise prompts a check.
    check_every: int = 2
    change_windows: tuple[int, int] = (16, 48)  # Steps judged: for a gross change, and a subtle.
    reward_tolerance: float = 0.2  # Of the rewards' spread. A smaller change is let pass.
    change_evidence: float = 16.0  # Nats.

    # Endings.
    ending_rows: int = 512
    ending_rounds: int = 24
    ending_penalty: float = 0.03
    false_alarm: float = 0.1  # A step that was this likely to succeed prompts a refit.
    curve_cost: float = 8.0  # How many times more a goal's curved terms are penalised.

    # Exploring.
    landmarks: int = 96  # Remembered steps from which novelty is measured.
    bandwidth: float = 0.3  # Of the spread of the states visited.
    curiosity: float = 0.05  # Of the spread of the rewards.
    caution: float = 0.002  # Of the cost of a failure.
    lure: float = 0.0004  # Of the worth of a success.
    half_life: int = 100  # Steps in which curiosity, caution and lure halve.
    least_reach: float = 0.05  # Of a sensor's range. Caution allows this much at least.
    retry_growth: float = 4.0  # A search risks one more penalty as the run grows by this factor.
    patience: int = 16  # Steps of keeping still for poor rewards, before the first search.
    poor: float = 0.33  # Of the way from the worst reward to the best.
    still: float = 6.0  # Times the noise: the most that a robot strays while it keeps still.
    overdue: float = 4.0  # Times the usual wait for a success.

    # Planning.
    horizon: int = 120
    beam: int = 192
    least_beam: int = 48
    work: int = 3_000_000  # Multiplications for each step of the horizon.
    holds: tuple[int, ...] = (2, 4, 8)  # The most steps for an action. A search draws one.
    hold_growth: int = 4  # Steps of the horizon in which a hold may lengthen by one.
    branching: int = 3  # Children of each future that is kept.
    lookahead: float = 30.0  # A candidate is ranked as if its last reward lasted this long.
    reserve: float = 2.5  # Of later actions' strength. Times the noise, as a share of a change.
    most_reserve: float = 0.2
    plan_life: int = 100  # Steps between fresh plans. It bounds the planning on resuming.


TUNING = Tuning()
