import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env

from drivers.env import RobotEnv
from drivers.gym import GymDriver
from firmware_protocol.errors import RunFailed
from tests.benches import Lab


class Echo(gymnasium.Env):
    def __init__(self, space, observation):
        self.observation_space, self.observation = space, observation
        self.action_space = spaces.Discrete(3, start=-1)

    def reset(self, seed=None, options=None):
        return self.observation, {}

    def step(self, action):
        return self.observation, action, False, False, {}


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


def test_a_serial_robot_is_an_environment_and_a_lost_step_truncates():
    env = RobotEnv(Lab(jam=1.0).driver())
    start, _ = env.reset()
    observation, *rest = env.step(2)
    assert (observation == start).all()
    assert rest == [0.0, False, True, {"unknown": True}]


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
