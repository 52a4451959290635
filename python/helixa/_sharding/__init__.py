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
from .._tables import Tables, locate, read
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
    _check_count("events_per_shard", events_per_shard, least=1)
    source, shards = _divide(input, events_per_shard)
    options = absolute(options | {"chain": chain, "settings": settings})
    evaluate = evaluate and (not isinstance(source, Path) or _native.has_truth(source))
    job = Job(source, options, evaluate, criteria)
    fingerprint, inputs = job.survey(shards)
    folder = Folder(Path(output).absolute(), isinstance(input, Sample), fingerprint)
    with folder.open(inputs, force=force):
        missing = [shard for shard in shards if not folder.has(shard.index)]
        logger.info(f"shards to do: {len(missing)} of {len(shards)}")
        if missing:
            folder.reopen()
        for done, index in enumerate(_compute(job, folder, missing, client), 1):
            logger.info(f"shard {index} is done, {done} of {len(missing)}")
        records = folder.assemble(len(shards))
    for message in dict.fromkeys(message for record in records for message in record.warnings):
        tell(message)
    merged = _native.merge(folder.figures(len(shards)))
    return Run(
        simulation=None if isinstance(source, Path) else read(folder.path / SIMULATION),
        reconstruction=read(folder.path / RECONSTRUCTION),
        figures=Report(json.loads(merged[0]), text=merged[1]) if merged else None,
        shards=len(shards),
        computed=[shard.index for shard in missing],
    )


def _check_count(name: str, value: int, least: int) -> None:
    if not hasattr(value, "__index__") or value < least:
        raise InputError(f"`{name}` must be an integer from {least}, not {value!r}")


def _divide(input: Sample | PathLike | Tables, size: int) -> tuple[dict[str, Any] | Path, list[Shard]]:
    if isinstance(input, Sample):
        _check_count("events", input.events, least=0)
        _check_count("first_event", input.first_event, least=0)
        numbers = range(input.first_event, input.first_event + input.events)
        starts = range(0, max(len(numbers), 1), size)
        return absolute(asdict(input)), [Shard(i, numbers[start : start + size]) for i, start in enumerate(starts)]
    path = locate(input)
    if isinstance(path, Tables):
        raise InputError("`run` reads a folder: save the tables first")
    return path.absolute(), slice_files(path.absolute(), size)


def _compute(job: Job, folder: Folder, shards: list[Shard], client: "Client | None") -> Iterator[int]:
    """The index of each shard once it is on disk."""
    if client is None:
        try:
            yield from (worker.work(job, folder, shard, on_dask=False) for shard in shards)
        finally:
            worker.release(folder.fingerprint)
        return

    from distributed import as_completed

    futures = {client.submit(worker.work, job, folder, own, on_dask=True, pure=False): own for own in shards}
    try:
        for future in as_completed(futures):
            # If its worker has died since, asking for the result would run it again.
            yield futures[future].index if future.status == "finished" else future.result()
            future.release()
    finally:
        client.cancel(list(futures))
        client.run(worker.release, folder.fingerprint, on_error="ignore")
