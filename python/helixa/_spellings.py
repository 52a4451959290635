"""Lets callers spell their keywords as the options of the command line, so that they can pass on a dict of those."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from ._messages import InputError

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class UnknownKeywordError(InputError, TypeError):
    """A misspelt keyword is wrong input to helixa, and a `TypeError` to Python."""


def accept_option_spellings(
    *, without_effect: tuple[str, ...] = ()
) -> Callable[[Callable[_Arguments, _Result]], Callable[_Arguments, _Result]]:
    """Makes a function also take these forms, and the keywords `without_effect`, which its command takes too.

    - A keyword may have hyphens for its underscores.
    - None or False leaves an argument at its default, unless that is True.
    - `from`, which Python reserves, stands for `start_from`.
    """

    def decorate(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
        parameters = inspect.signature(function).parameters.values()
        defaults = {parameter.name: parameter.default for parameter in parameters}
        places = [parameter.name for parameter in parameters if parameter.kind is parameter.POSITIONAL_OR_KEYWORD]

        def is_left_out(name: str, value: object) -> bool:
            default = defaults.get(name)
            return (value is None or value is False) and default is not True and default is not inspect.Parameter.empty

        @functools.wraps(function)
        def call(*positional: Any, **keywords: Any) -> _Result:
            arguments = list(positional)
            for position, (name, value) in enumerate(zip(places, positional, strict=False)):
                if is_left_out(name, value):
                    arguments[position] = defaults[name]
            given = {}
            for spelling, value in keywords.items():
                name = "start_from" if spelling == "from" else spelling.replace("-", "_")
                if name in without_effect or is_left_out(name, value):
                    continue
                if name not in defaults:
                    raise UnknownKeywordError(f"{function.__qualname__}() has no argument `{spelling}`")
                given[name] = value
            return function(*arguments, **given)

        return call

    return decorate
