"""The tables of a simulation or a reconstruction."""

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from . import _columns, _native
from ._files import PARTIAL, RUN_JSON, find_tables, new_folder, part_name, parts_of, read_json, stamp, write_json
from ._messages import InputError, tell
from ._options import PathLike

# helixa reads a row group at a time on each thread.
ROWS_PER_GROUP = 1 << 17

Source: TypeAlias = Any
"""A path, `Tables`, a dict of tables by name, or one table: Arrow, pandas, Polars, or NumPy columns."""


class Tables(Mapping[str, pa.Table]):
    """Arrow tables by name, also as attributes: `found.tracks`. `info` is their `run.json`."""

    def __init__(self, tables: Mapping[str, Any], info: dict[str, Any] | None = None) -> None:
        self._tables = {name: _columns.as_arrow(name, table) for name, table in tables.items()}
        self.info = info
        self.path: Path | None = None
        """The folder, if the tables are on disk."""
        self._stamp: object = None

    def __getitem__(self, name: str) -> pa.Table:
        if isinstance(self._tables[name], Path):
            self._check_unchanged()
            self._tables[name] = read_table(self._tables[name])
        return self._tables[name]

    def __getattr__(self, name: str) -> pa.Table:
        if name.startswith("_") or name not in self._tables:
            raise AttributeError(f"there is no table `{name}`, only {', '.join(vars(self).get('_tables', []))}")
        return self[name]

    def __contains__(self, name: object) -> bool:
        return name in self._tables

    def __iter__(self) -> Iterator[str]:
        return iter(self._tables)

    def __len__(self) -> int:
        return len(self._tables)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]

    def __repr__(self) -> str:
        if self.path:
            return f"Tables({', '.join(self)} in {self.path})"
        return f"Tables({', '.join(f'{name}: {len(table)} rows' for name, table in self.items())})"

    def replace(self, **tables: Any) -> "Tables":
        """The same with some tables changed or added."""
        return Tables({name: self[name] for name in self if name not in tables} | tables, self.info)

    def save(self, folder: PathLike) -> None:
        """Writes a new folder of Parquet files, as the command line reads it."""
        folder = Path(folder)
        if folder.exists() and (folder.is_file() or any(folder.iterdir())):
            raise InputError(f"{folder}: this exists; choose another folder")
        with new_folder(folder) as partial:
            self._write_into(partial)

    def _check_unchanged(self) -> None:
        if self.path and stamp(self.path / RUN_JSON) != self._stamp:
            raise InputError(f"{self.path}: a later run has written here since these tables were opened")

    def _write_into(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        for name, table in self.items():
            write_table(table, folder / f"{name}.parquet")
        if self.info:
            info = {key: value for key, value in self.info.items() if key != "parts"}
            write_json(folder / RUN_JSON, info | {"files": [f"{name}.parquet" for name in self]})


def read(folder: PathLike) -> Tables:
    """Opens a folder that helixa wrote. Each table is read when it is first used."""
    folder = Path(folder).absolute()
    tables = Tables({}, read_json(folder / RUN_JSON))
    tables.path, tables._tables = folder, dict(find_tables(folder))
    tables._stamp = stamp(folder / RUN_JSON)
    if not tables:
        raise InputError(f"{folder}: there is no table here")
    if not tables.info and any(folder.glob(f"*{PARTIAL}")):
        raise InputError(f"{folder}: a run has not finished writing here")
    info = tables.info or {}
    for table in (folder / name for name in info.get("files", [])):
        parts = (table / part_name(index) for index in range(info.get("parts", 0) if table.is_dir() else 0))
        if missing := next((path for path in (table, *parts) if not path.exists()), None):
            raise InputError(f"{missing}: this is missing, so the folder is incomplete")
    return tables


def read_table(path: Path) -> pa.Table:
    try:
        if ".csv" in path.suffixes:
            return pyarrow.csv.read_csv(path)
        return pa.concat_tables(pyarrow.parquet.ParquetFile(part).read() for part in parts_of(path))
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path}: {error}") from error


def write_table(table: pa.Table, path: Path) -> None:
    pyarrow.parquet.write_table(table, path, row_group_size=ROWS_PER_GROUP, use_dictionary=False)


def of_native(native: _native.Tables) -> Tables:
    for message in native.messages():
        tell(message)
    return Tables({name: _columns.borrow(native, name) for name in native.names()}, json.loads(native.run_json()))


def locate(source: Source, name: str = "hits") -> Path | Tables:
    """Where an input is. A single table gets the `name`."""
    if isinstance(source, str | os.PathLike):
        return Path(source)
    if isinstance(source, Tables):
        source._check_unchanged()
        return source.path or source
    if isinstance(source, Mapping) and any(own in source for own in (name, "tracks")):
        return Tables(source)
    table = _columns.as_arrow(name, source)
    # The chain `vertices` reads a list of tracks.
    return Tables({"tracks" if name == "hits" and "var_z0" in table.column_names else name: table})


def on_disk(source: Path | Tables, scratch: Path) -> Path:
    """Tables in memory are written to the folder `scratch`."""
    if isinstance(source, Path):
        return source
    source._write_into(scratch)
    return scratch
