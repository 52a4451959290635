"""Cuts a folder of events into shards, and stages one shard as a small folder of the same layout."""

import operator
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from itertools import pairwise
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from .._files import RUN_JSON, find_tables, parts_of, read_json, write_json
from .._messages import InputError
from .._tables import read, write_table
from .job import Shard

_TABLES_OF_EVENTS = ("hits", "tracks", "truth", "particles", "vertices")
_GEOMETRY = ("modules", "detectors")
# As ACTS and TrackML name them: event000021069-hits.
_FILE_OF_ONE_EVENT = re.compile(r".*?(\d+)-[^\W\d]")
_ALL_EVENTS = (0, 2**64 - 1)


def slice_files(folder: Path, size: int) -> list[Shard]:
    tables = find_tables(folder)
    if (folder / RUN_JSON).exists():
        read(folder)  # It refuses a folder that has lost a part.
    geometry = [own for name in _GEOMETRY if (own := tables.get(name) or _beside(folder, name))]
    if first := tables.get("hits") or tables.get("tracks"):
        spans = {
            name: {part: _span(part) for part in parts_of(tables[name])} for name in _TABLES_OF_EVENTS if name in tables
        }
        groups = _groups(_event_numbers(folder, first), size)
        # An event without hits may still have particles, so no number falls between two shards.
        starts = [_ALL_EVENTS[0], *(events[0] for events in groups[1:]), _ALL_EVENTS[1] + 1]
        bounds = [(start, end - 1) for start, end in pairwise(starts)]
        return [
            Shard(index, events, own, {name: _parts_with(own, parts) for name, parts in spans.items()}, geometry)
            for index, (events, own) in enumerate(zip(groups, bounds, strict=True))
        ]
    by_event = defaultdict(list)
    for name, path in tables.items():
        if match := _FILE_OF_ONE_EVENT.match(name):
            by_event[int(match[1])].append(path)
    if not by_event:
        raise InputError(f"{folder}: there is neither a table `hits` nor files of single events")
    groups = _groups(sorted(by_event), size)
    return [
        Shard(i, own, whole_files=geometry + [path for n in own for path in by_event[n]])
        for i, own in enumerate(groups)
    ]


def stage(source: Path, shard: Shard, folder: Path) -> None:
    for path in shard.whole_files:
        (folder / path.name).symlink_to(path)
    for name, files in shard.tables.items():
        with _open(files) as (dataset, column):
            number, kind = pc.field(column), dataset.schema.field(column).type
            if not (pa.types.is_integer(kind) or pa.types.is_floating(kind)):
                number, kind = number.cast(pa.uint64()), pa.uint64()
            # Arrow compares signed with unsigned numbers as signed ones.
            kind, most = (kind, _ALL_EVENTS[1]) if kind == pa.uint64() else (pa.int64(), _ALL_EVENTS[1] // 2)
            low, high = (pa.scalar(min(bound, most), kind) for bound in shard.bounds)
            is_own = [number >= low] * (shard.bounds[0] > 0) + [number <= high] * (shard.bounds[1] < most)
            # What is no event number goes along, to be refused.
            rows = dataset.to_table(filter=reduce(operator.and_, is_own) | number.is_null() if is_own else None)
        # ACTS's tables are known by their folders.
        path = folder / (f"{name}/part-0.parquet" if column == "event_id" else f"{name}.parquet")
        path.parent.mkdir(exist_ok=True)
        write_table(rows, path)
    if info := read_json(source / RUN_JSON):
        own = {"first_event": shard.events[0]} if "first_event" in info and shard.events else {}
        write_json(folder / RUN_JSON, info | own | {"events": len(shard.events), "files": []})


def _beside(folder: Path, name: str) -> Path | None:
    return next(
        (path for suffix in ("parquet", "csv", "csv.gz") for path in folder.parent.glob(f"{name}.{suffix}")), None
    )


def _groups(numbers: Sequence[int], size: int) -> list[Sequence[int]]:
    return [numbers[start : start + size] for start in range(0, max(len(numbers), 1), size)]


def _parts_with(bounds: tuple[int, int], spans: dict[Path, tuple[int, int]]) -> list[Path]:
    """At least one, which gives the columns."""
    parts = [part for part, (low, high) in spans.items() if low <= bounds[1] and high >= bounds[0]]
    return parts or list(spans)[:1]


def _event_numbers(folder: Path, table: Path) -> Sequence[int]:
    info = read_json(folder / RUN_JSON) or {}
    if "first_event" in info:
        return range(info["first_event"], info["first_event"] + info["events"])
    numbers: set[int] = set()
    with _open(parts_of(table)) as (dataset, column):
        for batch in dataset.to_batches(columns=[column]):
            numbers.update(batch[0].unique().cast(pa.uint64()).to_pylist())
    return sorted(numbers)


def _span(part: Path) -> tuple[int, int]:
    """The lowest and the highest event that a file can have."""
    if part.suffix != ".parquet":
        return _ALL_EVENTS
    with _open([part]) as (dataset, column):
        groups = [group.statistics.get(column) for group in next(dataset.get_fragments()).row_groups]
    if not all(own and isinstance(own["min"], int | float) for own in groups):
        return _ALL_EVENTS
    return min((own["min"] for own in groups), default=1), max((own["max"] for own in groups), default=-1)


@contextmanager
def _open(files: list[Path]) -> Iterator[tuple[Any, str]]:
    """A table, and the name of its column of events."""
    # It takes long to load, and brings pandas along.
    from pyarrow.dataset import dataset as open_dataset

    try:
        dataset = open_dataset(files, format="parquet" if files[0].suffix == ".parquet" else "csv")
        names = [name for name in dataset.schema.names if name.strip().lower() in ("event", "event_id")]
        if not names:
            raise InputError(f"{files[0]}: shards need a column `event`, and there is only {dataset.schema.names}")
        yield dataset, names[0]
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{files[0]}: {error}") from error
