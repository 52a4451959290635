"""Simulation, reconstruction and evaluation in one call, which keeps only their sums."""

import json
from typing import Any

from . import _arguments as check
from . import _forking, _histograms, _jobs, _native
from ._arguments import Backend, Definition, Names, PathLike, Settings
from ._histograms import Histogram
from ._messages import tell_user
from ._reports import Report
from ._simulation import Sample, simulation_job
from ._spellings import accept_option_spellings
from ._studies import Criteria


class Measurement(Report):
    """The figures by name, as `helixa run --json` prints them.

    Attributes:
        histograms: The rates in bins, by the names of the report's plots, such as `efficiency_vs_pt` and `fake_vs_eta`.
        info: What the reconstruction's `run.json` would hold, such as its `counts` and its `stopped_events`.
        html: The page with the plots, which a notebook shows. It is None if no page was drawn.
    """

    def __init__(
        self, figures: dict[str, Any], histograms: dict[str, Histogram], info: dict[str, Any], html: str | None
    ) -> None:
        super().__init__(figures, html=html, histograms=histograms)
        self.info = info


@accept_option_spellings(without_effect=("json", "no_tables"))
def measure(
    detector: Definition = "cms-pixel",
    scenario: Definition = "ttbar-pu50",
    events: int = 100,
    *,
    chain: Definition | None = None,
    criteria: Criteria | None = None,
    page: bool = True,
    seed: int = 1,
    first_event: int = 0,
    modules: PathLike | None = None,
    settings: Settings | None = None,
    config: PathLike | None = None,
    set: Names = (),
    backend: Backend = "auto",
    device: int | None = None,
    on_cpu: Names = (),
    threads: int | None = None,
    batch: int | None = None,
    in_flight: int | None = None,
    gpu_memory: int | None = None,
    shader_checks: bool = False,
) -> Measurement:
    """Simulates, reconstructs and evaluates events, as `helixa run --no-tables` does, but writes no file.

    It keeps no hit and no track, so its memory does not grow with the number of events.

    Args:
        detector: The detector, as a preset, a TOML file or a dict.
        scenario: What collides and which physics is simulated, as a preset, a TOML file or a dict.
        events: The number of events.
        chain: The reconstruction stages, as a preset, a TOML file or a dict. By default, those of the detector.
        criteria: Which particles count and when a track has found one, as for `evaluate`. The histograms follow them.
        page: Whether to draw the report's page. Without it, the call is quicker.
        seed: The random seed. In one version of helixa, the same seed and event number give the same event.
        first_event: The number of the first event.
        modules: A file with the exact position of every sensor, in place of the layout that the detector describes.
        settings: Changes to the detector, the scenario and the chain, such as `{"doublets.min_pt": 0.35}`.

    `Reconstructor` describes the other arguments.
    """
    sample = Sample(
        detector=detector, scenario=scenario, events=events, seed=seed, first_event=first_event, modules=modules
    )
    compute = _jobs.Compute.of(backend, device, on_cpu, threads, batch, in_flight, gpu_memory, shader_checks)
    job = _jobs.Measure(
        simulation=simulation_job(sample, _jobs.Changes.of(settings, config, set), compute),
        chain=check.optional_definition("chain", chain),
        criteria=check.names(criteria),
        with_page=bool(page),
    )
    _forking.check_backend(compute.backend)
    text, html = _native.measure(job, tell_user)
    results = json.loads(text)
    figures = results["figures"] | {"events_per_second": results["events_per_second"]}
    return Measurement(figures, _histograms.from_json(results["histograms"]), results["info"], html)
