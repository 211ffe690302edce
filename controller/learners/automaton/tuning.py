"""The limits of `automaton`, and its tuning constants. One set serves all robots."""

from dataclasses import dataclass

MOST_ACTIONS = 16
MOST_SENSORS = 16
MOST_READINGS = 256
MOST_STATES = 512
MOST_STEPS = 4096  # That are kept.
MOST_GRADES = 8


@dataclass(frozen=True)
class Tuning:
    # Noisy rewards are cut into grades. Costs, evidence and surprise are all in nats.
    mode_cost: float = 6.0
    least_purity: float = 0.8  # Of a mode, for it to count as distinct.
    tail_cuts: tuple[float, ...] = -1, 1  # In standard deviations, if there is one mode.
    review_growth: float = 1.15  # They are cut again when the history has grown by this factor.
    exact_concentration: float = 0.1
    noisy_concentration: float = 1.0

    # The machine's prior.
    state_cost: float = 0.7
    branch_cost: float = 5.0  # For each successor of a move beyond its first.
    detour_cost: float = 3.0  # For each step to such a successor.
    start_scatter: float = 0.5  # The prior count of episodes that start in a new state.

    # The machine's search. Work is counted in units of about a nanosecond.
    round_work: int = 1_000_000
    most_rounds: int = 10  # In one step. The rival gets as many again,
    rival_stride: int = 8  # and reads so many steps in each.
    mean_rounds: float = 1.5  # In a step, once an allowance is spent,
    most_allowance: float = 800  # which can be saved up to this.
    full_surprise: float = 6.0  # It earns all the rounds.
    idle_share: float = 0.01  # Of the rounds, for a step that was foreseen.
    lost_share: float = 0.2  # The same, while the robot is lost.
    watching_share: float = 0.15  # Of the rounds, while another model acts.
    good_success: float = 0.05  # If fewer rounds than this find anything, there are fewer,
    least_effort: float = 0.1  # down to this share.
    focus_shares: tuple[float, ...] = 0.4, 0.3, 0.3  # Recent steps, rare states and accidents.
    split_share: float = 0.1  # Of the proposals. The rest forget a stretch of steps, and
    noise_share: float = 0.4  # some then explain it as if the robot were noisier or surer,
    size_share: float = 0.5  # or its world larger or smaller.
    polish_rounds: int = 3  # Before an explanation is judged against the best.

    # Dead reckoning.
    slip: float = 0.05
    misreading: float = 0.02
    beam_width: int = 40
    test_width: int = 8  # For the test of a law.
    law_cost: float = 5.0
    law_cost_a_step: float = 0.03
    most_words: int = 1300  # Of one length, that are tried as laws,
    laws_a_step: int = 5
    law_steps: range = range(40, 500)  # while the history is of such a length.

    # Registers.
    register_work: int = 12_000_000  # In one search.
    register_period: int = 20  # Steps between searches, while forecasts are poor.
    lost_effort: float = 2.0  # A lost robot searches this many times as often.
    cascade_share: float = 0.6  # Of the searches, that try to explain only the rewards.
    register_bases: tuple[float, ...] = 0.45, 0.4, 0.15  # The machine, the readings, the HMM.
    operation_weights: tuple[int, ...] = 15, 4, 10, 7, 20, 13, 5, 8, 10, 3, 5
    rule_cost: float = 2.0  # Besides that of naming its events.
    speculation: float = 0.35  # The share of those costs that a lost robot asks for.
    shared_tries: int = 2  # What a move's tries at one value count for at the others, at most.

    # The hidden Markov model.
    hmm_states: int = 64
    hmm_work: int = 800_000  # In a step, while forecasts are poor.
    outcome_cost: float = 2.0  # For each outcome that a state allows.
    hmm_concentration: float = 0.3
    most_iterations: int = 60
    converged: float = 0.2  # The gain of an iteration.
    window_share: float = 0.15  # Of the candidates. Of the rest, some merge, and some are random.
    merge_share: float = 0.45
    random_share: float = 0.2
    ring_share: float = 0.3  # Of the random ones.
    longest_window: int = 5

    # Choosing between the models, and sharing out the work.
    lead_to_act: float = 12.0
    defeat_cost: float = 1.0  # What the machine gains on the model that acts, if that loses.
    least_chance: float = 0.01  # No forecast is scored as worse.
    poor_forecast: float = 0.33  # Surprise a step.
    short_history: int = 200  # A shorter one gets less work.
    recent_steps: int = 60
    contradiction: float = 20.0  # The surprise that discredits a rehearsal.

    # Planning.
    discount: float = 0.97
    filtered_steps: int = 12
    expansions: int = 40  # Of beliefs.
    ambition: float = 0.15  # With no goal, the prize is this far from today's rate to the best.
    hope: float = 0.3  # The chance that a move to an unknown place wins the prize.
    doubt: float = 0.1  # The same for any move, over the square of its tries.
    wall_tries: int = 4  # What it counts for that a move seems blocked.
    doubt_period: int = 40  # Steps between new draws of the doubts.
    longest_push: int = 6

    # Bursts.
    burst: int = 20  # Steps.
    most_bursts: float = 0.8  # The chance of one, before it fades.
    frontier_share: float = 0.15  # Of that chance, while the plan has an unknown move to try.
    burst_half_life: int = 550  # In steps.
    lost_half_life: int = 1400
    first_steps: int = 100  # They count as blind, and have fewer bursts.
    repetition: float = 0.7  # The most that a random burst repeats its actions.
    burst_shares: tuple[float, ...] = 0.3, 0.3, 0.15, 0.25  # Random, two tours, and retracing.
    longest_example: int = 36  # In steps, to retrace.
    least_gain: float = 0.025  # Of the way from blind actions' reward a step to the best reward.
    least_monotonous_gain: float = 0.3


TUNING = Tuning()
