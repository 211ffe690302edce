"""A task, from a preset, a YAML file, a maze file or a Gymnasium id, with its overrides."""

from controller.config.gym import GymSettings
from controller.config.loading import load_config, override_list
from controller.config.schema import Config
from controller.presets import PRESETS

__all__ = ["PRESETS", "Config", "GymSettings", "load_config", "override_list"]
