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

SIMULATION, RECONSTRUCTION, SHARDS = "sim", "reco", "shards"
_PLAN, _RECORD, _FIGURES = "plan.json", "record.json", "figures.json"
_REPORT = ("report.html", "report.json")
# The same in every shard, so only the first keeps it.
_MODULES = "modules.parquet"


@dataclass
class Record:
    fingerprint: str
    reconstructor: str
    sizes: dict[str, int]
    """The bytes of each of the shard's files, by a name such as `reco/tracks.parquet`."""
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
    fingerprint: str
    """Of the job. It differs if the results may."""

    @contextmanager
    def open(self, inputs: list[Path], *, force: bool) -> Iterator[None]:
        """Holds the folder. It goes on from an earlier run of the same job, and refuses or discards any other."""
        own = [self.path / SHARDS, *self._outputs()]
        if self.path.is_file() or any(folder.resolve() in path.resolve().parents for folder in own for path in inputs):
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
        """Files that are neither tables nor made from tables stay."""
        taken = [path for path in (self.path / SHARDS).glob("*") if path.name != _PLAN]
        for folder in self._outputs():
            taken += [*folder.glob(RUN_JSON), *find_tables(folder).values(), *folder.glob(f"*{PARTIAL}")]
        if taken and not force:
            raise InputError(f"{taken[0]}: this is of another run; choose another folder, or pass force=True")
        reports = [folder / name for folder in (self.path, self.path / RECONSTRUCTION) for name in _REPORT]
        for path in taken + reports * bool(taken):
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)

    def has(self, index: int) -> bool:
        record = self._record(index)
        return record is not None and all(self._size(index, name) == size for name, size in record.sizes.items())

    def reopen(self) -> None:
        """Makes the output look as incomplete as it is."""
        for folder in self._outputs():
            (folder / RUN_JSON).unlink(missing_ok=True)
        for folder in self._outputs():
            for table in {part.parent for part in folder.glob("*/part-*.parquet") if part.parent.suffix != PARTIAL}:
                table.rename(table.with_suffix(PARTIAL))

    @contextmanager
    def new_shard(self, index: int, reconstructor: str) -> Iterator[NewShard]:
        try:
            with new_folder(self._shard(index)) as partial:
                yield (new := NewShard(partial))
                if new.figures is not None:
                    (partial / _FIGURES).write_bytes(new.figures)
                if index:
                    (partial / SIMULATION / _MODULES).unlink(missing_ok=True)
                files = sorted(filter(Path.is_file, partial.rglob("*")))
                sizes = {own.relative_to(partial).as_posix(): own.stat().st_size for own in files}
                write_json(partial / _RECORD, asdict(Record(self.fingerprint, reconstructor, sizes, new.warnings)))
                if not self._is_planned():
                    raise HelixaError(f"{self.path}: another run has taken this folder, or this worker cannot see it")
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
            info = _read_intact(folder / RUN_JSON)
            if not info or not all((folder / name).exists() for name in info["files"]):
                self._assemble(folder, records)
        return records

    def figures(self, shards: int) -> Iterator[bytes]:
        return (path.read_bytes() for index in range(shards) if (path := self._shard(index) / _FIGURES).exists())

    def _assemble(self, folder: Path, records: list[Record]) -> None:
        own = [self._shard(index) / folder.name for index in range(len(records))]
        info = _merged([read_json(shard / RUN_JSON) for shard in own], self.path)
        names = [
            own.stem for own in map(Path, records[0].sizes) if own.parent.name == folder.name and _is_in_parts(own)
        ]
        for name in names:
            partial = folder / f"{name}{PARTIAL}"
            if (folder / name).exists():
                (folder / name).rename(partial)
            partial.mkdir(parents=True, exist_ok=True)
            for index, shard in enumerate(own):
                if (shard / f"{name}.parquet").exists():
                    (shard / f"{name}.parquet").replace(partial / part_name(index))
        whole = [shutil.copyfile(own[0] / _MODULES, folder / _MODULES).name] if (own[0] / _MODULES).exists() else []
        # The tables that make a folder readable come last.
        for name in sorted(names, key=lambda name: name in ("hits", "tracks")):
            (folder / f"{name}{PARTIAL}").rename(folder / name)
        write_json(folder / RUN_JSON, info | {"files": names + whole, "parts": len(records)})

    def _outputs(self) -> list[Path]:
        return [self.path / name for name in [SIMULATION] * self.simulates + [RECONSTRUCTION]]

    def _shard(self, index: int) -> Path:
        return self.path / SHARDS / f"{index:06}"

    def _is_planned(self) -> bool:
        return bool(_read_intact(self.path / SHARDS / _PLAN) == {"fingerprint": self.fingerprint})

    def _record(self, index: int) -> Record | None:
        fields = _read_intact(self._shard(index) / _RECORD)
        return Record(**fields) if fields and fields["fingerprint"] == self.fingerprint else None

    def _size(self, index: int, name: str) -> int | None:
        """Of one of a shard's files, wherever on its way it is."""
        places = [self._shard(index) / name]
        if _is_in_parts(Path(name)):
            places += [(self.path / name).with_suffix(suffix) / part_name(index) for suffix in ("", PARTIAL)]
        return next((place.stat().st_size for place in places if place.exists()), None)


def _is_in_parts(file: Path) -> bool:
    return file.suffix == ".parquet" and file.name != _MODULES


def _read_intact(path: Path) -> Any:
    """None for a file that is missing or damaged, since it can be made again."""
    with suppress(InputError):
        return read_json(path)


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
