"""The mapper's tuning constants, by the file that uses them."""

from dataclasses import dataclass

# Costs are whole numbers, so that equal routes tie exactly.
MOVE = 100_000


@dataclass(frozen=True)
class Tuning:
    # --- atlas.py ---
    recent: int = 10  # An older trajectory is kept only if it holds a cell that no later one does.
    most_mended_steps: int = 1500
    probation: int = 5  # For this many episodes, one contradiction discredits a whole rehearsal.
    clearly_better: float = 1.0  # In log-likelihood.

    # --- faults.py ---
    # What is assumed before there is a record: so many faults in so many tries.
    first_slips: float = 0.7
    first_pushes: int = 10
    first_misreadings: int = 1
    first_readings: int = 100
    least_slip: float = 1e-9
    rare_slip: float = 0.005
    most_misreading: float = 0.25

    # --- journey.py ---
    # Pseudo-counts for a start in a new cell: at first, and as starts cover the whole maze.
    new_start: float = 0.2
    evenness: int = 30

    # Doubt grows whenever a step is less likely than it would be to a robot that knew nothing. Too
    # much of it causes a relocalisation: hypotheses are added in every cell.
    chance_level: float = 0.15
    most_doubt: float = 6.0
    doubt_while_lost: float = 2.5
    relocation: float = 0.1

    most_relocalisations: int = 6
    relocalisations_per_cell: float = 0.05

    # --- learner.py ---
    replayed_steps: int = 80  # All that survives when the map is thrown away.

    # A robot that keeps coming back to one cell makes some of its moves at random.
    visits_before_wandering: int = 12
    wandering: float = 0.3

    # --- mending.py ---
    beside_the_goal: float = 0.25  # Prior weight of ending beside a known goal.

    # Work is counted in hypotheses followed for one step.
    most_work_at_once: int = 700
    work_per_step: int = 40
    most_cuts: int = 2

    # Minus the log of the chance of a skipped cell, and of one more goal cell.
    skip_cost: float = 6.0
    maze_weight: float = 2.0  # Above 1, so that slips are not mapped as new corridors.
    goal_cost: float = 6.0

    # --- pilot.py ---
    # The extra cost of an unvisited cell. As a rule every shortcut is worth a look, and the
    # cost only breaks ties. It is higher if starts vary, when a shortcut serves few episodes, or
    # if unnoticed slips have stretched the map.
    bold_risk: int = 1
    cautious_risk: int = MOVE // 2

    # In the vote, the cost of a push into a wall, and of one that leaves no way to the goal.
    bump_cost: int = MOVE
    no_route_cost: int = 10 * MOVE

    least_vote: float = 0.003  # Of the leader's weight.

    # A vote can oscillate for ever, and following one hypothesis soon proves it right or wrong.
    visits_before_obeying_the_leader: int = 3

    # --- routes.py ---
    # With fewer walls between visited cells than this, for each cell, a wall is a solid cell.
    thin_walls: float = 0.03
    goal_reach: int = 5  # Moves from corner to corner of a goal of 3 x 4 cells.

    # --- tracker.py ---
    negligible: float = 1e-4  # Of the leader's weight.
    most_hypotheses: int = 500
    most_amending_hypotheses: int = 24

    new_ending: float = 0.02  # The chance that an unvisited cell ends the episode.
    more_of_the_goal: float = 0.2  # The same, beside a known goal.
    same_look: float = 0.4  # The chance that an unvisited cell looks like the one before it.
    oddest_look: float = 0.15  # The least likelihood of a new cell, for a robot that never slips.
    skip: float = 0.02  # The chance that a slip once drew a corridor too long.
    longest_skip: int = 2

    # --- wall_map.py ---
    cells_behind_an_opening: int = 4
    cells_overlooked: float = 0.02

    # --- wiring.py ---
    # Rough chances, which only have to rank the wirings.
    slip: float = 0.05
    misreading: float = 0.01
    mixed_polarity: float = 0.001  # That the sensors disagree on which reading means a wall.
    most_same_look: float = 0.9
    inexplicable: float = 1e-4
    return_odds: float = 8.0  # That undoing a move brings back the earlier readings.

    # How much likelier a rival must be to take over: at first, and once an episode has been won.
    # Winning one also cuts a rival's lead, so a wiring that works gives way only to a real failure.
    lead: float = 1.6
    lead_over_success: float = 100.0
    lead_kept: float = 3.0

    settled: float = 0.95
    beyond_doubt: float = 1 - 1e-9
    never_ruled_out: float = 1e-20
    routine_tries: int = 16
    steps_per_experiment: int = 25


TUNING = Tuning()
