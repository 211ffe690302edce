"""Every tuning constant of `auto`. One set serves all robots."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    # Errors are shares of the spread of a reading's change, or of the reward. None counts over 1.
    least_error: float = 0.02  # Any smaller is as good as exact.
    reward_weight: float = 0.5  # Against all the readings together.
    least_weight: float = 0.003  # Of a reading that bears no relation to its last value.

    # Where neither of two learners can forecast a step, `forest` copes better. It plans over the
    # spread of outcomes, where `smooth` trusts its mean and `model` retries each surprise.
    large_error: float = 0.1  # A step that both miss by this much counts wholly as noise,
    noise_credit: float = 1.0  # which gains `forest` this many nats.
    # But noise is no harm to `smooth` unless readings jump, as it can average over the last few.
    large_jump: float = 0.8  # The spread of a reading's change, as a share of the reading's own,
    least_spread: float = 0.15  # which counts as at least this share of the declared range.

    # Evidence is in nats, and a lead in standard errors.
    warm_up: int = 5  # Steps that are not scored.
    prior_variance: float = 16.0  # Of the evidence, so that a few small gains make no lead.
    lead_to_act: float = 2.5
    lead_to_drop: float = 4.0
    lead_over_memory: float = 4.0  # To take over from `automaton`, which starts slowly.
    lead_of_memory: float = 1.0  # With less than this over `model`, `automaton` has found nothing,
    enough_moves: int = 30  # once so many different moves have been seen,
    enough_repeats: int = 80  # or so many repeated with the same readings and rewards each time.
    patience: int = 400  # Steps before `automaton` takes over a run that earns nothing.
    fewest_steps: int = 150  # Before any learner is dropped.
    most_steps: int = 2000  # Then all are dropped but the one that acts.


TUNING = Tuning()
