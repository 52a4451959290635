"""The work on one shard, in a Dask worker or in the caller's process."""

import os
import re
import threading
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .. import _native
from .._command import scratch
from .._messages import HelixaError
from .._options import words
from .._reconstruction import Reconstructor
from .._simulation import simulate
from .._tables import Tables, of_native
from .folder import RECONSTRUCTION, SIMULATION, Folder
from .job import Job, Shard
from .slices import stage

# By job and device, each with a name for the shards' records. A worker's threads take turns with theirs.
_reconstructors: dict[tuple[str, int | None], tuple[Reconstructor, str]] = {}
_lock = threading.Lock()


def work(job: Job, folder: Folder, shard: Shard, *, on_dask: bool) -> int:
    # The scheduler may hand out a shard again if its worker died just after writing it.
    if folder.has(shard.index):
        return shard.index
    pace = _pace_of_worker(job.options) if on_dask else {}
    reconstructor, name = _reconstructor(folder.fingerprint, pace | job.options)
    with _blaming(shard), folder.new_shard(shard.index, name) as new, scratch() as staged:
        source: Tables | Path = staged
        if isinstance(job.source, Path):
            stage(job.source, shard, staged)
        else:
            # A worker runs as many shards at once as it has threads.
            own: dict[str, Any] = {"first_event": shard.events[0] if shard.events else 0, "events": len(shard.events)}
            source = simulate(**job.source | own, threads=1 if on_dask else job.options.get("threads"))
            source._write_into(staged := new.path / SIMULATION)
        native = reconstructor._run(source)
        found = of_native(native)
        found._write_into(new.path / RECONSTRUCTION)
        new.warnings = [message for message in native.messages() if message.startswith("warning: ")]
        if job.evaluate and ("track_hits" in found or "seeds" in found):
            new.figures = _native.evaluate(staged, new.path / RECONSTRUCTION, words({"criteria": job.criteria}))
    return shard.index


@contextmanager
def _blaming(shard: Shard) -> Iterator[None]:
    try:
        yield
    except HelixaError as error:
        events = f", events {shard.events[0]} to {shard.events[-1]}" if shard.events else ""
        rows = " (its rows are counted from 1)" if shard.tables and ", row " in str(error) else ""
        error.args = (f"shard {shard.index}{events}{rows}: {error}",)
        raise


def release(fingerprint: str) -> None:
    """Frees the devices of a job."""
    with _lock:
        for key in [key for key in _reconstructors if key[0] == fingerprint]:
            del _reconstructors[key]


def _reconstructor(fingerprint: str, options: dict[str, Any]) -> tuple[Reconstructor, str]:
    key = (fingerprint, options.get("device"))
    with _lock:
        if key not in _reconstructors:
            _reconstructors[key] = Reconstructor(**options), f"{os.getpid()}-{uuid.uuid4().hex[:8]}"
        return _reconstructors[key]


def _pace_of_worker(options: Mapping[str, Any]) -> dict[str, Any]:
    from distributed import get_worker

    worker = get_worker()
    gpus = 0 if options.get("backend") == "cpu" else _native.hardware_gpus()
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return {"threads": worker.state.nthreads, "device": choose_device(str(worker.name), gpus, visible)}


def choose_device(worker: str, gpus: int, visible: str | None) -> int | None:
    """Spreads a machine's workers over its GPUs, by the number that ends their names.

    Vulkan ignores `CUDA_VISIBLE_DEVICES`, so the batch system's choice is honoured here.
    """
    if gpus < 2:
        return None
    given = [int(own) for own in (visible or "").split(",") if own.strip().isdigit() and int(own) < gpus]
    choices, number = given or range(gpus), re.search(r"\d*$", worker)
    return choices[int(number[0] or 0) % len(choices) if number else 0]
