"""Evaluation, profiling and tuning."""

import json
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from typing import Any, TypeAlias

from . import _arguments as check
from . import _forking, _histograms, _jobs, _native
from ._arguments import Backend, Definition, Names, PathLike, Settings, Unit
from ._messages import InputError, tell_user
from ._reports import Report
from ._spellings import accept_option_spellings
from ._tables import Data, locate, to_native

Criteria: TypeAlias = Names | Mapping[str, Any]
SearchRange: TypeAlias = tuple[float, float] | list[Any] | None


@accept_option_spellings()
def evaluate(input: Data, found: Data, *, criteria: Criteria | None = None, page: bool = True) -> Report:
    """Compares a reconstruction with the truth of its input.

    Args:
        input: The hits with their truth, as a path, `Tables` or a dict of tables by name.
        found: The reconstruction in any of these forms, or another program's table of `event, track_id, hit_id`.
        criteria: Which particles count and when a track has found one, such as `"acts,min_pt=0.5"` or
            `{"min_pt": 0.5}`. This adds figures whose names start with `criteria_`.
        page: Whether to draw the report's page. Without it, the call is quicker.

    Returns:
        The figures by name, with rates in percent. `details` has the counts and the rule behind each.
    """
    truth, tracks = to_native(locate(input)), to_native(locate(found, "track_hits"))
    text, html = _native.evaluate(truth, tracks, check.names(criteria), bool(page), tell_user)
    results = json.loads(text)
    return Report(results["figures"], html=html, histograms=_histograms.from_json(results["histograms"]))


@accept_option_spellings(without_effect=("format", "json"))
def profile(
    input: Data | None = None,
    *,
    detector: Definition | None = None,
    chain: Definition | None = None,
    modules: PathLike | None = None,
    settings: Settings | None = None,
    config: PathLike | None = None,
    set: Names = (),
    scenario: Definition = "ttbar-pu50",
    events: int = 16,
    seed: int = 1,
    seconds: float = 1.0,
    megabytes: int | None = None,
    sweep: Names | bool = False,
    pileups: Iterable[int] | None = None,
    no_timestamps: bool = False,
    trace: PathLike | None = None,
    graph: PathLike | None = None,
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
    """Measures the throughput of a chain, and the time and memory that each of its stages takes.

    Args:
        input: The hits, as for `reconstruct`. Without them, events are simulated, by default in `cms-pixel`.
        modules: A file with the exact position of every sensor.
        scenario: What to simulate if there is no input, and for the sweep of pile-up.
        events: The number of events to simulate.
        seed: The random seed of the simulated events.
        seconds: How long each measurement takes, after a warm-up.
        megabytes: The events are repeated until they fill this many MB, so that the CPU's caches cannot hold them.
        sweep: Also measures how the speed depends on `batch`, `in-flight`, `fused`, `pileup` or `backend`.
            True tries them all.
        pileups: The mean numbers of pile-up collisions for that sweep, by default 50, 200 and 500.
        no_timestamps: Does not read the GPU's clock, so that its stages have no times of their own.
        trace: A file that gets a timeline of all batches, for ui.perfetto.dev.
        graph: A file that gets a graph of the stages and their tables, for Graphviz.
        force: Replaces whatever is in the way of these two files.

    `Reconstructor` describes the other arguments.
    """
    sweeps = None if sweep is True else check.names(None if sweep is False else sweep)
    if pileups is not None:
        if sweeps == []:
            raise InputError('`pileups` needs sweep="pileup"')
        pileups = [check.integer("pileups", pileup, most=check.MAX_UINT32) for pileup in check.names(pileups)]
    job = _jobs.Profile(
        source=_jobs.Source.of(detector, chain, modules, ignore_column, unit),
        changes=_jobs.Changes.of(settings, config, set),
        compute=_jobs.Compute.of(backend, device, on_cpu, threads, batch, in_flight, gpu_memory, shader_checks),
        scenario=check.definition("scenario", scenario),
        events=check.integer("events", events),
        seed=check.integer("seed", seed),
        seconds=check.number("seconds", seconds),
        megabytes=check.optional_integer("megabytes", megabytes),
        sweeps=sweeps,
        pileups=pileups or None,
        no_timestamps=bool(no_timestamps),
        trace=check.optional_path("trace", trace),
        graph=check.optional_path("graph", graph),
        force=bool(force),
    )
    _forking.check_backend(job.compute.backend)
    hits = None if input is None else to_native(locate(input))
    return Report(json.loads(_native.profile(job, hits, tell_user)))


@accept_option_spellings(without_effect=("format", "json"))
def tune(
    input: Data,
    vary: Mapping[str, SearchRange] | Iterable[str],
    *,
    detector: Definition | None = None,
    chain: Definition | None = None,
    modules: PathLike | None = None,
    settings: Settings | None = None,
    config: PathLike | None = None,
    set: Names = (),
    criteria: Criteria | None = None,
    max_fake: float | str | None = None,
    max_duplicate: float | str | None = None,
    max_count: float | str | None = None,
    max_time: float | str | None = None,
    trials: int = 100,
    seconds: float | None = None,
    check_events: int | None = None,
    seed: int = 1,
    output: PathLike | None = None,
    resume: bool = False,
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
    """Searches the settings of a chain for the highest efficiency within some limits.

    Args:
        input: The hits with their truth, as a path, `Tables` or a dict of tables by name.
        vary: The settings to optimise. Each key has a tuple `(low, high)`, a list of values, or None for the range
            from a third to three times its present value. A list of keys alone gives each that range.
        modules: A file with the exact position of every sensor.
        criteria: Which particles count and when a track has found one, as for `evaluate`.
        max_fake: The highest fake rate in percent. Any limit can also be a multiple of what the chain has before
            tuning, such as `"1.5x"`. Without any limit, the fake rate may not rise.
        max_duplicate: The highest duplicate rate in percent.
        max_count: The most tracks per event, or the most seeds if the chain ends with seeds.
        max_time: The longest time per event in ms, of one CPU thread or of the GPU.
        trials: The number of combinations of settings to try, counting those from before a `resume`.
        seconds: No new trial starts after this time.
        check_events: This many of the last events stay out of the search and check its result, by default a third.
        seed: The random seed of the search.
        output: A folder that keeps the tuned chain, the page and the trials.
        resume: Continues from the trials in `output`, even if that search has ended.
        force: Replaces an earlier search in `output`.

    `Reconstructor` describes the other arguments.

    Returns:
        The figures of the search. `chain_toml` is the text of the tuned chain.
    """
    # A search always writes its trials and its result into a folder.
    with nullcontext(output) if output else tempfile.TemporaryDirectory(prefix="helixa-") as folder:
        job = _jobs.Tune(
            source=_jobs.Source.of(detector, chain, modules, ignore_column, unit),
            changes=_jobs.Changes.of(settings, config, set),
            compute=_jobs.Compute.of(backend, device, on_cpu, threads, batch, in_flight, gpu_memory, shader_checks),
            criteria=check.names(criteria),
            vary=[_describe_range(*entry) for entry in vary.items()]
            if isinstance(vary, Mapping)
            else check.texts(vary),
            max_fake=check.optional_text(max_fake),
            max_duplicate=check.optional_text(max_duplicate),
            max_count=check.optional_text(max_count),
            max_time=check.optional_text(max_time),
            trials=check.integer("trials", trials),
            seconds=None if seconds is None else check.number("seconds", seconds),
            check_events=check.optional_integer("check_events", check_events),
            seed=check.integer("seed", seed),
            resume=bool(resume),
            output=check.path("output", folder),
            force=bool(force),
        )
        _forking.check_backend(job.compute.backend)
        figures, html, chain_file = _native.tune(job, to_native(locate(input)), tell_user)
        return Report(json.loads(figures) | {"chain_toml": chain_file.read_text(encoding="utf-8")}, html=html)


def _describe_range(key: str, values: SearchRange) -> str:
    """Returns `key`, `key=low:high` or `key=a,b,c`."""
    if values is None:
        return key
    entries = check.plain(key, values)
    if not isinstance(entries, list):
        raise InputError(f"`vary` needs a tuple (low, high), a list or None for `{key}`, not {values!r}")
    separator = ":" if isinstance(values, tuple) else ","
    return f"{key}={separator.join(map(check.toml_text, entries))}"
