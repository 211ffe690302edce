"""The base of every group of settings: a world's, a learner's or the link's."""

from pydantic import BaseModel, ConfigDict


class Settings(BaseModel):
    """Fields are config keys. Unknown keys, NaN and infinity are errors."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)
