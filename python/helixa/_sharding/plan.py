"""What a sharded run is to do."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from .. import _jobs, _native
from .._files import stamp
from .._messages import ignore
from .._reconstruction import Runner, with_modules
from .._tables import from_native, to_native

# These settings name a file.
_FILE_SETTINGS = ("hepmc.signal", "hepmc.pileup", "field.map")


@dataclass(frozen=True)
class Shard:
    """Some consecutive events, and the files that hold them unless they are simulated."""

    index: int
    events: Sequence[int]
    """The event numbers, in ascending order."""
    bounds: tuple[int, int] = (0, 0)
    """The lowest and the highest event number whose rows are taken from `tables`."""
    tables: dict[str, list[Path]] = field(default_factory=dict)
    """For each table, the files that may have such rows."""
    whole_files: list[Path] = field(default_factory=list)
    """The files that the shard needs in full: the geometry, and files that hold a single event."""


@dataclass(frozen=True)
class Plan:
    """The jobs that every shard goes through."""

    source: _jobs.Simulate | Path
    reconstruction: _jobs.Reconstruct
    modules: pa.Table | None
    """The reconstruction's modules, if they are in memory."""
    evaluate: bool
    criteria: list[str]

    def survey(self, shards: list[Shard]) -> tuple[str, list[Path]]:
        """Checks all settings. Returns a fingerprint that differs if the results may, and the files that are read."""
        _native.check_criteria(self.criteria)
        infos = self._outlines()
        files = self._input_files(shards, infos[0])
        # The contents of TOML files are among the resolved settings, so saving such a file again changes nothing.
        stamps = [stamp(path) for path in files if path.suffix != ".toml"]
        resolved = [(info["program_version"], info["settings"], info["detector"]) for info in infos]
        division = [(list(shard.events[:1]), len(shard.events)) for shard in shards]
        text = json.dumps([self._choices_that_matter(), division, resolved, stamps], default=str)
        return hashlib.sha256(text.encode()).hexdigest(), files

    def _outlines(self) -> list[dict[str, Any]]:
        """Returns the `run.json` of the simulation, if any, and of the reconstruction, without working on an event."""
        # This machine may lack the workers' GPUs.
        on_cpu = replace(self.reconstruction.compute, backend="cpu", device=None)
        reconstructor = Runner(replace(self.reconstruction, compute=on_cpu), ignore).native
        if isinstance(self.source, Path):
            return [json.loads(reconstructor.outline(to_native(with_modules(self.source, self.modules))))]
        no_events = from_native(_native.simulate(replace(self.source, events=0), ignore))
        outline = reconstructor.outline(to_native(with_modules(no_events, self.modules)))
        return [no_events.info or {}, json.loads(outline)]

    def _input_files(self, shards: list[Shard], first_outline: dict[str, Any]) -> list[Path]:
        source = self.reconstruction.source
        named = [source.detector, source.chain, source.modules, self.reconstruction.changes.file]
        named.append(self.reconstruction.candidates_file)
        if isinstance(self.source, Path):
            for shard in shards:
                named += shard.whole_files
                named += [path for paths in shard.tables.values() for path in paths]
        else:
            named += [self.source.detector, self.source.scenario, self.source.modules, self.source.changes.file]
            named += first_outline["settings"].get("hepmc", {}).values()
        paths = {Path(name) for name in named if isinstance(name, str | Path)}
        return sorted(filter(Path.is_file, paths))

    def _choices_that_matter(self) -> dict[str, Any]:
        """Threads, batches, memory and the choice among GPUs leave no trace in the results, so a rerun may differ."""
        compute = self.reconstruction.compute
        compute = replace(compute, device=None, threads=None, batch=None, in_flight=None, gpu_memory=None)
        modules = None if self.modules is None else self.modules.to_pydict()
        return asdict(replace(self, reconstruction=replace(self.reconstruction, compute=compute), modules=modules))


def simulation_for_workers(job: _jobs.Simulate) -> _jobs.Simulate:
    """Makes the job's paths absolute, since a worker may start in another folder."""
    return replace(
        job,
        detector=_absolute_document(job.detector),
        scenario=_absolute_document(job.scenario),
        modules=_absolute(job.modules),
        changes=_absolute_changes(job.changes),
    )


def reconstruction_for_workers(job: _jobs.Reconstruct) -> _jobs.Reconstruct:
    """Makes the job's paths absolute, since a worker may start in another folder."""
    source = replace(
        job.source,
        detector=_absolute_document(job.source.detector),
        chain=_absolute_document(job.source.chain),
        modules=_absolute(job.source.modules),
    )
    return replace(job, source=source, changes=_absolute_changes(job.changes))


def _absolute_changes(changes: _jobs.Changes) -> _jobs.Changes:
    assignments = [(key, _absolute_setting(key, value)) for key, value in changes.assignments]
    return replace(changes, file=_absolute(changes.file), assignments=assignments)


def _absolute_document(document: Any) -> Any:
    if isinstance(document, dict):
        return {key: _absolute_setting(key, value) for key, value in document.items()}
    return _absolute(document)


def _absolute_setting(key: str, value: Any) -> Any:
    if key == "extends" or key in _FILE_SETTINGS:
        return _absolute(value)
    if isinstance(value, dict):
        return {name: _absolute_setting(f"{key}.{name}", entry) for name, entry in value.items()}
    return value


def _absolute(value: Any) -> Any:
    """Leaves alone whatever is not the name of a file, such as that of a preset."""
    if isinstance(value, str) and Path(value).is_file():
        return str(Path(value).absolute())
    return value.absolute() if isinstance(value, Path) else value
