"""The work on one shard, in a Dask worker or in the caller's process."""

import os
import re
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from .. import _jobs, _native
from .._messages import WARNING_PREFIX, HelixaError, logger, tell_user
from .._reconstruction import Runner, with_modules
from .._tables import Tables, from_native, to_native, write_tables
from .folder import RECONSTRUCTION, SIMULATION, Folder
from .plan import Plan, Shard
from .slices import extract

# This process keeps one reconstructor for each plan and GPU, with a name for the shards' records.
_reconstructors: dict[tuple[str, int | None], tuple[Runner, str]] = {}
_lock = threading.Lock()


def work(plan: Plan, folder: Folder, shard: Shard, *, on_dask: bool) -> int:
    """Simulates or reads a shard, reconstructs and evaluates it, and writes it. Returns its index."""
    # The scheduler may hand out a shard again if its worker died just after writing it.
    if folder.has(shard.index):
        return shard.index
    job = plan.reconstruction
    if on_dask:
        job = replace(job, compute=_fitted_to_dask_worker(job.compute))
    reconstructor, name = _reconstructor_for(folder.fingerprint, job)
    # A Dask worker runs as many shards at once as it has threads.
    simulation_threads = 1 if on_dask else job.compute.threads

    with _naming_shard_in_errors(shard), folder.new_shard(shard.index, name) as draft:

        def listen(message: str) -> None:
            # `run` gives the warnings of all shards at its end, also of those that an earlier call has done.
            if message.startswith(WARNING_PREFIX):
                draft.warnings.append(message)
            else:
                logger.info(message)

        with _events_of(plan, shard, simulation_threads, listen) as events:
            if isinstance(events, Tables):
                write_tables(events, draft.path / SIMULATION)
            found = reconstructor.run(with_modules(events, plan.modules), None, listen)
            write_tables(found, draft.path / RECONSTRUCTION)
            if plan.evaluate and ("track_hits" in found or "seeds" in found):
                draft.tally = _native.tally(to_native(events), to_native(found), plan.criteria, listen)
    return shard.index


@contextmanager
def _events_of(
    plan: Plan, shard: Shard, threads: int | None, listener: Callable[[str], None]
) -> Iterator[Path | Tables]:
    if isinstance(plan.source, _jobs.Simulate):
        first_event = shard.events[0] if shard.events else 0
        compute = replace(plan.source.compute, threads=threads)
        job = replace(plan.source, first_event=first_event, events=len(shard.events), compute=compute)
        yield from_native(_native.simulate(job, listener))
        return
    # The layouts of ACTS and TrackML are known by the names of their files, so a shard of files is a folder too.
    with tempfile.TemporaryDirectory(prefix="helixa-") as scratch:
        try:
            extract(plan.source, shard, Path(scratch))
            yield Path(scratch)
        except HelixaError as error:
            error.args = (str(error).replace(scratch + os.sep, ""),)
            raise


@contextmanager
def _naming_shard_in_errors(shard: Shard) -> Iterator[None]:
    try:
        yield
    except HelixaError as error:
        events = f", events {shard.events[0]} to {shard.events[-1]}" if shard.events else ""
        rows = " (its rows are counted from 1)" if shard.tables and ", row " in str(error) else ""
        error.args = (f"shard {shard.index}{events}{rows}: {error}",)
        raise


def release(fingerprint: str) -> None:
    """Drops this process's reconstructors for a plan, which frees their GPUs."""
    with _lock:
        for key in [key for key in _reconstructors if key[0] == fingerprint]:
            del _reconstructors[key]


def _reconstructor_for(fingerprint: str, job: _jobs.Reconstruct) -> tuple[Runner, str]:
    key = (fingerprint, job.compute.device)
    with _lock:
        if key not in _reconstructors:
            _reconstructors[key] = Runner(job, tell_user), f"{os.getpid()}-{uuid.uuid4().hex[:8]}"
        return _reconstructors[key]


def _fitted_to_dask_worker(compute: _jobs.Compute) -> _jobs.Compute:
    """Takes the threads and the GPU from the worker, unless the user has chosen them."""
    from distributed import get_worker

    worker = get_worker()
    if compute.threads is None:
        compute = replace(compute, threads=worker.state.nthreads)
    if compute.device is None and compute.backend != "cpu":
        compute = replace(compute, device=choose_device(str(worker.name), _native.allotted_gpus()))
    return compute


def choose_device(worker: str, gpus: list[int]) -> int | None:
    """Spreads a machine's workers over the GPUs that they may use, by the number that ends their names."""
    if len(gpus) < 2:
        return None
    digits = re.search(r"\d+$", worker)
    worker_number = int(digits[0]) if digits else 0
    return gpus[worker_number % len(gpus)]
