"""Lists the settings of chains, detectors and scenarios."""

from typing import Any, NamedTuple

from . import _arguments as check
from . import _jobs, _native
from ._arguments import Definition, Settings


class Setting(NamedTuple):
    """A setting's value, which is None if it is optional and not set, and what the setting means."""

    value: Any
    description: str


def chain_settings(
    chain: Definition = "ca", *, detector: Definition | None = None, settings: Settings | None = None
) -> dict[str, Setting]:
    """Lists every setting of a reconstruction chain, by the key that changes it.

    Args:
        chain: A preset, a TOML file or a dict.
        detector: The detector that the chain is checked against. By default, it is a preset that suits the chain.
        settings: Changes to apply first.
    """
    detector = check.optional_definition("detector", detector)
    return _listed(_jobs.Show("chain", check.definition("chain", chain), _jobs.Changes.of(settings), detector))


def detector_settings(detector: Definition = "cms-pixel", *, settings: Settings | None = None) -> dict[str, Setting]:
    """Lists every value of a detector, by the key that changes it.

    Args:
        detector: A preset, a TOML file or a dict.
        settings: Changes to apply first.
    """
    return _listed(_jobs.Show("detector", check.definition("detector", detector), _jobs.Changes.of(settings)))


def scenario_settings(scenario: Definition = "ttbar-pu50", *, settings: Settings | None = None) -> dict[str, Setting]:
    """Lists every setting of a scenario of the simulation, by the key that changes it.

    Args:
        scenario: A preset, a TOML file or a dict.
        settings: Changes to apply first.
    """
    return _listed(_jobs.Show("scenario", check.definition("scenario", scenario), _jobs.Changes.of(settings)))


def _listed(job: _jobs.Show) -> dict[str, Setting]:
    return {key: Setting(value, description) for key, value, description in _native.list_settings(job)}
