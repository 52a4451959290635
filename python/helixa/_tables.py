"""The tables of a simulation or a reconstruction, in memory or in a folder."""

import json
from collections.abc import Container, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from . import _native
from ._arguments import PathLike, is_path
from ._files import PARTIAL, RUN_JSON, find_tables, new_folder, part_name, parts_of, read_json, stamp, write_json
from ._messages import InputError

# helixa reads one row group at a time on each thread.
ROWS_PER_GROUP = 1 << 17

Data: TypeAlias = Any
"""A path, `Tables`, a dict of tables by name, or one table of Arrow, pandas, Polars or NumPy."""
NativeInput: TypeAlias = Path | tuple[dict[str, pa.Table], str | None]


class Tables(Mapping[str, pa.Table]):
    """Arrow tables by name. Each is also an attribute, as in `found.tracks`.

    Attributes:
        info: Their `run.json`, which has the detector, all settings, the device and the warnings.
        path: Their folder if they are on disk, and otherwise None.
    """

    def __init__(self, tables: Mapping[str, Any], info: dict[str, Any] | None = None) -> None:
        # A table on disk is a path until it is first used.
        self._tables: dict[str, pa.Table | Path] = {name: as_arrow(name, table) for name, table in tables.items()}
        self.info = info
        self.path: Path | None = None
        self._stamp_of_run_json: object = None

    def __getitem__(self, name: str) -> pa.Table:
        table = self._tables[name]
        if isinstance(table, Path):
            self._check_unchanged()
            table = self._tables[name] = read_table(table)
        return table

    def __getattr__(self, name: str) -> pa.Table:
        # While an instance is being unpickled, it has no `_tables` yet.
        names = vars(self).get("_tables", {})
        if name.startswith("_") or name not in names:
            raise AttributeError(f"there is no table `{name}`, only {', '.join(names)}")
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
        sizes = [f"{name}: {len(table)} rows" for name, table in self.items()]
        return f"Tables({', '.join(sizes)})"

    def replace(self, **tables: Any) -> "Tables":
        """Returns a copy in which the given tables are replaced or added. The others share their memory."""
        return Tables({name: self[name] for name in self if name not in tables} | tables, self.info)

    def save(self, folder: PathLike) -> None:
        """Writes Parquet files and `run.json` into a new or empty folder, which every command can then read."""
        folder = Path(folder)
        if folder.exists() and (folder.is_file() or any(folder.iterdir())):
            raise InputError(f"{folder}: this exists; choose another folder")
        with new_folder(folder) as partial:
            write_tables(self, partial)

    def _check_unchanged(self) -> None:
        if self.path and stamp(self.path / RUN_JSON) != self._stamp_of_run_json:
            raise InputError(f"{self.path}: a later run has written here since these tables were opened")


def read(folder: PathLike) -> Tables:
    """Opens a folder that helixa wrote. Each table is read when it is first used."""
    folder = Path(folder).absolute()
    tables = Tables({}, read_json(folder / RUN_JSON))
    tables.path = folder
    tables._tables = dict(find_tables(folder))
    tables._stamp_of_run_json = stamp(folder / RUN_JSON)
    if not tables:
        raise InputError(f"{folder}: there is no table here")
    if not tables.info and any(folder.glob(f"*{PARTIAL}")):
        raise InputError(f"{folder}: a run has not finished writing here")
    for path in _files_listed_in(tables.info or {}, folder):
        if not path.exists():
            raise InputError(f"{path}: this is missing, so the folder is incomplete")
    return tables


def _files_listed_in(info: dict[str, Any], folder: Path) -> Iterator[Path]:
    for name in info.get("files", []):
        yield folder / name
        if (folder / name).is_dir():
            yield from (folder / name / part_name(index) for index in range(info.get("parts", 0)))


def read_table(path: Path) -> pa.Table:
    try:
        if ".csv" in path.suffixes:
            return pyarrow.csv.read_csv(path)
        return pa.concat_tables(pyarrow.parquet.ParquetFile(part).read() for part in parts_of(path))
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path}: {error}") from error


def write_table(table: pa.Table, path: Path) -> None:
    pyarrow.parquet.write_table(table, path, row_group_size=ROWS_PER_GROUP, use_dictionary=False)


def write_tables(tables: Tables, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for name, table in tables.items():
        write_table(table, folder / f"{name}.parquet")
    if tables.info:
        info = {key: value for key, value in tables.info.items() if key != "parts"}
        write_json(folder / RUN_JSON, info | {"files": [f"{name}.parquet" for name in tables]})


def as_arrow(name: str, table: Any) -> pa.Table:
    """Converts a table of Arrow, pandas or Polars, a NumPy record array, or a dict of columns."""
    if isinstance(table, pa.Table):
        return table
    is_record_array = getattr(getattr(table, "dtype", None), "names", None)
    if is_record_array:
        table = {column: table[column] for column in table.dtype.names}
    if isinstance(table, dict):
        table = {column: _in_native_order(values) for column, values in table.items()}
    try:
        return _from_pandas(table) if hasattr(table, "iloc") else pa.table(table)
    except (pa.ArrowException, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{name}: cannot read a value of type {type(table).__name__} as a table: {error}") from error


def _in_native_order(values: Any) -> Any:
    """Arrow takes no numbers of the other byte order, which FITS and ROOT files can give."""
    is_swapped = isinstance(values, np.ndarray) and not values.dtype.isnative
    return values.astype(values.dtype.newbyteorder()) if is_swapped else values


def _from_pandas(frame: Any) -> pa.Table:
    """A level of the index that has a name, such as `event`, becomes a column. Other row labels are dropped."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return pa.Table.from_pandas(frame.reset_index(levels) if levels else frame, preserve_index=False)


def locate(data: Data, main_table: str = "hits") -> Path | Tables:
    """Returns the path of an input that is on disk, or else its tables. A single table is taken for `main_table`."""
    if is_path(data):
        return Path(data)
    if isinstance(data, Tables):
        data._check_unchanged()
        return data.path or data
    if isinstance(data, Mapping) and (main_table in data or "tracks" in data or "cells" in data):
        return Tables(data)
    table = as_arrow(main_table, data)
    if main_table == "hits" and "channel_u" in table.column_names:
        return Tables({"cells": table})
    # The chain `vertices` starts from a list of tracks.
    is_track_list = main_table == "hits" and "var_z0" in table.column_names
    return Tables({"tracks" if is_track_list else main_table: table})


def to_native(source: Path | Tables, only: Container[str] | None = None) -> NativeInput:
    """Returns an input in the form that the compiled library takes. Tables that are not in `only` are left out."""
    if isinstance(source, Path):
        return source
    tables = {name: source[name] for name in source if only is None or name in only}
    return tables, json.dumps(source.info) if source.info else None


def from_native(results: tuple[list[tuple[str, _native.ArrowTable]], str]) -> Tables:
    streams, run_json = results
    tables = {name: pa.RecordBatchReader.from_stream(stream).read_all() for name, stream in streams}
    return Tables(tables, json.loads(run_json))
