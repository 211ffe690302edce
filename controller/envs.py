"""Registers each preset as a Gymnasium environment, such as tolman/Gripper-v0."""

from pathlib import Path
from typing import Any

import gymnasium

from controller.config import PRESETS, load_config, override_list
from controller.robots import open_simulator
from drivers.contract import Driver
from drivers.env import RobotEnv


def task_env(task: str | Path, render_mode: str | None = None, **world: Any) -> RobotEnv:
    """Any task's simulator. Keywords are the world's settings, such as `stride=0.2`."""
    config = load_config(task, override_list({f"world.{key}": world[key] for key in world}))

    def simulator(seed: int) -> Driver:
        return open_simulator(config.model_copy(update={"seed": seed}))

    driver = simulator(config.seed)
    return RobotEnv(driver, simulator if driver.replayable else None, render_mode)


for preset in PRESETS:
    name = preset.title().replace("-", "")
    gymnasium.register(f"tolman/{name}-v0", "controller.envs:task_env", kwargs={"task": preset})
