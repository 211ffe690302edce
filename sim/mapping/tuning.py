"""The constants of tracking. `python -m benchmarks.mapper_ablation` shows what each is worth."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tracking:
    # What is assumed of a faulty robot before it has a record: one fault in so many tries.
    moves_a_slip: int = 14
    readings_an_error: int = 100

    lane_prior: float = 0.5  # The pseudo-count of walls, and of openings, in each lane.
    new_start: float = 0.2  # The chance that the second episode starts elsewhere than the first.

    negligible: float = 1e-4  # Of the best hypothesis's weight.
    most_hypotheses: int = 400
    most_maps: int = 24

    # Doubt grows with each step that is less likely than it would be to a robot with no map. Too
    # much of it adds hypotheses in every pose, which weigh `relocation` together.
    chance_level: float = 0.15
    most_doubt: float = 6.0
    doubt_while_lost: float = 2.5
    relocation: float = 0.1


TRACKING = Tracking()
