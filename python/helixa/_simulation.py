"""Simulation."""

from dataclasses import dataclass

from . import _arguments as check
from . import _forking, _jobs, _native
from ._arguments import Backend, Definition, Format, Names, PathLike, Settings
from ._messages import tell_user
from ._spellings import accept_option_spellings
from ._tables import Tables, from_native, read


@dataclass(frozen=True, kw_only=True)
class Sample:
    """The events that `run` is to simulate. The fields are the arguments of `simulate` with the same names."""

    detector: Definition = "cms-pixel"
    scenario: Definition = "ttbar-pu50"
    events: int = 100
    seed: int = 1
    first_event: int = 0
    settings: Settings | None = None
    modules: PathLike | None = None
    config: PathLike | None = None


@accept_option_spellings()
def simulate(
    detector: Definition = "cms-pixel",
    scenario: Definition = "ttbar-pu50",
    events: int = 100,
    *,
    seed: int = 1,
    first_event: int = 0,
    cells: bool = False,
    modules: PathLike | None = None,
    settings: Settings | None = None,
    config: PathLike | None = None,
    set: Names = (),
    output: PathLike | None = None,
    format: Format = "parquet",
    events_per_file: int | None = None,
    force: bool = False,
    threads: int | None = None,
    batch: int | None = None,
    backend: Backend = "auto",
    device: int | None = None,
    on_cpu: Names = (),
    in_flight: int | None = None,
    gpu_memory: int | None = None,
    shader_checks: bool = False,
) -> Tables:
    """Simulates collisions, and returns the `hits` with their `truth`, `particles` and `vertices`.

    Args:
        detector: The detector, as a preset, a TOML file or a dict.
        scenario: What collides and which physics is simulated, as a preset, a TOML file or a dict. The default
            needs a collider, and so gives way to `test-beam` in a parallel beam and to `fixed-target` on a target.
        events: The number of events.
        seed: The random seed. In one version of helixa, the same seed and event number give the same event.
        first_event: The number of the first event.
        cells: Gives the table `cells`, of the pixels that have fired, in place of `hits`.
        modules: A file with the exact position of every sensor, in place of the layout that the detector describes.
        settings: Changes to the detector and the scenario, such as `{"collisions.pileup": 140}`.
        config: A TOML file of such changes, which apply first.
        set: Such changes as strings of the form `key=value`, which apply before `settings`.
        output: A folder that gets the events as they are made, so that they need not fit into memory.
        format: The file format of the tables in `output`.
        events_per_file: Splits each table in `output` into files of this many events.
        force: Replaces files that are in the way in `output`, and does not keep earlier results.
        threads: The number of CPU threads. By default, all cores work.
        batch: The number of events that are simulated at a time. Results do not depend on it.
        backend: `gpu` simulates on a GPU. So does `auto` with a `device`, and otherwise it stays on the CPU, because a
            process that has looked for a GPU cannot be forked safely.

    `Reconstructor` describes the other keywords from `backend` on. One dict of them can serve both.
    """
    sample = Sample(
        detector=detector, scenario=scenario, events=events, seed=seed, first_event=first_event, modules=modules
    )
    if backend == "auto" and device is None:
        backend = "cpu"
    compute = _jobs.Compute.of(backend, device, on_cpu, threads, batch, in_flight, gpu_memory, shader_checks)
    _forking.check_backend(compute.backend)
    changes = _jobs.Changes.of(settings, config, set)
    if cells:
        changes.assignments.append(("cells.enabled", True))
    job = simulation_job(sample, changes, compute)
    folder = _jobs.OutputFolder.of(output, format, events_per_file, force)
    if folder is None:
        return from_native(_native.simulate(job, tell_user))
    _native.simulate_to_folder(job, folder, tell_user)
    return read(folder.path)


def simulation_job(sample: Sample, changes: _jobs.Changes, compute: _jobs.Compute) -> _jobs.Simulate:
    """The caller puts the sample's `settings` and `config` into `changes`."""
    return _jobs.Simulate(
        detector=check.definition("detector", sample.detector),
        modules=check.optional_path("modules", sample.modules),
        scenario=check.definition("scenario", sample.scenario),
        events=check.integer("events", sample.events, most=check.MAX_UINT32),
        first_event=check.integer("first_event", sample.first_event),
        seed=check.integer("seed", sample.seed),
        changes=changes,
        compute=compute,
    )
