# ruff: noqa: F403
from controller import *
from drivers import *
from firmware_protocol import *
from sim import *
