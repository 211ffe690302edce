from .world import World as World
from .world import WorldSettings as WorldSettings
