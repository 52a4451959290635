"""Finding tables on disk, and writing so that nothing incomplete looks complete."""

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
    """Each table's file, or the folder of its parts."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    found: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        names = [path.name.removesuffix(suffix) for suffix in _SUFFIXES if path.name.endswith(suffix)]
        if not names and not path.suffix and path.is_dir() and parts_of(path) and not (path / RUN_JSON).exists():
            names = [path.name]
        for name in names:
            if found.setdefault(name, path) != path:
                raise InputError(f"{found[name]} and {path} are both the table `{name}`: keep one")
    return found


def part_name(index: int) -> str:
    return f"part-{index:06}.parquet"


def parts_of(table: Path) -> list[Path]:
    """The files of a table, with `part-9` before `part-10`."""
    if not table.is_dir():
        return [table]
    return sorted((part for part in table.iterdir() if part.suffix == ".parquet"), key=lambda p: (len(p.name), p.name))


def stamp(path: Path) -> list[tuple[str, int, int]]:
    """The name, size and time of a table's files, as far as they exist."""
    return [(str(part), part.stat().st_size, part.stat().st_mtime_ns) for part in parts_of(path) if part.exists()]


def read_json(path: Path) -> Any:
    """None if there is no such file."""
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
    """A folder to fill, which gets its name only if that succeeds and if nothing has that name."""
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
