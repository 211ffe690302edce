"""The keys under `world:` for a Gymnasium task."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from controller.config.scalars import typed
from firmware_protocol.settings import Settings


class GymSettings(Settings):
    kind: Literal["gym"] = "gym"
    id: str
    options: Annotated[dict[str, Any], BeforeValidator(typed)] = Field(default_factory=dict)

    # Whether it is only a simulation. Left out, only Gymnasium's own and Tolman's are.
    simulated: bool | None = None
