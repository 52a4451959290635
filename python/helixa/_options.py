"""From keyword arguments to the options of the command line."""

import json
import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]
Settings: TypeAlias = Mapping[str, Any]
Words: TypeAlias = list[tuple[str, str | None]]


def words(options: Mapping[str, Any]) -> Words:
    """Each option's name, with its value unless it is a flag. None and False leave an option out."""
    result: Words = []
    for key, value in options.items():
        name = "set" if key == "settings" else key.replace("_", "-")
        if value is True:
            result.append((name, None))
        elif isinstance(value, Mapping):
            result += [(name, f"{setting}={toml(own)}") for setting, own in dotted(value).items()]
        elif isinstance(value, Iterable) and not isinstance(value, str):
            result += [(name, _text(own)) for own in value]
        elif value is not None and value is not False:
            result.append((name, _text(value)))
    return result


def dotted(settings: Settings) -> dict[str, Any]:
    """`{"a": {"b": 1}}` is `{"a.b": 1}`, so that the other settings of `a` stay."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        is_section = isinstance(value, Mapping)
        flat |= {f"{key}.{name}": own for name, own in dotted(value).items()} if is_section else {key: value}
    return flat


def _text(value: object) -> str:
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def toml(value: Any) -> str:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str | os.PathLike):
        return json.dumps(os.fspath(value), ensure_ascii=False)
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key} = {toml(own)}" for key, own in value.items()) + "}"
    if isinstance(value, Iterable):
        return "[" + ", ".join(map(toml, value)) + "]"
    return str(value)
