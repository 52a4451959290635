"""Alignment."""

import json

from . import _arguments as check
from . import _forking, _jobs, _native
from ._arguments import Backend, Definition, Format, Names, PathLike, Settings, Unit
from ._messages import tell_user
from ._reports import Report
from ._spellings import accept_option_spellings
from ._tables import Data, locate, to_native


@accept_option_spellings(without_effect=("json",))
def align(
    input: Data,
    output: PathLike,
    *,
    detector: Definition | None = None,
    chain: Definition | None = None,
    modules: PathLike | None = None,
    events: int | None = None,
    shift: float | None = None,
    rotation: float | None = None,
    free_beam: bool = False,
    settings: Settings | None = None,
    config: PathLike | None = None,
    set: Names = (),
    format: Format = "parquet",
    force: bool = False,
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
) -> Report:
    """Finds where the modules really are, from the tracks through them.

    Args:
        input: The hits or cells, as for `reconstruct`.
        output: The folder that gets the table `modules` and the page. Give it to `reconstruct` as `modules`.
        modules: A file with the positions from which the alignment starts.
        events: The number of the first events to use. By default, as many as hold 20 million hits.
        shift: How far a module is typically off, in mm, by default 0.2.
        rotation: How far a module is typically turned, in rad, by default 0.005.
        free_beam: Does not hold the tracks from collisions to the beam line.
        format: The file format of the table.
        force: Replaces files that are in the way in `output`.

    `Reconstructor` describes the other arguments.

    Returns:
        The residuals before and after, the corrections, and the `weak_modes` that were fixed.
    """
    job = _jobs.Align(
        source=_jobs.Source.of(detector, chain, modules, ignore_column, unit),
        changes=_jobs.Changes.of(settings, config, set),
        compute=_jobs.Compute.of(backend, device, on_cpu, threads, batch, in_flight, gpu_memory, shader_checks),
        events=check.optional_integer("events", events),
        shift=None if shift is None else check.number("shift", shift),
        rotation=None if rotation is None else check.number("rotation", rotation),
        free_beam=bool(free_beam),
    )
    folder = _jobs.OutputFolder(check.path("output", output), str(format), None, bool(force))
    _forking.check_backend(job.compute.backend)
    figures, html = _native.align(job, to_native(locate(input)), folder, tell_user)
    return Report(json.loads(figures), html=html)
