"""The output of a sharded run.

A worker writes a shard whole, as `shards/N`. When all are there, their tables move to `sim/NAME/part-N.parquet` and
`reco/NAME/part-N.parquet`. Until then those folders are named `NAME.partial` and have no `run.json`, so an unfinished
run cannot be read. Every step may be cut short and done again.
"""

import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from .. import _native
from .._files import PARTIAL, RUN_JSON, find_tables, new_folder, part_name, read_json, write_json
from .._messages import HelixaError, InputError

SIMULATION = "sim"
RECONSTRUCTION = "reco"
SHARDS = "shards"
_PLAN = "plan.json"
_RECORD = "record.json"
_TALLY = "figures.json"
_REPORT = ("report.html", "report.json")
# The modules are the same in every shard, so only the first keeps them.
_MODULES = "modules.parquet"


@dataclass
class Record:
    """Says that a shard is complete, and which plan and reconstructor made it."""

    fingerprint: str
    reconstructor: str
    sizes: dict[str, int]
    """The size in bytes of each of the shard's files, by a name such as `reco/tracks.parquet`."""
    warnings: list[str]


@dataclass
class Draft:
    """A shard that is being written."""

    path: Path
    tally: bytes | None = None
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Folder:
    path: Path
    simulates: bool
    fingerprint: str
    """A hash of the plan, which differs if the results may."""

    @contextmanager
    def open(self, inputs: list[Path], *, force: bool) -> Iterator[None]:
        """Locks the folder. It goes on from an earlier run of the same plan, and refuses or discards any other."""
        written = [folder.resolve() for folder in (self.path / SHARDS, *self._outputs())]
        holds_input = any(folder in path.resolve().parents for folder in written for path in inputs)
        if self.path.is_file() or holds_input:
            raise InputError(f"{self.path}: this is a file or holds the input; choose another folder")
        with ExitStack() as locks:
            for folder in self._outputs():
                locks.enter_context(closing(_native.Lock(folder)))
            if not self._is_planned():
                self._make_room(force)
                (self.path / SHARDS).mkdir(exist_ok=True)
                write_json(self.path / SHARDS / _PLAN, {"fingerprint": self.fingerprint})
            yield

    def _make_room(self, force: bool) -> None:
        """Removes another run's shards, tables and reports, and leaves all other files."""
        taken = [path for path in (self.path / SHARDS).glob("*") if path.name != _PLAN]
        for folder in self._outputs():
            taken += [*folder.glob(RUN_JSON), *find_tables(folder).values(), *folder.glob(f"*{PARTIAL}")]
        if not taken:
            return
        if not force:
            raise InputError(f"{taken[0]}: this is of another run; choose another folder, or pass force=True")
        reports = [folder / name for folder in (self.path, self.path / RECONSTRUCTION) for name in _REPORT]
        for path in taken + reports:
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)

    def has(self, index: int) -> bool:
        """Tells whether a shard is complete, with every file at its recorded size."""
        record = self._record(index)
        return record is not None and all(self._size(index, name) == size for name, size in record.sizes.items())

    def mark_unfinished(self) -> None:
        """Removes `run.json` and renames the tables, so that nobody reads them while shards are missing."""
        for folder in self._outputs():
            (folder / RUN_JSON).unlink(missing_ok=True)
        for folder in self._outputs():
            for table in {part.parent for part in folder.glob("*/part-*.parquet") if part.parent.suffix != PARTIAL}:
                table.rename(table.with_suffix(PARTIAL))

    @contextmanager
    def new_shard(self, index: int, reconstructor: str) -> Iterator[Draft]:
        """Yields a shard to fill, which gets its record and its name if that succeeds."""
        try:
            with new_folder(self._shard(index)) as partial:
                draft = Draft(partial)
                yield draft
                if draft.tally is not None:
                    (partial / _TALLY).write_bytes(draft.tally)
                if index > 0:
                    (partial / SIMULATION / _MODULES).unlink(missing_ok=True)
                files = sorted(filter(Path.is_file, partial.rglob("*")))
                sizes = {file.relative_to(partial).as_posix(): file.stat().st_size for file in files}
                write_json(partial / _RECORD, asdict(Record(self.fingerprint, reconstructor, sizes, draft.warnings)))
                if not self._is_planned():
                    raise HelixaError(f"{self.path}: another run has taken this folder, or this worker cannot see it")
                if not self.has(index):
                    shutil.rmtree(self._shard(index), ignore_errors=True)
        except HelixaError:
            # A worker that was given up for dead may have finished it after all.
            if not self.has(index):
                raise

    def assemble(self, shards: int) -> list[Record]:
        """Moves the tables of all shards to their final places, and returns the shards' records."""
        records = [record for index in range(shards) if self.has(index) and (record := self._record(index))]
        if len(records) < shards:
            raise HelixaError(f"{self.path}: shards are missing; do the workers see this folder under the same path?")
        for abandoned in (self.path / SHARDS).glob(f"*{PARTIAL}"):
            shutil.rmtree(abandoned, ignore_errors=True)
        for folder in self._outputs():
            info = _read_intact(folder / RUN_JSON)
            if not info or not all((folder / name).exists() for name in info["files"]):
                self._assemble(folder, records)
        return records

    def tallies(self, shards: int) -> Iterator[bytes]:
        paths = (self._shard(index) / _TALLY for index in range(shards))
        return (path.read_bytes() for path in paths if path.exists())

    def _assemble(self, folder: Path, records: list[Record]) -> None:
        """Fills `folder`, which is `sim` or `reco`, from the folders of that name in the shards."""
        sources = [self._shard(index) / folder.name for index in range(len(records))]
        info = _merge_infos([read_json(source / RUN_JSON) for source in sources], self.path)
        files = [file for file in map(Path, records[0].sizes) if file.parent.name == folder.name]
        tables = [file.stem for file in files if _is_in_parts(file)]
        for table in tables:
            _gather_parts(table, sources, folder)
        whole_files = []
        if (sources[0] / _MODULES).exists():
            shutil.copyfile(sources[0] / _MODULES, folder / _MODULES)
            whole_files.append(_MODULES)
        # A folder can be read once it has `hits` or `tracks`, so these get their names last.
        for table in sorted(tables, key=lambda table: table in ("hits", "cells", "tracks")):
            (folder / f"{table}{PARTIAL}").rename(folder / table)
        write_json(folder / RUN_JSON, info | {"files": tables + whole_files, "parts": len(records)})

    def _outputs(self) -> list[Path]:
        names = [SIMULATION, RECONSTRUCTION] if self.simulates else [RECONSTRUCTION]
        return [self.path / name for name in names]

    def _shard(self, index: int) -> Path:
        return self.path / SHARDS / f"{index:06}"

    def _is_planned(self) -> bool:
        return bool(_read_intact(self.path / SHARDS / _PLAN) == {"fingerprint": self.fingerprint})

    def _record(self, index: int) -> Record | None:
        fields = _read_intact(self._shard(index) / _RECORD)
        return Record(**fields) if fields and fields["fingerprint"] == self.fingerprint else None

    def _size(self, index: int, name: str) -> int | None:
        """Returns the size of one of a shard's files, whether or not it has been moved yet."""
        places = [self._shard(index) / name]
        if _is_in_parts(Path(name)):
            places += [(self.path / name).with_suffix(suffix) / part_name(index) for suffix in ("", PARTIAL)]
        return next((place.stat().st_size for place in places if place.exists()), None)


def _gather_parts(table: str, sources: list[Path], folder: Path) -> None:
    """Moves a table's file from each shard into `TABLE.partial`. An earlier attempt may have moved some already."""
    partial = folder / f"{table}{PARTIAL}"
    if (folder / table).exists():
        (folder / table).rename(partial)
    partial.mkdir(parents=True, exist_ok=True)
    for index, source in enumerate(sources):
        file = source / f"{table}.parquet"
        if file.exists():
            file.replace(partial / part_name(index))


def _is_in_parts(file: Path) -> bool:
    return file.suffix == ".parquet" and file.name != _MODULES


def _read_intact(path: Path) -> Any:
    """Returns None for a file that is missing or damaged, since it can be made again."""
    with suppress(InputError):
        return read_json(path)


def _merge_infos(infos: list[dict[str, Any]], output: Path) -> dict[str, Any]:
    """Returns the `run.json` of all shards together."""
    merged = dict(infos[0])
    for key in ("program_version", "settings", "detector"):
        if any(info[key] != merged[key] for info in infos):
            raise InputError(f"{output}: the shards differ in their `{key}`; start again in another folder")
    merged["events"] = sum(info["events"] for info in infos)
    if empty_events := sum(info.get("empty_events", 0) for info in infos):
        merged["empty_events"] = empty_events
    merged["counts"] = dict(sum((Counter(info["counts"]) for info in infos), Counter[str]()))
    merged["stopped_events"] = [event for info in infos for event in info["stopped_events"]]
    for key in ("backend", "device"):
        merged[key] = " and ".join(sorted({info[key] for info in infos}))
    warnings = list(dict.fromkeys(warning for info in infos for warning in info.get("warnings", [])))
    if warnings:
        merged["warnings"] = warnings
    if times := _merge_times(infos):
        merged["times"] = times
    return merged


def _merge_times(infos: list[dict[str, Any]]) -> list[dict[str, Any]]:
    totals: dict[tuple[str, str], dict[str, Any]] = {}
    for info in infos:
        for time in info.get("times", []):
            total = totals.setdefault((time["name"], time["clock"]), time | {"seconds": 0.0})
            total["seconds"] += time["seconds"]
    return list(totals.values())
