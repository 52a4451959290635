"""Exceptions, warnings and log records."""

import inspect
import logging
import warnings
from pathlib import Path

logger = logging.getLogger("helixa")

WARNING_PREFIX = "warning: "


class HelixaError(Exception):
    """The work has failed, for instance because a GPU was lost or a disk is full."""


class InputError(HelixaError, ValueError):
    """A table, a file, a setting or an argument is wrong."""


class HelixaWarning(UserWarning):
    """There is a result, but something in it was limited, was left out or looks wrong."""


def tell_user(message: str) -> None:
    """Issues a job's message as a warning if it is one, and logs it otherwise."""
    if message.startswith(WARNING_PREFIX):
        _warn(message.removeprefix(WARNING_PREFIX))
    else:
        logger.info(message)


def ignore(message: str) -> None:
    """Listens to a job whose messages would mislead, or will come again."""


def _warn(text: str) -> None:
    """Warns at the line of the user's call.

    `warnings.warn` shows a text only once for each line, which would hide it for the second data set of a loop.
    """
    frame = inspect.currentframe()
    while frame and Path(frame.f_code.co_filename).is_relative_to(Path(__file__).parent):
        frame = frame.f_back
    if frame is None:
        warnings.warn_explicit(text, HelixaWarning, __file__, 0)
    else:
        module = frame.f_globals.get("__name__", "<string>")
        warnings.warn_explicit(text, HelixaWarning, frame.f_code.co_filename, frame.f_lineno, module)
