from .description import Description as Description
from .description import Readings as Readings
from .description import Sensor as Sensor
from .errors import BadInput as BadInput
from .errors import RunFailed as RunFailed
from .errors import TolmanError as TolmanError
from .settings import Settings as Settings
