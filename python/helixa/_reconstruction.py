"""Reconstruction."""

import json
import os
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

from . import _columns, _forking, _native
from ._command import command, scratch
from ._messages import InputError
from ._options import PathLike, Settings, words
from ._tables import Source, Tables, locate, of_native, on_disk, read, read_table, write_table

# What a chain may read. Lending a table takes time for each of its chunks.
_READ = ("hits", "tracks", "modules")
_GIVEN = "candidates"


class Reconstructor:
    """Finds tracks and vertices. It keeps its device, compiled kernels and buffers from call to call.

    `detector` and `chain` are presets or TOML files, and `settings` changes them: `{"doublets.min_pt": 0.35}`.
    `modules` is a file or a table of the exact sensor planes. The detector and the modules default to those that come
    with each input. `keep` adds the tables `doublets`, `seeds` or `links`. With `start_from`, each call brings its own
    candidates. Other options are the command line's, such as `backend="cpu"` and `threads=4`.
    """

    def __init__(
        self,
        detector: PathLike | None = None,
        chain: PathLike | None = None,
        *,
        modules: Source = None,
        settings: Settings | None = None,
        keep: Iterable[str] = (),
        start_from: Literal["seeds", "track_hits"] | None = None,
        **options: Any,
    ) -> None:
        keep = keep.split(",") if isinstance(keep, str) else list(keep)
        options |= {"detector": detector, "chain": chain, "settings": settings, "keep": keep}
        if start_from:
            options["from"] = f"{start_from}={_GIVEN}"
        self._start_from, self._reads = start_from, _READ + ("truth",) * ("doublets" in keep)
        self._modules = {} if modules is None or _is_path(modules) else {"modules": modules}
        self._lock = threading.Lock()
        _forking.claim()
        self._native = _native.Reconstructor(words(options | {"modules": None if self._modules else modules}))

    def reconstruct(self, input: Source, candidates: Source = None) -> Tables:
        """Returns `tracks`, `track_hits` and `vertices`. `candidates` is the table that `start_from` names."""
        return of_native(self._run(input, candidates))

    def _run(self, input: Source, candidates: Source = None) -> _native.Tables:
        if (candidates is None) != (self._start_from is None):
            raise InputError("`candidates` and the reconstructor's `start_from` go together")
        source, tables = locate(input), dict(self._modules)
        if isinstance(source, Tables):
            tables = {name: source[name] for name in self._reads if name in source} | tables
        elif self._modules:
            raise InputError("with an input on disk, `modules` must be a file too")
        if candidates is not None:
            tables[_GIVEN] = read_table(Path(candidates)) if _is_path(candidates) else candidates
        arrow = {name: _columns.as_arrow(name, table) for name, table in tables.items()}
        chunks = [(name, chunk) for name, table in arrow.items() for chunk in _columns.lend(table)]
        path, info = (source, None) if isinstance(source, Path) else (None, source.info)
        _forking.claim()
        with self._lock:
            return self._native.reconstruct(path, chunks, json.dumps(info) if info else None)


def reconstruct(
    input: Source,
    detector: PathLike | None = None,
    chain: PathLike | None = None,
    *,
    modules: Source = None,
    settings: Settings | None = None,
    seeds: Source = None,
    track_hits: Source = None,
    output: PathLike | None = None,
    **options: Any,
) -> Tables:
    """Reconstructs once, with the arguments of `Reconstructor`.

    Your own `seeds` or `track_hits`, as a table or a file, take the place of the chain's. With `output`, the results
    are streamed into that folder instead of memory.
    """
    options |= {"detector": detector, "chain": chain, "settings": settings}
    given = {name: own for name, own in {"seeds": seeds, "track_hits": track_hits}.items() if own is not None}
    if len(given) > 1:
        raise InputError("give `seeds` or `track_hits`, not both")
    if output is None and not any(map(_is_path, given.values())):
        options["start_from"] = next(iter(given), None)
        return Reconstructor(modules=modules, **options).reconstruct(input, *given.values())
    with scratch() as folder:
        options["from"] = [f"{name}={_as_file(name, table, folder)}" for name, table in given.items()]
        if output is None:
            return Reconstructor(modules=modules, **options).reconstruct(input)
        options |= {"output": output, "modules": None if modules is None else _as_file("modules", modules, folder)}
        command("reconstruct", [on_disk(locate(input), folder / "input")], options)
        return read(output)


def _is_path(source: Source) -> bool:
    return isinstance(source, str | os.PathLike)


def _as_file(name: str, table: Source, folder: Path) -> Path:
    if _is_path(table):
        return Path(table)
    write_table(_columns.as_arrow(name, table), path := folder / f"{name}.parquet")
    return path
