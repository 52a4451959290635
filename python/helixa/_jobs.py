"""The jobs that the compiled library runs, as plain data that can be sent to Dask's workers.

`src/jobs.rs` reads these fields by their names. Each `of` checks the public arguments of the same names.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeAlias

from . import _arguments as check
from ._arguments import Definition, Names, PathLike, Settings
from ._messages import InputError

Document: TypeAlias = str | dict[str, Any]
"""The name of a preset or a file, or the contents of such a file."""


@dataclass(frozen=True)
class Changes:
    """Changes to the settings of the detector, the scenario and the chain. They apply in the order of the fields."""

    file: Path | None
    written: list[str]
    """Each is `key=value`."""
    assignments: list[tuple[str, Any]]

    @classmethod
    def of(cls, settings: Settings | None, config: PathLike | None = None, set: Names | None = None) -> Self:
        written = check.texts(set)
        assignments = []
        if isinstance(settings, Mapping):
            assignments = [(key, check.plain(key, value)) for key, value in check.dotted(settings).items()]
        else:
            written += check.texts(settings)
        return cls(check.optional_path("config", config), written, assignments)


@dataclass(frozen=True)
class Compute:
    """Which hardware a job runs on, and how much of it the job may use."""

    backend: str = "auto"
    device: int | None = None
    on_cpu: tuple[str, ...] = ()
    threads: int | None = None
    batch: int | None = None
    in_flight: int | None = None
    gpu_memory: int | None = None
    shader_checks: bool = False

    @classmethod
    def of(
        cls,
        backend: str,
        device: int | None,
        on_cpu: Names,
        threads: int | None,
        batch: int | None,
        in_flight: int | None,
        gpu_memory: int | None,
        shader_checks: bool,
    ) -> Self:
        return cls(
            backend=str(backend),
            device=check.optional_integer("device", device),
            on_cpu=tuple(check.names(on_cpu)),
            threads=check.optional_integer("threads", threads),
            batch=check.optional_integer("batch", batch),
            in_flight=check.optional_integer("in_flight", in_flight),
            gpu_memory=check.optional_integer("gpu_memory", gpu_memory),
            shader_checks=bool(shader_checks),
        )


@dataclass(frozen=True)
class Source:
    """How a job reads its input. The input itself supplies whatever is None."""

    detector: Document | None
    chain: Document | None
    modules: Path | None
    ignored_columns: list[str]
    unit: str | None

    @classmethod
    def of(
        cls,
        detector: Definition | None,
        chain: Definition | None,
        modules: PathLike | None,
        ignore_column: Names,
        unit: str | None,
    ) -> Self:
        return cls(
            detector=check.optional_definition("detector", detector),
            chain=check.optional_definition("chain", chain),
            modules=check.optional_path("modules", modules),
            ignored_columns=check.names(ignore_column),
            unit=check.optional_text(unit),
        )


@dataclass(frozen=True)
class OutputFolder:
    path: Path
    format: str
    events_per_file: int | None
    force: bool

    @classmethod
    def of(cls, output: PathLike | None, format: str, events_per_file: int | None, force: bool) -> Self | None:
        """Returns None if the tables are to stay in memory."""
        if output is not None:
            events_per_file = check.optional_integer("events_per_file", events_per_file)
            return cls(check.path("output", output), str(format), events_per_file, bool(force))
        given = {"format": format != "parquet", "events_per_file": events_per_file is not None, "force": force}
        for keyword, is_given in given.items():
            if is_given:
                raise InputError(f"`{keyword}` is for writing files, and without `output` the tables stay in memory")
        return None


@dataclass(frozen=True, kw_only=True)
class Simulate:
    detector: Document
    modules: Path | None
    scenario: Document
    events: int
    first_event: int
    seed: int
    changes: Changes
    compute: Compute


@dataclass(frozen=True, kw_only=True)
class Measure:
    simulation: Simulate
    """Its changes and its hardware are those of the chain too."""
    chain: Document | None
    criteria: list[str]
    with_page: bool


@dataclass(frozen=True, kw_only=True)
class Reconstruct:
    source: Source
    changes: Changes
    compute: Compute
    keep: list[str]
    submission: bool
    start_from: str | None = None
    candidates_file: Path | None = None
    """Without this file, each call brings the table that `start_from` names."""


@dataclass(frozen=True, kw_only=True)
class Profile:
    source: Source
    changes: Changes
    compute: Compute
    scenario: Document
    events: int
    seed: int
    seconds: float
    megabytes: int | None
    sweeps: list[str] | None
    """None asks for all sweeps."""
    pileups: list[int] | None
    no_timestamps: bool
    trace: Path | None
    graph: Path | None
    force: bool


@dataclass(frozen=True, kw_only=True)
class Tune:
    source: Source
    changes: Changes
    compute: Compute
    criteria: list[str]
    vary: list[str]
    max_fake: str | None
    max_duplicate: str | None
    max_count: str | None
    max_time: str | None
    trials: int
    seconds: float | None
    check_events: int | None
    seed: int
    resume: bool
    output: Path
    force: bool


@dataclass(frozen=True, kw_only=True)
class Align:
    source: Source
    changes: Changes
    compute: Compute
    events: int | None
    shift: float | None
    rotation: float | None
    free_beam: bool


@dataclass(frozen=True)
class Show:
    kind: str
    definition: Document
    changes: Changes
    detector: Document | None = None


@dataclass(frozen=True)
class Design:
    detectors: list[Document]
    labels: list[str] | None
    modules: Path | None
    changes: Changes
