"""Options that several commands share."""

from typing import Annotated

from cyclopts import Parameter

from controller.presets import PRESETS

TASK = Parameter(help=f"{', '.join(PRESETS)}, a YAML file, a maze file or gym:ID.")
Port = Annotated[
    str | None,
    Parameter(help="The robot's serial port, such as /dev/ttyACM0, COM3 or socket://HOST:PORT."),
]
Yes = Annotated[bool, Parameter(help="Go ahead without asking first.", show_default=False)]
Overrides = Annotated[
    tuple[str, ...],
    Parameter(
        name="--set",
        show_default=False,
        help="KEY=VALUE, such as world.stride=0.2. Give it as often as needed.",
    ),
]
Episodes = Annotated[int | None, Parameter(help="Episodes in the whole run.")]
MaxSteps = Annotated[int | None, Parameter(help="The most steps in the whole run.")]
