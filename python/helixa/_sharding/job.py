"""What a sharded run is to do."""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .. import _native
from .._files import stamp
from .._options import dotted, words
from .._reconstruction import Reconstructor
from .._simulation import simulate

_FILE_OPTIONS = ("detector", "scenario", "chain", "modules", "config")
_FILE_SETTINGS = ("hepmc.signal", "hepmc.pileup", "field.map")
# These leave no trace in the results, so a rerun may change them.
_PACE_OPTIONS = ("threads", "batch", "in_flight", "gpu_memory", "device")


@dataclass(frozen=True)
class Shard:
    index: int
    events: Sequence[int]
    """In ascending order."""
    bounds: tuple[int, int] = (0, 0)
    """The lowest and the highest event whose rows are taken from `tables`."""
    tables: dict[str, list[Path]] = field(default_factory=dict)
    """The files in which each table may have such rows."""
    whole_files: list[Path] = field(default_factory=list)


@dataclass(frozen=True)
class Job:
    source: dict[str, Any] | Path
    """The arguments of `simulate`, or a folder."""
    options: dict[str, Any]
    evaluate: bool
    criteria: str | None

    def survey(self, shards: list[Shard]) -> tuple[str, list[Path]]:
        """Checks all settings. Returns a fingerprint that differs if the results may, and the files that are read."""
        _native.check_criteria(words({"criteria": self.criteria}))
        on_cpu: dict[str, Any] = self.options | {"backend": "cpu", "device": None}
        reconstructor = Reconstructor(**on_cpu)
        files = _files_in(self.options)
        if isinstance(self.source, Path):
            source, infos = [str(self.source)], [json.loads(reconstructor._native.outline(self.source))]
            files += [path for own in shards for paths in (own.whole_files, *own.tables.values()) for path in paths]
        else:
            no_events: dict[str, Any] = self.source | {"events": 0}
            empty = simulate(**no_events)
            source = [str(self.source["seed"])]
            infos = [empty.info, reconstructor.reconstruct(empty).info]
            hepmc = infos[0]["settings"].get("hepmc", {}).values()
            files += _files_in(self.source) + [Path(own) for own in hepmc if isinstance(own, str)]
        files = sorted(set(files))
        # The settings that TOML files give are among the resolved ones, so those files may be saved again.
        data = [stamp(path) for path in files if path.suffix != ".toml"]
        options = {name: value for name, value in sorted(self.options.items()) if name not in _PACE_OPTIONS}
        asked = [
            source,
            words(options),
            self.evaluate,
            self.criteria,
            [(own.events[:1], len(own.events)) for own in shards],
        ]
        resolved = [(info["program_version"], info["settings"], info["detector"]) for info in infos]
        return hashlib.sha256(json.dumps([asked, resolved, data], default=list).encode()).hexdigest(), files


def absolute(options: dict[str, Any]) -> dict[str, Any]:
    """With whole paths for the files among them, since a worker may start in another folder."""
    return _with_whole_paths(options, _FILE_OPTIONS) | {
        "settings": _with_whole_paths(dotted(options["settings"] or {}), _FILE_SETTINGS)
    }


def _with_whole_paths(values: dict[str, Any], names: Sequence[str]) -> dict[str, Any]:
    paths = {name: Path(values[name]) for name in names if isinstance(values.get(name), str | os.PathLike)}
    return values | {name: path.absolute() for name, path in paths.items() if path.is_file()}


def _files_in(options: dict[str, Any]) -> list[Path]:
    return [path for name in _FILE_OPTIONS if isinstance(path := options.get(name), Path) and path.is_file()]
