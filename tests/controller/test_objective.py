"""Rewards and endings set on the host."""

from dataclasses import replace

import pytest

from controller import Journal, Learner, compare, play, resume, train
from controller.expressions import BadExpression, Expression
from firmware_protocol.description import Description, Sensor
from firmware_protocol.errors import BadInput, RunFailed
from tests.commands import export, tolman
from tests.rails import LEFT, RIGHT, Ledge, Rail, reading

pytestmark = pytest.mark.usefixtures("here")

NAMES = ("x", "left eye", "µ", "pi")
ROBOT = Description("rig", tuple(Sensor(name, "continuous", -9, 9) for name in NAMES), ("a", "b c"))


def value_of(source, robot=ROBOT):
    expression = Expression(source, robot, ("reward",))
    return expression.evaluate((1, 2, 3, 4), (5, 6, 7, 8), {"action": 1, "reward": 0.5})


class Script(Learner):
    """Goes right, and remembers what it was taught."""

    taught = None

    def __init__(self, robot, settings, seed):
        super().__init__(robot, settings, seed)
        Script.taught = []

    def choose(self, readings, step):
        return RIGHT

    def observe(self, transition):
        self.taught.append((transition.next_readings[0], transition.reward, transition.terminated))


def on_rail(driver=None, **options):
    objective = {f"objective.{k}": options.pop(k, None) for k in ("reward", "success", "failure")}
    options = {"learner": Script, "episodes": 1} | options
    return train(driver=driver or Rail(), settings=objective, **options)


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("x - last.x + reward", 4.5),
        ('sensor["left eye"] * last["left eye"]', 12),
        ("left_eye + last.left_eye + µ + pi", 23),
        ('action == "b c" and action == 1 and action != "a"', 1),
        ('action in ("a", "b c") and action not in [0]', 1),
        ("1 if 4 < x <= 5 and not false else -1", 1),
        ("  -abs(x) ** 2\n  + max(1, 2, 3)", -22),
        ("True + 1e1", 11),
        ("x in (4, 5) and last.x not in [4, 5]", 1),
        ("action != a and action not in (a,)", 1),
    ],
)
def test_an_expression_reaches_the_whole_step(source, value):
    assert value_of(source) == value


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("lefteye > 1", "Did you mean 'left_eye'"),
        ("1 if x else last.y", "no sensor 'y'"),
        ('action == "c"', "no action 'c'"),
        ("left eye > 1", "a name with spaces"),
        ('"left eye" > 1', r'sensor\["left eye"\]'),
        ("x = 1", "== to compare"),
        ("x ^ 2", r"\*\* for a power"),
        ("sqr(x)", "Did you mean 'sqrt'"),
        ("np.sqrt(x)", r"write sqrt\(\) in place of np.sqrt"),
        ("min(x)", "2 or more"),
        ("x.real", "not allowed"),
        ("open('notes')", "no function 'open'"),
        ("[x for x in (1, 2)]", "not allowed"),
        ("", "not an expression"),
        ("-" * 60 + "1", "limit of 50"),
    ],
)
def test_a_bad_expression_is_refused_with_its_cause(source, cause):
    with pytest.raises(BadExpression, match=cause):
        value_of(source)


def test_a_sensor_called_reward_must_be_named_in_full():
    robot = replace(ROBOT, sensors=(Sensor("reward", "continuous", 0, 9),))
    assert value_of('sensor["reward"]', robot) == 5
    with pytest.raises(BadExpression, match="ambiguous"):
        value_of("reward", robot)


@pytest.mark.parametrize("source", ["9 ** 9 ** 9", "(-x) ** 0.5", "log(0)", "1e308 * x", "9" * 400])
def test_a_value_that_is_no_finite_number_is_an_error(source):
    with pytest.raises((ArithmeticError, ValueError)):
        value_of(source)


def test_a_misspelt_sensor_is_refused_before_anything_moves(here):
    for command in (("train",), ("compare", "--workers", 1), ("train", "--port", "nowhere")):
        refused = tolman(*command, "gripper", "--set", "objective.success=blok > 0.5")
        assert refused.status == 2
        assert (
            "objective.success: gripper has no sensor 'blok'. Did you mean 'block'?" in refused.err
        )
    assert list(here.iterdir()) == []


def test_a_goal_alone_pays_for_reaching_it():
    run = on_rail(Ledge(), success="position >= 2")
    assert Script.taught == [(1, 0, False), (2, 1, True)]
    assert (run.kind, run.late_length) == ("goal", 2)


def test_a_failure_alone_keeps_the_robots_reward_and_costs():
    run = on_rail(Ledge(), failure="position >= 2")
    assert Script.taught == [(1, 0.9, False), (2, -1, True)]
    assert (run.kind, run.figures.failures) == ("avoid", 1)


def test_a_failure_is_no_way_out_where_every_step_costs():
    settings = {"objective.failure": "s0 == 12"}  # Two steps from the start, and the goal is 13.
    run = train("gym:CliffWalking-v1", learner="model", episodes=20, settings=settings)
    assert run.figures.late_success_rate == 1


def test_the_robots_ending_still_ends_the_episode_and_the_objective_judges_it():
    run = on_rail(success="position < 0", reward="10 * success - 2 * failure")
    assert Script.taught[-1] == (5, -2, True)
    assert (run.figures.successes, run.figures.failures) == (0, 1)
    assert on_rail(Ledge(), success="ended", reward="-1").figures.successes == 1


def test_the_objective_sees_a_reading_past_its_range_and_the_learner_does_not():
    on_rail(Rail({1: reading(5.5)}), failure="position > 5")
    assert Script.taught == [(5, -1, True)]


def test_a_division_by_zero_stops_the_run_and_loses_nothing():
    with pytest.raises(
        RunFailed, match=r"objective.reward, .* at position = 3: .*division"
    ) as stop:
        on_rail(reward="1 / (3 - position)", out="run")
    assert "--from run" in stop.value.__notes__[0]
    rows = [(row["position"], row["reward"], row["truncated"]) for row in export("run")]
    assert rows == [("1", "0.5", "0"), ("2", "1", "0"), ("3", "", "1")]
    on_rail(reward="position", from_run="run")
    assert Script.taught[:3] == [(1, 1, False), (2, 2, False), (3, 3, False)]
    with pytest.raises(BadInput, match="In the steps of run"):
        on_rail(reward="1 / (1 - position)", from_run="run")


def test_the_journal_keeps_the_robots_word_for_any_later_objective():
    on_rail(reward="-position", success="position == 4", out="first")
    with Journal("first") as journal:
        last = list(journal.steps())[-1]
    assert (last.outcome[1:3], last.report[1:3], last.success) == ((-4, True), (0, False), True)

    on_rail(success="position == 2", from_run="first", out="second")
    assert Script.taught[:3] == [(1, 0, False), (2, 1, True), (4, 0, False)]
    taught = list(Script.taught)
    resume("second", driver=Rail(), episodes=2)
    assert Script.taught[: len(taught)] == taught

    on_rail(from_run="second")
    assert Script.taught[:6] == [(position, 0, False) for position in (1, 2, 3, 4, 1, 2)]


def test_a_run_in_pieces_equals_the_run_in_one_under_an_objective():
    settings = {"objective.reward": "block - last.block", "objective.success": "block > 0.5"}
    train("gripper", learner="q", settings=settings, max_steps=300, out="whole")
    train("gripper", learner="q", settings=settings, max_steps=77, out="pieces")
    run = resume("pieces", max_steps=300)
    assert export("pieces") == export("whole")
    assert run.optimum is None
    [result] = compare("gripper", ["q"], seeds=1, max_steps=300, settings=settings).values()
    assert result.episode_lengths == [run.episode_lengths] != [[]]


def test_play_follows_the_objective():
    run = on_rail(success="position == 2")
    assert play(run.folder, driver=Rail()).episode_lengths == [2] * 5


def test_the_action_is_within_reach():
    class Leftwards(Script):
        def choose(self, readings, step):
            return LEFT

    on_rail(learner=Leftwards, reward='-3 * (action == "left")', max_steps=1)
    assert Script.taught == [(0, -3, False)]


def test_the_default_learner_in_a_maze_goes_round_a_cell_that_costs():
    settings = {
        "world.layout": "#######\n#S...G#\n#.###.#\n#.....#\n#######",
        "objective.reward": "-1 - 20 * (x == 3 and y == 3)",
    }
    assert train("h-maze", settings=settings, episodes=20).figures.late_return == -8
