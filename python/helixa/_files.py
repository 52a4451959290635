"""Finds tables on disk, and writes files so that an incomplete one never looks complete."""

import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ._messages import HelixaError, InputError

RUN_JSON = "run.json"
PARTIAL = ".partial"
_SUFFIXES = (".parquet", ".csv", ".csv.gz")


def find_tables(folder: Path) -> dict[str, Path]:
    """Returns each table's file, or the folder of its parts."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    found: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        name = _table_name(path)
        if name is None:
            continue
        if name in found:
            raise InputError(f"{found[name]} and {path} are both the table `{name}`: keep one")
        found[name] = path
    return found


def _table_name(path: Path) -> str | None:
    for suffix in _SUFFIXES:
        if path.name.endswith(suffix):
            return path.name.removesuffix(suffix)
    # A folder with a run.json holds several tables, and not the parts of one.
    has_parts = not path.suffix and path.is_dir() and parts_of(path) and not (path / RUN_JSON).exists()
    return path.name if has_parts else None


def part_name(index: int) -> str:
    return f"part-{index:06}.parquet"


def parts_of(table: Path) -> list[Path]:
    """Returns the files of a table, with `part-9` before `part-10`."""
    if not table.is_dir():
        return [table]
    parts = [part for part in table.iterdir() if part.suffix == ".parquet"]
    return sorted(parts, key=lambda part: (len(part.name), part.name))


def stamp(path: Path) -> list[tuple[str, int, int]]:
    """Returns the name, size and modification time of each file of a table, which show whether it has changed."""
    return [(str(part), part.stat().st_size, part.stat().st_mtime_ns) for part in parts_of(path) if part.exists()]


def read_json(path: Path) -> Any:
    """Returns None if there is no such file."""
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except ValueError as error:
        raise InputError(f"{path}:{getattr(error, 'lineno', 1)}: {error}") from error


def write_json(path: Path, value: object) -> None:
    partial = _partial_beside(path)
    partial.write_text(json.dumps(value, indent=2) + "\n")
    _sync(partial)
    partial.replace(path)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yields a temporary folder to fill. If that succeeds, it is renamed to `path`, which must be free or empty."""
    partial = _partial_beside(path)
    try:
        partial.mkdir(parents=True)
        yield partial
        for file in filter(Path.is_file, partial.rglob("*")):
            _sync(file)
        partial.rename(path)
    except OSError as error:
        raise HelixaError(f"cannot write {path}: {error}") from error
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _partial_beside(path: Path) -> Path:
    return path.absolute().parent / f"{path.name}.{uuid.uuid4().hex}{PARTIAL}"


def _sync(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())
