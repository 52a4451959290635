"""What a sharded run is to do."""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .. import _native
from .._files import find_tables, parts_of
from .._options import words
from .folder import Folder

_FILE_OPTIONS = ("detector", "scenario", "chain", "modules", "config")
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
    folder: Folder

    def inputs(self) -> list[Path]:
        """Every file that is read."""
        if isinstance(self.source, Path):
            return _files_in(self.options) + [p for table in find_tables(self.source).values() for p in parts_of(table)]
        return _files_in(self.options) + _files_in(self.source)

    def fingerprint(self, events_per_shard: int) -> str:
        """Differs if the results may."""
        options = {name: value for name, value in self.options.items() if name not in _PACE_OPTIONS}
        source = str(self.source) if isinstance(self.source, Path) else words(self.source)
        files = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in self.inputs()]
        asked = [source, words(dict(sorted(options.items()))), self.evaluate, self.criteria, events_per_shard]
        return hashlib.sha256(json.dumps([_native.VERSION, asked, files]).encode()).hexdigest()


def absolute(options: dict[str, Any]) -> dict[str, Any]:
    """With whole paths for the files among them, since a worker may start in another folder."""
    names = {name: options[name] for name in _FILE_OPTIONS if isinstance(options.get(name), str | os.PathLike)}
    return options | {name: Path(value).absolute() for name, value in names.items() if Path(value).is_file()}


def _files_in(options: dict[str, Any]) -> list[Path]:
    return [path for name in _FILE_OPTIONS if isinstance(path := options.get(name), Path) and path.is_file()]
