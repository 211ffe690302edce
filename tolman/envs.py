"""The presets as Gymnasium environments: `gymnasium.make("tolman.envs:tolman/Gripper-v0")`."""

import importlib

from tolman.packages import require_unhidden

require_unhidden()
importlib.import_module("controller.envs")  # Importing it registers them.
