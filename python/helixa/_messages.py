"""What the program says on standard error, as exceptions, warnings and log records."""

import inspect
import logging
import warnings
from pathlib import Path

logger = logging.getLogger("helixa")


class HelixaError(Exception):
    """Any failure, such as a lost device or a full disk."""


class InputError(HelixaError, ValueError):
    """A bad table, file, setting or argument."""


class HelixaWarning(UserWarning):
    """Something was limited, left out or looks wrong, but there is a result."""


def tell(message: str) -> None:
    if message.startswith("warning: "):
        warnings.warn(message.removeprefix("warning: "), HelixaWarning, stacklevel=_depth_of_caller())
    else:
        logger.info(message)


def _depth_of_caller() -> int:
    frame, depth = inspect.currentframe(), 0
    while frame and Path(frame.f_code.co_filename).is_relative_to(Path(__file__).parent):
        frame, depth = frame.f_back, depth + 1
    return depth
