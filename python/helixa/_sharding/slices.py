"""Cuts a folder of events into shards, and extracts one shard as a small folder of the same layout."""

import operator
import re
import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from .._arguments import MAX_UINT64
from .._files import RUN_JSON, find_tables, parts_of, read_json, write_json
from .._messages import InputError
from .._tables import read, write_table
from .plan import Shard

_TABLES_OF_EVENTS = ("hits", "cells", "tracks", "truth", "particles", "vertices")
_GEOMETRY = ("modules", "detectors")
# ACTS and TrackML give their files names such as event000021069-hits.
_FILE_OF_ONE_EVENT = re.compile(r".*?(\d+)-[^\W\d]")
_ALL_EVENTS = (0, MAX_UINT64)
_MAX_INT64 = 2**63 - 1


def slice_files(folder: Path, shard_size: int) -> list[Shard]:
    tables = find_tables(folder)
    if (folder / RUN_JSON).exists():
        read(folder)  # This refuses a folder that has lost a part.
    geometry = [path for name in _GEOMETRY if (path := tables.get(name) or _table_in_parent(folder, name))]
    main_table = tables.get("hits") or tables.get("cells") or tables.get("tracks")
    if main_table:
        return _slice_tables(tables, in_groups(_event_numbers(folder, main_table), shard_size), geometry)
    return _group_files_of_single_events(folder, tables, shard_size, geometry)


def in_groups(numbers: Sequence[int], size: int) -> list[Sequence[int]]:
    """Returns at least one group, so that a sample without events gives tables too."""
    return [numbers[start : start + size] for start in range(0, max(len(numbers), 1), size)]


def _slice_tables(tables: dict[str, Path], groups: list[Sequence[int]], geometry: list[Path]) -> list[Shard]:
    bounds_of_parts = {
        name: {part: _event_bounds(part) for part in parts_of(tables[name])}
        for name in _TABLES_OF_EVENTS
        if name in tables
    }
    shards = []
    for index, events in enumerate(groups):
        # An event without hits may still have particles, so no number may fall between two shards.
        lowest = events[0] if index > 0 else 0
        highest = groups[index + 1][0] - 1 if index + 1 < len(groups) else MAX_UINT64
        files = {name: _parts_between(lowest, highest, parts) for name, parts in bounds_of_parts.items()}
        shards.append(Shard(index, events, (lowest, highest), files, geometry))
    return shards


def _group_files_of_single_events(
    folder: Path, tables: dict[str, Path], shard_size: int, geometry: list[Path]
) -> list[Shard]:
    files_of_event = defaultdict(list)
    for name, path in tables.items():
        if match := _FILE_OF_ONE_EVENT.match(name):
            files_of_event[int(match[1])].append(path)
    if not files_of_event:
        raise InputError(f"{folder}: there is neither a table `hits` nor files of single events")
    shards = []
    for index, events in enumerate(in_groups(sorted(files_of_event), shard_size)):
        files = [path for event in events for path in files_of_event[event]]
        shards.append(Shard(index, events, whole_files=geometry + files))
    return shards


def extract(source: Path, shard: Shard, folder: Path) -> None:
    """Fills an empty folder with a shard of the events in `source`."""
    for path in shard.whole_files:
        # A symbolic link would need a privilege on Windows.
        shutil.copyfile(path, folder / path.name)
    for name, files in shard.tables.items():
        with _open(files) as (dataset, column):
            rows = dataset.to_table(filter=_row_filter(dataset.schema.field(column), *shard.bounds))
        # ACTS's tables have a column `event_id`, and are known by their folders.
        path = folder / (f"{name}/part-0.parquet" if column == "event_id" else f"{name}.parquet")
        path.parent.mkdir(exist_ok=True)
        write_table(rows, path)
    if info := read_json(source / RUN_JSON):
        if "first_event" in info and shard.events:
            info["first_event"] = shard.events[0]
        write_json(folder / RUN_JSON, info | {"events": len(shard.events), "files": []})


def _row_filter(column: pa.Field, lowest: int, highest: int) -> pc.Expression | None:
    """Selects the rows of some events. A row with a bad event number goes into a shard too, which then refuses it."""
    number = pc.field(column.name)
    is_text = not (pa.types.is_integer(column.type) or pa.types.is_floating(column.type))
    if is_text:
        number = number.cast(pa.uint64())
    # Arrow compares a signed with an unsigned number as two signed ones.
    bound_type, limit = (pa.uint64(), MAX_UINT64) if is_text or column.type == pa.uint64() else (pa.int64(), _MAX_INT64)
    conditions = []
    if lowest > 0:
        conditions.append(number >= pa.scalar(min(lowest, limit), bound_type))
    if highest < limit:
        conditions.append(number <= pa.scalar(highest, bound_type))
    return reduce(operator.and_, conditions) | number.is_null() if conditions else None


def _table_in_parent(folder: Path, name: str) -> Path | None:
    paths = (folder.parent / f"{name}.{suffix}" for suffix in ("parquet", "csv", "csv.gz"))
    return next(filter(Path.exists, paths), None)


def _parts_between(lowest: int, highest: int, bounds_of_parts: dict[Path, tuple[int, int]]) -> list[Path]:
    """Returns at least one part, since even a table without rows needs its columns."""
    parts = [part for part, (first, last) in bounds_of_parts.items() if first <= highest and last >= lowest]
    return parts or list(bounds_of_parts)[:1]


def _event_numbers(folder: Path, table: Path) -> Sequence[int]:
    info = read_json(folder / RUN_JSON) or {}
    if "first_event" in info:
        return range(info["first_event"], info["first_event"] + info["events"])
    numbers: set[int] = set()
    with _open(parts_of(table)) as (dataset, column):
        for batch in dataset.to_batches(columns=[column]):
            numbers.update(batch[0].unique().cast(pa.uint64()).to_pylist())
    return sorted(numbers)


def _event_bounds(part: Path) -> tuple[int, int]:
    """Returns the lowest and the highest event number that a file can have, from Parquet's statistics."""
    if part.suffix != ".parquet":
        return _ALL_EVENTS
    with _open([part]) as (dataset, column):
        groups = [group.statistics.get(column) for group in next(dataset.get_fragments()).row_groups]
    if not all(group and isinstance(group["min"], int | float) for group in groups):
        return _ALL_EVENTS
    # A file without rows gets bounds that no shard meets.
    return min((group["min"] for group in groups), default=1), max((group["max"] for group in groups), default=-1)


@contextmanager
def _open(files: list[Path]) -> Iterator[tuple[Any, str]]:
    """Yields a table as a dataset of Arrow, and the name of its column of event numbers."""
    # This module takes long to import, and brings pandas along.
    from pyarrow.dataset import dataset as open_dataset

    try:
        dataset = open_dataset(files, format="parquet" if files[0].suffix == ".parquet" else "csv")
        names = [name for name in dataset.schema.names if name.strip().lower() in ("event", "event_id")]
        if not names:
            raise InputError(f"{files[0]}: shards need a column `event`, and there is only {dataset.schema.names}")
        yield dataset, names[0]
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{files[0]}: {error}") from error
