"""The output of a sharded run.

A worker writes a shard whole, as `shards/N`. When all are there, their tables move to `sim/NAME/part-N.parquet` and
`reco/NAME/part-N.parquet`. Until then those folders are named `NAME.partial` and have no `run.json`, so an unfinished
run cannot be read. Every step may be cut short and done again.
"""

import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from .._files import PARTIAL, RUN_JSON, new_folder, read_json, write_json
from .._messages import HelixaError, InputError

SIMULATION, RECONSTRUCTION, SHARDS = "sim", "reco", "shards"
_PLAN, _RECORD, _FIGURES = "plan.json", "record.json", "figures.json"
# The same in every shard, and so not in parts.
_MODULES = "modules.parquet"


@dataclass
class Record:
    reconstructor: str
    sizes: dict[str, int]
    """The bytes of each table, by a name such as `reco/tracks`."""
    warnings: list[str]


@dataclass
class NewShard:
    path: Path
    figures: bytes | None = None
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Folder:
    path: Path
    simulates: bool

    def open(self, fingerprint: str, inputs: list[Path], *, force: bool) -> None:
        """Goes on from an earlier run of the same job, and refuses or discards any other."""
        plan = self.path / SHARDS / _PLAN
        earlier = read_json(plan)
        if earlier and earlier["fingerprint"] == fingerprint:
            return
        own = [plan.parent, *self._outputs()]
        if self.path.is_file() or any(folder.resolve() in path.resolve().parents for folder in own for path in inputs):
            raise InputError(f"{self.path}: this is a file or holds the input; choose another folder")
        taken = [path for path in own if path.exists() and any(path.iterdir())]
        # A run that failed before its first shard has left nothing to keep.
        if taken and not force and [entry for path in taken for entry in path.iterdir()] != [plan]:
            raise InputError(f"{taken[0]}: this is of another run; choose another folder, or pass force=True")
        for path in taken:
            shutil.rmtree(path)
        plan.parent.mkdir(parents=True, exist_ok=True)
        write_json(plan, {"fingerprint": fingerprint})

    def has(self, index: int) -> bool:
        record = self._record(index)
        return record is not None and all(self._part(index, table, size) for table, size in record.sizes.items())

    def reopen(self) -> None:
        """Makes the output look as incomplete as it is."""
        for folder in self._outputs():
            (folder / RUN_JSON).unlink(missing_ok=True)
            for table in {part.parent for part in folder.glob("*/part-*.parquet") if part.parent.suffix != PARTIAL}:
                table.rename(table.with_suffix(PARTIAL))

    @contextmanager
    def new_shard(self, index: int, reconstructor: str) -> Iterator[NewShard]:
        try:
            with new_folder(self._shard(index)) as partial:
                yield (new := NewShard(partial))
                if new.figures is not None:
                    (partial / _FIGURES).write_bytes(new.figures)
                tables = [own for own in partial.glob("*/*.parquet") if own.name != _MODULES]
                sizes = {f"{own.parent.name}/{own.stem}": own.stat().st_size for own in sorted(tables)}
                write_json(partial / _RECORD, asdict(Record(reconstructor, sizes, new.warnings)))
                if not self.has(index):
                    shutil.rmtree(self._shard(index), ignore_errors=True)
        except HelixaError:
            # A worker that was given up for dead may have finished it after all.
            if not self.has(index):
                raise

    def assemble(self, shards: int) -> list[Record]:
        records = [record for index in range(shards) if self.has(index) and (record := self._record(index))]
        if len(records) < shards:
            raise HelixaError(f"{self.path}: shards are missing; do the workers see this folder under the same path?")
        for abandoned in (self.path / SHARDS).glob(f"*{PARTIAL}"):
            shutil.rmtree(abandoned, ignore_errors=True)
        for folder in self._outputs():
            if not (folder / RUN_JSON).exists():
                self._assemble(folder, records)
        return records

    def figures(self, shards: int) -> Iterator[bytes]:
        return (path.read_bytes() for index in range(shards) if (path := self._shard(index) / _FIGURES).exists())

    def _assemble(self, folder: Path, records: list[Record]) -> None:
        own = [self._shard(index) / folder.name for index in range(len(records))]
        info = _merged([read_json(shard / RUN_JSON) for shard in own], self.path)
        names = [Path(table).name for table in records[0].sizes if Path(table).parent.name == folder.name]
        for name in names:
            partial = folder / f"{name}{PARTIAL}"
            if (folder / name).exists():
                (folder / name).rename(partial)
            partial.mkdir(parents=True, exist_ok=True)
            for index, shard in enumerate(own):
                if (shard / f"{name}.parquet").exists():
                    (shard / f"{name}.parquet").replace(partial / _part_name(index))
        whole = [shutil.copyfile(own[0] / _MODULES, folder / _MODULES).name] if (own[0] / _MODULES).exists() else []
        # The tables that make a folder readable come last.
        for name in sorted(names, key=lambda name: name in ("hits", "tracks")):
            (folder / f"{name}{PARTIAL}").rename(folder / name)
        write_json(folder / RUN_JSON, info | {"files": names + whole})

    def _outputs(self) -> list[Path]:
        return [self.path / name for name in [SIMULATION] * self.simulates + [RECONSTRUCTION]]

    def _shard(self, index: int) -> Path:
        return self.path / SHARDS / f"{index:06}"

    def _record(self, index: int) -> Record | None:
        fields = read_json(self._shard(index) / _RECORD)
        return Record(**fields) if fields else None

    def _part(self, index: int, table: str, size: int) -> bool:
        """Whether a shard's table is whole, wherever on its way."""
        folders = [self.path / table, self.path / f"{table}{PARTIAL}"]
        places = [self._shard(index) / f"{table}.parquet", *(folder / _part_name(index) for folder in folders)]
        return next((place.stat().st_size for place in places if place.exists()), None) == size


def _part_name(index: int) -> str:
    return f"part-{index:06}.parquet"


def _merged(infos: list[dict[str, Any]], output: Path) -> dict[str, Any]:
    """The `run.json` of all shards together."""
    merged = dict(infos[0])
    for key in ("program_version", "settings", "detector"):
        if any(info[key] != merged[key] for info in infos):
            raise InputError(f"{output}: the shards differ in their `{key}`; start again in another folder")
    merged["events"] = sum(info["events"] for info in infos)
    merged["counts"] = dict(sum((Counter(info["counts"]) for info in infos), Counter[str]()))
    merged["stopped_events"] = [event for info in infos for event in info["stopped_events"]]
    for key in ("backend", "device"):
        merged[key] = " and ".join(sorted({info[key] for info in infos}))
    times: dict[tuple[str, str], dict[str, Any]] = {}
    for time in (time for info in infos for time in info.get("times", [])):
        times.setdefault((time["name"], time["clock"]), time | {"seconds": 0.0})["seconds"] += time["seconds"]
    return merged | ({"times": list(times.values())} if times else {})
