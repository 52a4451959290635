"""Checks the arguments of the public functions, and converts them to plain values."""

import json
import operator
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, TypeAlias

from ._messages import InputError

PathLike: TypeAlias = str | os.PathLike[str]
Settings: TypeAlias = Mapping[str, Any]
"""Values by their dotted keys, or in nested dicts."""
Definition: TypeAlias = PathLike | Mapping[str, Any]
"""The name of a preset, a TOML file, or the contents of such a file as a dict."""
Names: TypeAlias = str | Iterable[str]
"""A list of names, or one string with commas between them."""
Backend: TypeAlias = Literal["auto", "gpu", "cpu"]
Format: TypeAlias = Literal["parquet", "csv"]
Unit: TypeAlias = Literal["mm", "cm", "m"]

MAX_UINT32 = 2**32 - 1
MAX_UINT64 = 2**64 - 1
_TOML_INTEGERS = range(-(2**63), 2**63)


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def integer(keyword: str, value: Any, *, least: int = 0, most: int = MAX_UINT64) -> int:
    """Takes a string of digits too, as it comes from a script's own command line."""
    try:
        result = int(value) if isinstance(value, str) else operator.index(value)
    except (TypeError, ValueError):
        result = None
    if result is None or isinstance(value, bool) or result < least:
        raise InputError(f"`{keyword}` must be an integer from {least}, not {value!r}")
    if result > most:
        raise InputError(f"`{keyword}` must be at most {most}, not {value!r}")
    return result


def optional_integer(keyword: str, value: Any) -> int | None:
    return None if value is None else integer(keyword, value)


def number(keyword: str, value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        raise InputError(f"`{keyword}` must be a number, not {value!r}") from None


def path(keyword: str, value: Any) -> Path:
    if not is_path(value):
        raise InputError(f"`{keyword}` must be a path, not a value of type {type(value).__name__}")
    return Path(value)


def optional_path(keyword: str, value: Any) -> Path | None:
    return None if value is None else path(keyword, value)


def optional_text(value: object) -> str | None:
    return None if value is None else str(value)


def texts(value: Any) -> list[str]:
    """Takes one value or a list of values. A dict gives `key=value` for each of its entries."""
    if value is None:
        return []
    if isinstance(value, Mapping):
        return [f"{key}={toml_text(plain(key, entry))}" for key, entry in dotted(value).items()]
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [str(entry) for entry in value]
    return [str(value)]


def names(value: Any) -> list[str]:
    """Splits each of the `texts` of a value at its commas."""
    return [name for text in texts(value) for name in text.split(",")]


def definition(keyword: str, value: Any) -> str | dict[str, Any]:
    """Returns the name of a preset or a file, or a document in which, as in TOML, `a.b` is the key `b` of `a`."""
    if is_path(value):
        return os.fsdecode(value)
    if not isinstance(value, Mapping):
        raise InputError(f"`{keyword}` must be the name of a preset, a TOML file or a dict, not {value!r}")
    document: dict[str, Any] = {}
    for key, entry in plain(keyword, value).items():
        *sections, name = key.split(".")
        table = document
        for section in sections:
            table = table.setdefault(section, {})
            if not isinstance(table, dict):
                raise InputError(f"`{keyword}` has the key `{key}`, but its `{section}` is not a dict")
        both_are_tables = isinstance(entry, dict) and isinstance(table.get(name), dict)
        table[name] = table[name] | entry if both_are_tables else entry
    return document


def optional_definition(keyword: str, value: Any) -> str | dict[str, Any] | None:
    return None if value is None else definition(keyword, value)


def dotted(settings: Settings) -> dict[str, Any]:
    """Turns `{"a": {"b": 1}}` into `{"a.b": 1}`, so that the other settings of `a` stay as they are."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, Mapping):
            flat |= {f"{key}.{name}": entry for name, entry in dotted(value).items()}
        else:
            flat[str(key)] = value
    return flat


def plain(key: str, value: Any) -> Any:
    """Returns a setting's value as a bool, an int, a float, a str, or a list or dict of those."""
    if hasattr(value, "tolist"):  # NumPy's scalars and arrays have this.
        value = value.tolist()
    if isinstance(value, bool) or (isinstance(value, int) and int(value) in _TOML_INTEGERS):
        return value
    if is_path(value):
        return os.fsdecode(value)
    if isinstance(value, Mapping):
        return {str(name): plain(f"{key}.{name}", entry) for name, entry in value.items()}
    if isinstance(value, Iterable):
        return [plain(key, entry) for entry in value]
    if hasattr(value, "__float__") and not isinstance(value, int):
        return float(value)
    raise InputError(f"`{key}` cannot be {value!r}: give a number of 64 bits, a bool, a string, a list or a dict")


def toml_text(value: Any) -> str:
    """Writes a `plain` value as it would stand in a TOML file."""
    if isinstance(value, bool | str):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml_text(entry)}" for key, entry in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml_text, value)) + "]"
    return str(value)
