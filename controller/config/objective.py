"""The keys under `objective:`."""

from typing import Annotated

from pydantic import Field

from firmware_protocol.settings import Settings

MAX_EXPRESSION_LENGTH = 2000

Source = Annotated[str, Field(max_length=MAX_EXPRESSION_LENGTH, coerce_numbers_to_str=True)]


class ObjectiveSettings(Settings):
    """Expressions that replace the robot's own reward and add to its endings."""

    reward: Source | None = None
    success: Source | None = None
    failure: Source | None = None

    @property
    def given(self) -> bool:
        return (self.reward, self.success, self.failure) != (None, None, None)
