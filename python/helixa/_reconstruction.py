"""Reconstruction."""

import os
import tempfile
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Literal

import pyarrow as pa

from . import _arguments as check
from . import _forking, _jobs, _native
from ._arguments import Backend, Definition, Format, Names, PathLike, Settings, Unit, is_path
from ._messages import InputError, tell_user
from ._spellings import accept_option_spellings
from ._tables import Data, NativeInput, Tables, as_arrow, from_native, locate, read, read_table, to_native, write_table

# Passing a table to the library takes time for each of its chunks, so a chain gets only those that it can read.
_TABLES_READ = ("hits", "cells", "tracks", "modules")


class Reconstructor:
    """Finds tracks and vertices. It keeps its device, its compiled kernels and its buffers from call to call.

    Args:
        detector: The detector, as a preset, a TOML file or a dict. By default, each input's `run.json` names it.
        chain: The stages and their settings, as a preset, a TOML file or a dict. By default, the detector names it.
        modules: A file or a table with the exact position of every sensor. By default, each input brings its own.
        settings: Changes to the detector and the chain, such as `{"doublets.min_pt": 0.35}`.
        config: A TOML file of such changes, which apply first.
        set: Such changes as strings of the form `key=value`, which apply before `settings`.
        keep: Intermediate tables to return too, such as `doublets`, `seeds` or `links`.
        submission: Adds the table `submission`, in the format of the TrackML challenge.
        start_from: Links the `doublets`, follows the `seeds` or fits the `track_hits` that each call brings.
            With `TABLE=FILE`, every call reads them from that file.
        ignore_column: Columns of the hits that are not to be read.
        unit: The unit of the positions and uncertainties in the input, if not mm. Results are always in mm.
        backend: `auto` takes a hardware GPU if there is one, and otherwise the CPU. `gpu` takes a software driver too.
        device: The GPU to use among those that `helixa devices` lists, counted from 0.
        on_cpu: Stages that run on the CPU while the others run on the GPU.
        threads: The number of CPU threads. By default, all cores work.
        batch: The number of events that are processed together. Results do not depend on it.
        in_flight: The number of batches on their way through the GPU at once, so that copying overlaps with computing.
        gpu_memory: The GPU memory in MiB that those batches may use together, by default 4 GB. They shrink to fit.
        shader_checks: Guards the GPU kernels against endless loops and division by zero, which is slower.
    """

    @accept_option_spellings()
    def __init__(
        self,
        detector: Definition | None = None,
        chain: Definition | None = None,
        *,
        modules: Data | None = None,
        settings: Settings | None = None,
        config: PathLike | None = None,
        set: Names = (),
        keep: Names = (),
        submission: bool = False,
        start_from: Literal["doublets", "seeds", "track_hits"] | str | None = None,
        ignore_column: Names = (),
        unit: Unit | None = None,
        backend: Backend = "auto",
        device: int | None = None,
        on_cpu: Names = (),
        threads: int | None = None,
        batch: int | None = None,
        in_flight: int | None = None,
        gpu_memory: int | None = None,
        shader_checks: bool = False,
    ) -> None:
        modules_file, self._modules = file_or_table("modules", modules)
        table_name, candidates_file = split_start(start_from)
        job = _jobs.Reconstruct(
            source=_jobs.Source.of(detector, chain, modules_file, ignore_column, unit),
            changes=_jobs.Changes.of(settings, config, set),
            compute=_jobs.Compute.of(backend, device, on_cpu, threads, batch, in_flight, gpu_memory, shader_checks),
            keep=check.names(keep),
            submission=bool(submission),
            start_from=table_name,
            candidates_file=candidates_file,
        )
        self._needs_candidates = table_name is not None and candidates_file is None
        self._runner = Runner(job, tell_user)

    def reconstruct(self, input: Data, candidates: Data | None = None) -> Tables:
        """Returns the tables that the chain makes, usually `tracks`, `track_hits` and `vertices`.

        Args:
            input: A path, `Tables`, a dict of tables by name, or the one table `hits`.
            candidates: Your doublets, seeds or track candidates as a table or a file, if this has `start_from`.
        """
        if self._needs_candidates and candidates is None:
            raise InputError("this reconstructor has `start_from`, so each call needs `candidates`")
        if candidates is not None and not self._needs_candidates:
            raise InputError('`candidates` needs a reconstructor with start_from="seeds" or start_from="track_hits"')
        file, table = file_or_table("candidates", candidates)
        source = with_modules(locate(input), self._modules)
        return self._runner.run(source, table if file is None else read_table(file), tell_user)


class Runner:
    """Runs one reconstruction job on many inputs. Threads that share it take turns."""

    def __init__(self, job: _jobs.Reconstruct, listener: Callable[[str], None]) -> None:
        _forking.check_backend(job.compute.backend)
        self._job = job
        self._creator = os.getpid()
        self.lock = threading.Lock()
        self.native = _native.Reconstructor(job, listener)

    def run(self, source: Path | Tables, candidates: pa.Table | None, listener: Callable[[str], None]) -> Tables:
        _forking.check_not_forked(self._creator)
        with self.lock:
            return from_native(self.native.reconstruct(_input_of(self._job, source), candidates, listener))


@accept_option_spellings()
def reconstruct(
    input: Data,
    detector: Definition | None = None,
    chain: Definition | None = None,
    *,
    modules: Data | None = None,
    settings: Settings | None = None,
    config: PathLike | None = None,
    set: Names = (),
    keep: Names = (),
    submission: bool = False,
    doublets: Data | None = None,
    seeds: Data | None = None,
    track_hits: Data | None = None,
    start_from: str | None = None,
    ignore_column: Names = (),
    unit: Unit | None = None,
    output: PathLike | None = None,
    format: Format = "parquet",
    events_per_file: int | None = None,
    force: bool = False,
    backend: Backend = "auto",
    device: int | None = None,
    on_cpu: Names = (),
    threads: int | None = None,
    batch: int | None = None,
    in_flight: int | None = None,
    gpu_memory: int | None = None,
    shader_checks: bool = False,
) -> Tables:
    """Finds tracks and vertices in one input. For many small inputs, a `Reconstructor` is quicker.

    Args:
        input: A path, `Tables`, a dict of tables by name, or the one table `hits`.
        doublets: Your own scored edges as a table or a file. The cellular automaton links them instead of its own.
        seeds: Your own seeds as a table or a file. The chain follows them instead of searching.
        track_hits: Your own track candidates as a table or a file. The chain fits them instead of searching.
        start_from: Names such a file as the command line does, with `TABLE=FILE`.
        output: A folder that gets the results as they are made, so that they need not fit into memory.
        format: The file format of the tables in `output`.
        events_per_file: Splits each table in `output` into files of this many events.
        force: Replaces files that are in the way in `output`, and does not keep earlier results.

    `Reconstructor` describes the other arguments.
    """
    table_name, candidates = _choose_start({"doublets": doublets, "seeds": seeds, "track_hits": track_hits}, start_from)
    candidates_file, candidates_table = file_or_table(table_name or "candidates", candidates)
    modules_file, modules_table = file_or_table("modules", modules)
    job = _jobs.Reconstruct(
        source=_jobs.Source.of(detector, chain, modules_file, ignore_column, unit),
        changes=_jobs.Changes.of(settings, config, set),
        compute=_jobs.Compute.of(backend, device, on_cpu, threads, batch, in_flight, gpu_memory, shader_checks),
        keep=check.names(keep),
        submission=bool(submission),
        start_from=table_name,
        candidates_file=candidates_file,
    )
    folder = _jobs.OutputFolder.of(output, format, events_per_file, force)
    source = locate(input)
    if isinstance(source, Tables) or modules_table is None:
        return _reconstruct_once(job, with_modules(source, modules_table), candidates_table, folder)
    # With hits on disk, the library takes the modules only from a file.
    with tempfile.TemporaryDirectory(prefix="helixa-") as scratch:
        modules_file = Path(scratch, "modules.parquet")
        write_table(modules_table, modules_file)
        job = replace(job, source=replace(job.source, modules=modules_file))
        return _reconstruct_once(job, source, candidates_table, folder)


def _reconstruct_once(
    job: _jobs.Reconstruct, source: Path | Tables, candidates: pa.Table | None, folder: _jobs.OutputFolder | None
) -> Tables:
    if folder is None:
        return Runner(job, tell_user).run(source, candidates, tell_user)
    _forking.check_backend(job.compute.backend)
    _native.reconstruct_to_folder(job, _input_of(job, source), candidates, folder, tell_user)
    return read(folder.path)


def _choose_start(tables: dict[str, Data | None], start_from: str | None) -> tuple[str | None, Data]:
    """Returns the name of the user's table that the chain starts from, and that table or its file."""
    table_name, file = split_start(start_from)
    choices = [*tables.items(), (table_name, file)]
    given = [(name, data) for name, data in choices if data is not None]
    if len(given) > 1:
        raise InputError(f"give `{given[0][0]}` or `{given[1][0]}`, not both")
    if table_name and not given:
        raise InputError(f"to start from `{table_name}`, pass them as the argument `doublets`, `seeds` or `track_hits`")
    return given[0] if given else (None, None)


def split_start(start_from: str | None) -> tuple[str | None, Path | None]:
    """Splits `TABLE` or `TABLE=FILE`."""
    table_name, _, file = str(start_from or "").partition("=")
    return table_name.strip() or None, Path(file) if file else None


def file_or_table(name: str, data: Data | None) -> tuple[Path | None, pa.Table | None]:
    """Returns a path in the first place or a table in the second."""
    if data is None:
        return None, None
    return (Path(data), None) if is_path(data) else (None, as_arrow(name, data))


def with_modules(source: Path | Tables, modules: pa.Table | None) -> Path | Tables:
    if modules is None:
        return source
    if isinstance(source, Path):
        raise InputError("with an input on disk, `modules` must be a file too")
    return source.replace(modules=modules)


def _input_of(job: _jobs.Reconstruct, source: Path | Tables) -> NativeInput:
    # The truth labels some of the tables that can be kept.
    return to_native(source, only=(*_TABLES_READ, "truth") if job.keep else _TABLES_READ)
