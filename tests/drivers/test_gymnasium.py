from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces, wrappers
from gymnasium.envs.classic_control import CartPoleEnv
from gymnasium.utils.env_checker import check_env

from controller import compare, train
from controller.config import load_config
from controller.robots import describe_task, open_simulator
from drivers.contract import MoveFailed, StepLost
from drivers.env import RobotEnv
from drivers.gym import GymDriver
from firmware_protocol.errors import BadInput, RunFailed
from tests.benches import Lab, Operator
from tests.commands import tolman
from tests.environments import Rail, task

BIT = spaces.Discrete(2)


class Echo(gymnasium.Env):
    def __init__(self, space=BIT, observation=0, actions=None):
        self.observation_space, self.observation = space, observation
        self.action_space = spaces.Discrete(3, start=-1) if actions is None else actions

    def reset(self, seed=None, options=None):
        return self.observation, {}

    def step(self, action):
        self.action = action
        return self.observation, np.sum(action), False, False, {}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["Gripper", "Chain", "HMaze", "MMaze"])
def test_the_registered_tasks_pass_gymnasiums_checks(name):
    env = gymnasium.make(f"controller.envs:tolman/{name}-v0")
    check_env(env.unwrapped)
    assert env.reset(seed=1)[0] in env.observation_space


def test_keywords_are_the_worlds_settings():
    env = gymnasium.make("controller.envs:tolman/Gripper-v0", stride=0.1, jitter=0)
    env.reset()
    assert env.step(2)[0][0] == pytest.approx(0.58)


@pytest.mark.parametrize(("fault", "failed"), [("jam", True), ("nan", False)])
def test_a_serial_robot_is_an_environment_and_a_lost_step_truncates(fault, failed):
    env = RobotEnv(Lab(**{fault: 1.0}).driver())
    start, _ = env.reset()
    observation, *rest, info = env.step(2)
    assert (observation == start).all()
    assert rest == [0.0, False, True]
    assert (info["unknown"], info["failed"]) == (True, failed)


def test_a_step_that_a_robot_loses_stays_lost_through_an_environment():
    driver = GymDriver(RobotEnv(Lab(jam=1.0).driver()))
    driver.attendant = Operator()
    driver.reset()
    with pytest.raises(MoveFailed):
        driver.step(2)
    assert driver.attendant.faults == {"jam": 1}


def test_an_observation_stays_in_its_space_when_a_reading_overshoots():
    env = RobotEnv(open_simulator(load_config(task("Overshoot"))))
    env.reset()
    observations = [env.step(1)[0] for _ in range(5)]
    assert all(each in env.observation_space for each in observations)
    assert observations[-1] == 5


def test_an_environment_draws_its_readings_or_refuses_the_mode():
    env = gymnasium.make("tolman.envs:tolman/Gripper-v0", render_mode="rgb_array")
    env.reset(seed=0)
    before = env.render()
    env.step(2)
    assert (before.dtype, before.shape[2]) == (np.uint8, 3)
    assert (env.render() != before).any()
    with pytest.raises(BadInput, match="cannot render as 'ansi'"):
        RobotEnv(env.unwrapped.driver, render_mode="ansi")


@pytest.mark.parametrize(
    ("space", "observation", "ranges"),
    [
        (spaces.Discrete(3, start=5), 6, [(5, 7)]),
        (spaces.MultiDiscrete([2, 4], start=[0, -1]), np.array([1, -1]), [(0, 1), (-1, 2)]),
        (spaces.MultiBinary([1, 2]), np.array([[0, 1]]), [(0, 1), (0, 1)]),
        (spaces.Box(0, 9, (1,), dtype=np.int32), np.array([3]), [(0, 9)]),
        (spaces.Box(-3e38, 1, (1,)), np.array([0.5]), [(-np.inf, 1)]),
    ],
)
def test_spaces_become_sensors(space, observation, ranges):
    driver = GymDriver(Echo(space, observation))
    assert [(sensor.low, sensor.high) for sensor in driver.description.sensors] == ranges
    assert driver.reset() == tuple(np.ravel(observation))
    assert driver.step(0).reward == -1


def test_a_reading_outside_its_space_never_reaches_a_learner():
    with pytest.raises(RunFailed, match="read 3"):
        GymDriver(Echo(spaces.Discrete(3), 3)).reset()


NESTED = spaces.Dict(
    tip=spaces.Box(0, 9, (2,)), arm=spaces.Dict(up=BIT, bits=spaces.Tuple([BIT, BIT]))
)
SEEN = {"tip": np.array([7, 8]), "arm": {"up": 1, "bits": (0, 1)}}


def readings(driver):
    return [
        (sensor.name, value)
        for sensor, value in zip(driver.description.sensors, driver.reset(), strict=True)
    ]


def test_dict_keys_are_names_and_a_tuple_has_none():
    assert dict(readings(GymDriver(Echo(NESTED, SEEN)))) == {
        "tip_0": 7,
        "tip_1": 8,
        "arm_up": 1,
        "arm_bits_0": 0,
        "arm_bits_1": 1,
    }
    pair = Echo(spaces.Tuple([BIT, spaces.Box(0, 9, (2,))]), (1, [2, 3]))
    assert readings(GymDriver(pair)) == [("s0", 1), ("s1", 2), ("s2", 3)]
    renamed = GymDriver(pair, sensors=["s1", "s2", "s3"])
    assert readings(renamed) == [("s1", 1), ("s2", 2), ("s3", 3)]


def test_a_key_among_the_given_names_keeps_its_own_reading():
    seen = {"hand": 1, "block": 2, "grip": 3}
    env = Echo(spaces.Dict({key: spaces.Discrete(4) for key in seen}), seen)
    driver = GymDriver(env, sensors=["hand", "block", "jaws"])
    assert readings(driver) == [("hand", 1), ("block", 2), ("jaws", 3)]


@pytest.mark.parametrize("typed", ["no,0043", "no, 0043", "[no, 0043]", "'no,0043,'"])
def test_names_are_taken_as_people_type_them(typed):
    config = load_config(task("Bumper"), [f"robot.sensors={typed}", f"robot.actions={typed}"])
    robot = describe_task(config)
    assert tuple(sensor.name for sensor in robot.sensors) == robot.actions == ("no", "0043")


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ("robot.sensors=a b", "1 of the 2 names .* commas"),
        ("robot.actions=a,b,c", "3 of the 2 names"),
        ("robot.sensors=a,a", "all different"),
        ("robot.sensors={a: b}", "a list of names"),
    ],
)
def test_wrong_names_are_refused(setting, complaint):
    with pytest.raises(BadInput, match=complaint):
        describe_task(load_config(task("Bumper"), [setting]))


@pytest.mark.parametrize(
    ("space", "settings", "values"),
    [
        (spaces.Box(-2, 2, (1,)), {}, [(-2,), (0,), (2,)]),
        (spaces.Box(-0.4, 0.4, ()), {"action_levels": 2}, [(-0.4,), (0.4,)]),
        (spaces.Box(0, 3, (1,)), {"actions": list("abcd")}, [(0,), (1,), (2,), (3,)]),
        (spaces.Box(0, 1, (1,), int), {"action_levels": 5}, [(0,), (1,)]),
        (spaces.MultiDiscrete([2, 2], start=[0, -1]), {}, [(0, -1), (0, 0), (1, -1), (1, 0)]),
        (spaces.MultiBinary(2), {}, [(0, 0), (0, 1), (1, 0), (1, 1)]),
    ],
)
def test_each_action_stands_for_the_values_that_the_environment_gets(space, settings, values):
    driver = GymDriver(Echo(actions=space), **settings)
    assert list(driver.description.action_values) == values
    for action, expected in enumerate(values):
        driver.step(action)
        assert driver.env.action in space
        assert np.ravel(driver.env.action) == pytest.approx(expected)


def test_many_motors_get_two_levels_each():
    assert len(GymDriver(Echo(actions=spaces.Box(-1, 1, (6,)))).description.actions) == 2**6


def nested(depth):
    return spaces.Tuple([nested(depth - 1)]) if depth else BIT


@pytest.mark.parametrize(
    ("env", "complaint"),
    [
        (Echo(actions=spaces.Box(-1, 1, (9,))), "limit of 256 actions"),
        (Echo(actions=spaces.Discrete(10**12)), "limit of 256 actions"),
        (Echo(actions=spaces.Box(0, np.inf, (1,))), "finite bounds"),
        (Echo(actions=spaces.Dict(a=BIT)), "acts in a Dict"),
        (Echo(spaces.Dict(a=spaces.Text(5))), "observes a Text"),
        (Echo(spaces.Tuple([BIT] * 300)), "the limit is 256"),
        (Echo(nested(9)), "more than 8 deep"),
    ],
)
def test_a_space_past_the_limits_is_refused(env, complaint):
    with pytest.raises(BadInput, match=complaint):
        GymDriver(env)


@pytest.mark.parametrize("name", ["Rounding", "Overshoot", "ArrayReward"])
def test_small_liberties_cost_no_step(here, name):
    run = train(task(name), learner="random", episodes=3, settings={"world.simulated": True})
    assert list(run.stats.terminated) == [True] * 3


@pytest.mark.parametrize("command", ["train", "jog"])
@pytest.mark.parametrize(
    ("name", "complaint"),
    [
        ("OldReset", "old Gym API: its reset() takes no seed"),
        ("OldResetWithSeed", "old Gym API: its reset() returns no info"),
        ("OldStep", "old Gym API: its step() returns four values"),
        ("WrongShape", "2 readings came from 1 sensors"),
        ("TwoRewards", "must be one number"),
        ("Unplugged", "OSError in step"),
        ("Absent", "No bench is plugged in"),
    ],
)
def test_a_broken_environment_is_explained(here, mocker, command, name, complaint):
    mocker.patch("controller.cli.keyboard.single_keys")
    mocker.patch("controller.cli.keyboard.read_key", side_effect=["1", "q"])
    options = ["--learner", "random"] if command == "train" else []
    failed = tolman(command, task(name), *options)
    assert failed.status in (1, 2)
    assert complaint in failed.err


def test_a_users_sim_py_is_named_as_hidden(here):
    (here / "sim.py").write_text("")
    assert "Your sim.py is hidden" in tolman("train", "gym:sim:Mine-v0").err


def test_a_wild_reading_stops_a_simulation_and_costs_possible_hardware_one_step():
    def glitch(simulated):
        driver = GymDriver(Echo(spaces.Box(0, 5, (1,)), [1]), simulated=simulated)
        driver.attendant = operator
        driver.reset()
        driver.env.observation = [50.1]
        with pytest.raises(RunFailed, match=r"read 50\.1\.$") as raised:
            driver.step(0)
        return raised.type

    operator = Operator()
    assert (glitch(True), operator.faults) == (RunFailed, {})
    assert (glitch(None), operator.faults) == (StepLost, {"reading": 1})


class OwnWrapper(gymnasium.Wrapper):
    pass


class OwnCartPole(CartPoleEnv):
    pass


def cart_pole():
    return gymnasium.make("CartPole-v1")


def preset():
    return gymnasium.make("tolman.envs:tolman/Chain-v0")


@pytest.mark.parametrize(
    ("make", "declared", "replayable"),
    [
        (cart_pole, None, True),
        (cart_pole, False, False),
        (lambda: wrappers.FlattenObservation(cart_pole()), None, True),
        (lambda: wrappers.TimeLimit(OwnWrapper(cart_pole()), 5), None, False),
        (lambda: wrappers.TransformReward(cart_pole(), abs), None, False),
        (OwnCartPole, None, False),
        (Rail, None, False),
        (Rail, True, True),
        (preset, None, True),
        (lambda: OwnWrapper(preset()), None, False),
        (lambda: gymnasium.make("tolman.envs:tolman/Chain-v0", task=task("Rail")), None, False),
        (lambda: RobotEnv(Lab().driver()), None, False),
        (lambda: RobotEnv(Lab().driver()), True, False),
    ],
)
def test_only_a_known_or_declared_simulation_may_be_replayed(make, declared, replayable):
    assert GymDriver(make(), simulated=declared).replayable is replayable


def test_the_config_declares_a_simulation():
    assert not open_simulator(load_config(task("Rail"))).replayable
    assert open_simulator(load_config(task("Rail"), ["world.simulated=true"])).replayable


def test_possible_hardware_is_opened_and_moved_no_more_than_asked(here):
    Rail.calls.clear()
    run = train(task("Rail"), learner="random", max_steps=2)
    for command in ("report", "export"):
        assert tolman(command, run.folder).status == 0
    assert list(dict.fromkeys(Rail.calls)) == ["open", "reset", "step", "close"]
    assert [Rail.calls.count(call) for call in ("open", "reset", "step")] == [1, 1, 2]

    Rail.calls.clear()
    assert tolman("train", task("Rail"), "--set", "robot.sensors=a,b").status == 2
    assert Rail.calls == ["open", "close"]


@pytest.mark.parametrize("simulated", [None, True])
def test_only_a_simulation_is_compared_on_several_workers(mocker, simulated):
    Rail.calls.clear()
    with ThreadPoolExecutor(2) as executor:
        submit = mocker.spy(executor, "submit")
        options = {"settings": {"world.simulated": simulated}, "executor": executor}
        sweep = {"learner.epsilon": [0.1, 0.2]}
        compare(task("Rail"), ["q"], seeds=2, max_steps=3, sweep=sweep, **options)
    assert submit.called == bool(simulated)
    assert (Rail.calls.count("open"), Rail.calls.count("step")) == (1 + 4, 4 * 3)
