"""Works through a large sample in shards, on a Dask cluster or on this machine."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from .. import _arguments as check
from .. import _jobs, _native
from .._arguments import Backend, Definition, Names, PathLike, Settings, Unit
from .._messages import InputError, logger, tell_user
from .._reconstruction import file_or_table, split_start
from .._reports import Report
from .._simulation import Sample, simulation_job
from .._spellings import accept_option_spellings
from .._studies import Criteria
from .._tables import Data, Tables, locate, read
from . import worker
from .folder import RECONSTRUCTION, SIMULATION, Folder
from .plan import Plan, Shard, reconstruction_for_workers, simulation_for_workers
from .slices import in_groups, slice_files

if TYPE_CHECKING:
    from distributed import Client


@dataclass(frozen=True, kw_only=True)
class Run:
    """What `run` has left on disk.

    Attributes:
        simulation: The simulated events, or None if the input was a folder.
        reconstruction: The tracks and vertices.
        figures: The evaluation. It is None without truth, and for a chain that ends in neither tracks nor seeds.
        shards: The number of shards.
        computed: The shards that this call has worked on. The others were there already.
    """

    simulation: Tables | None
    reconstruction: Tables
    figures: Report | None
    shards: int
    computed: list[int]


@accept_option_spellings()
def run(
    input: Sample | PathLike | Tables,
    output: PathLike,
    *,
    client: "Client | None" = None,
    events_per_shard: int = 100,
    evaluate: bool = True,
    criteria: Criteria | None = None,
    force: bool = False,
    detector: Definition | None = None,
    chain: Definition | None = None,
    modules: Data | None = None,
    settings: Settings | None = None,
    config: PathLike | None = None,
    set: Names = (),
    keep: Names = (),
    submission: bool = False,
    start_from: str | None = None,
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
) -> Run:
    """Simulates or reads a sample, reconstructs it and evaluates it, a shard of events at a time.

    If it is stopped, the same call does only the shards that are missing.

    Args:
        input: A `Sample` to simulate, or a folder of events.
        output: The folder that gets `sim` and `reco`, in which each table has one Parquet file for each shard.
        client: A Dask client, whose workers must see all files under the same paths. Without it, this process works.
        events_per_shard: The number of events in a shard.
        evaluate: Whether to compare the tracks with the truth.
        criteria: Which particles count and when a track has found one, as for `evaluate`.
        start_from: `seeds=FILE` or `track_hits=FILE`. Each shard reads that whole file, so it suits a single shard.
        force: Discards the tables that a call with another input or other settings has left in `output`.

    The other arguments are for the reconstruction, and `Reconstructor` describes them.
    """
    source, shards = _divide(input, check.integer("events_per_shard", events_per_shard, least=1))
    modules_file, modules_table = file_or_table("modules", modules)
    table_name, candidates_file = split_start(start_from)
    if table_name is not None and candidates_file is None:
        raise InputError(f"`run` needs a file in `start_from`, as in {table_name}=FILE")
    job = _jobs.Reconstruct(
        source=_jobs.Source.of(detector, chain, modules_file, ignore_column, unit),
        changes=_jobs.Changes.of(settings, config, set),
        compute=_jobs.Compute.of(backend, device, on_cpu, threads, batch, in_flight, gpu_memory, shader_checks),
        keep=check.names(keep),
        submission=bool(submission),
        start_from=table_name,
        candidates_file=None if candidates_file is None else candidates_file.absolute(),
    )
    has_truth = not isinstance(source, Path) or _native.has_truth(source)
    plan = Plan(
        source=source,
        reconstruction=reconstruction_for_workers(job),
        modules=modules_table,
        evaluate=bool(evaluate) and has_truth,
        criteria=check.names(criteria),
    )
    return _carry_out(plan, shards, Path(output).absolute(), client, force)


def _divide(input: Sample | PathLike | Tables, shard_size: int) -> tuple[_jobs.Simulate | Path, list[Shard]]:
    if isinstance(input, Sample):
        # On the CPU, a shard has the same events whichever worker takes it.
        job = simulation_job(input, _jobs.Changes.of(input.settings, input.config), _jobs.Compute(backend="cpu"))
        numbers = range(job.first_event, job.first_event + job.events)
        shards = [Shard(index, events) for index, events in enumerate(in_groups(numbers, shard_size))]
        return simulation_for_workers(job), shards
    folder = locate(input)
    if isinstance(folder, Tables):
        raise InputError("`run` reads a folder: save the tables first")
    return folder.absolute(), slice_files(folder.absolute(), shard_size)


def _carry_out(plan: Plan, shards: list[Shard], output: Path, client: "Client | None", force: bool) -> Run:
    fingerprint, input_files = plan.survey(shards)
    simulates = isinstance(plan.source, _jobs.Simulate)
    folder = Folder(output, simulates, fingerprint)
    with folder.open(input_files, force=force):
        missing = [shard for shard in shards if not folder.has(shard.index)]
        logger.info(f"shards to do: {len(missing)} of {len(shards)}")
        if missing:
            folder.mark_unfinished()
        for done, index in enumerate(_compute(plan, folder, missing, client), 1):
            logger.info(f"shard {index} is done, {done} of {len(missing)}")
        records = folder.assemble(len(shards))
    for warning in dict.fromkeys(warning for record in records for warning in record.warnings):
        tell_user(warning)
    return Run(
        simulation=read(output / SIMULATION) if simulates else None,
        reconstruction=read(output / RECONSTRUCTION),
        figures=_merge_figures(folder, len(shards)),
        shards=len(shards),
        computed=[shard.index for shard in missing],
    )


def _merge_figures(folder: Folder, shards: int) -> Report | None:
    merged = _native.merge_tallies(folder.tallies(shards))
    if merged is None:
        return None
    figures, text = merged
    return Report(json.loads(figures), text=text)


def _compute(plan: Plan, folder: Folder, shards: list[Shard], client: "Client | None") -> Iterator[int]:
    """Yields the index of each shard once it is on disk."""
    if client is None:
        try:
            yield from (worker.work(plan, folder, shard, on_dask=False) for shard in shards)
        finally:
            worker.release(folder.fingerprint)
        return

    from distributed import as_completed

    futures = {client.submit(worker.work, plan, folder, shard, on_dask=True, pure=False): shard for shard in shards}
    try:
        for future in as_completed(futures):
            # If its worker has died since, asking for the result would run it again.
            yield futures[future].index if future.status == "finished" else future.result()
            future.release()
    finally:
        client.cancel(list(futures))
        client.run(worker.release, folder.fingerprint, on_error="ignore")
