"""Large samples in shards, on a Dask cluster or on this machine."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .. import _native
from .._messages import InputError, logger, tell
from .._options import PathLike, Settings
from .._reports import Report
from .._simulation import Sample
from .._tables import Tables, read
from . import worker
from .folder import RECONSTRUCTION, SIMULATION, Folder
from .job import Job, Shard, absolute
from .slices import slice_files

if TYPE_CHECKING:
    from distributed import Client


@dataclass(frozen=True, kw_only=True)
class Run:
    """What `run` has left on disk."""

    simulation: Tables | None
    reconstruction: Tables
    figures: Report | None
    """None without truth, or for a chain that ends in neither tracks nor seeds."""
    shards: int
    computed: list[int]
    """The shards that this call worked on. The others were there already."""


def run(
    input: Sample | PathLike | Tables,
    output: PathLike,
    *,
    client: "Client | None" = None,
    events_per_shard: int = 100,
    chain: PathLike | None = None,
    settings: Settings | None = None,
    evaluate: bool = True,
    criteria: str | None = None,
    force: bool = False,
    **options: Any,
) -> Run:
    """Simulates a `Sample` or reads a folder, reconstructs and evaluates it, shard by shard.

    It writes `output/sim` and `output/reco` as partitioned Parquet. The same call again does only the shards that are
    missing. `force` discards what another call has left there. `chain`, `settings` and the other options are those of
    `Reconstructor`. With a `client`, its workers must see all files under the same paths.
    """
    if events_per_shard < 1:
        raise InputError(f"`events_per_shard` must be 1 or more, not {events_per_shard}")
    source, shards = _divide(input, events_per_shard)
    options = absolute(options | {"chain": chain, "settings": settings})
    evaluate = evaluate and (not isinstance(source, Path) or _native.has_truth(source))
    job = Job(source, options, evaluate, criteria, Folder(Path(output).absolute(), simulates=isinstance(input, Sample)))
    fingerprint = job.fingerprint(events_per_shard)
    job.folder.open(fingerprint, job.inputs(), force=force)

    missing = [shard for shard in shards if not job.folder.has(shard.index)]
    logger.info(f"shards to do: {len(missing)} of {len(shards)}")
    if missing:
        job.folder.reopen()
    for done, index in enumerate(_compute(job, fingerprint, missing, client), 1):
        logger.info(f"shard {index} is done, {done} of {len(missing)}")
    records = job.folder.assemble(len(shards))
    for message in dict.fromkeys(message for record in records for message in record.warnings):
        tell(message)
    merged = _native.merge(job.folder.figures(len(shards)))
    return Run(
        simulation=None if isinstance(source, Path) else read(job.folder.path / SIMULATION),
        reconstruction=read(job.folder.path / RECONSTRUCTION),
        figures=Report(json.loads(merged[0]), text=merged[1]) if merged else None,
        shards=len(shards),
        computed=[shard.index for shard in missing],
    )


def _divide(input: Sample | PathLike | Tables, size: int) -> tuple[dict[str, Any] | Path, list[Shard]]:
    if isinstance(input, Sample):
        numbers = range(input.first_event, input.first_event + input.events)
        starts = range(0, max(len(numbers), 1), size)
        return absolute(asdict(input)), [Shard(i, numbers[start : start + size]) for i, start in enumerate(starts)]
    path = input.path if isinstance(input, Tables) else input
    if path is None:
        raise InputError("`run` reads a folder: save the tables first")
    return Path(path).absolute(), slice_files(Path(path).absolute(), size)


def _compute(job: Job, fingerprint: str, shards: list[Shard], client: "Client | None") -> Iterator[int]:
    """The index of each shard once it is on disk."""
    if client is None:
        try:
            yield from (worker.work(job, fingerprint, shard, on_dask=False) for shard in shards)
        finally:
            worker.release(fingerprint)
        return

    from distributed import as_completed

    futures = {client.submit(worker.work, job, fingerprint, own, on_dask=True, pure=False): own for own in shards}
    try:
        for future in as_completed(futures):
            # If its worker has died since, asking for the result would run it again.
            yield futures[future].index if future.status == "finished" else future.result()
            future.release()
    finally:
        client.cancel(list(futures))
        client.run(worker.release, fingerprint, on_error="ignore")
