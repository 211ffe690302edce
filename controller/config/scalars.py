"""Unquoted YAML text as the number or truth value that it spells."""

import contextlib
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from controller.config.document import Unquoted


def typed(value: Any) -> Any:
    """For values whose type no setting declares, such as an environment's keywords."""
    if isinstance(value, list):
        return [typed(item) for item in value]
    if isinstance(value, dict):
        return {key: typed(item) for key, item in value.items()}
    if isinstance(value, Unquoted) and value.lower() in ("true", "yes", "false", "no"):
        return value.lower() in ("true", "yes")
    return _number(value)


def _number(value: Any) -> Any:
    if not isinstance(value, Unquoted):
        return value
    for number in (int, float):
        with contextlib.suppress(ValueError):
            return number(value)
    return str(value)


# It may be written 1e6.
Count = Annotated[int, Field(ge=1, le=10**12), BeforeValidator(_number)]
