"""Simulation."""

from dataclasses import dataclass
from typing import Any

from . import _forking, _native
from ._command import command
from ._options import PathLike, Settings, words
from ._tables import Tables, of_native, read


def simulate(
    detector: PathLike = "cms-pixel",
    scenario: PathLike = "ttbar-pu50",
    events: int = 100,
    *,
    seed: int = 1,
    first_event: int = 0,
    settings: Settings | None = None,
    output: PathLike | None = None,
    **options: Any,
) -> Tables:
    """Simulates `hits` with their `truth`, `particles` and `vertices`.

    `detector` and `scenario` are presets or TOML files, and `settings` changes them: `{"collisions.pileup": 140}`.
    With `output`, the events are streamed into that folder instead of memory.
    """
    options |= {"detector": detector, "scenario": scenario, "events": events}
    options |= {"seed": seed, "first_event": first_event, "settings": settings}
    if output is None:
        _forking.claim()
        return of_native(_native.simulate(words(options)))
    command("simulate", [], options | {"output": output})
    return read(output)


@dataclass(frozen=True, kw_only=True)
class Sample:
    """Events for `run` to simulate. The fields are the arguments of `simulate`."""

    detector: PathLike = "cms-pixel"
    scenario: PathLike = "ttbar-pu50"
    events: int = 100
    seed: int = 1
    first_event: int = 0
    settings: Settings | None = None
    modules: PathLike | None = None
    config: PathLike | None = None
