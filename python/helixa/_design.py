"""What a detector can do, computed without events."""

import json

from . import _arguments as check
from . import _jobs, _native
from ._arguments import Definition, Names, PathLike, Settings
from ._messages import tell_user
from ._reports import Report
from ._spellings import accept_option_spellings


@accept_option_spellings(without_effect=("json",))
def detector(
    *detectors: Definition,
    labels: Names | None = None,
    modules: PathLike | None = None,
    settings: Settings | None = None,
    config: PathLike | None = None,
    set: Names = (),
) -> Report:
    """Draws the layout, material, coverage and analytic resolution of up to six detectors, as `helixa detector` does.

    Args:
        detectors: Each is a preset, a TOML file or a dict.
        labels: Their names on the page.
        modules: A file with the exact position of every sensor, if there is one detector.
        settings: Changes to every detector, such as `{"field.uniform": 3}`.
        config: A TOML file of such changes, which apply first.
        set: Such changes as strings of the form `key=value`, which apply before `settings`.
    """
    job = _jobs.Design(
        detectors=[check.definition("detector", definition) for definition in detectors],
        labels=None if labels is None else check.names(labels),
        modules=check.optional_path("modules", modules),
        changes=_jobs.Changes.of(settings, config, set),
    )
    figures, html, text = _native.design(job, tell_user)
    return Report(json.loads(figures), html=html, text=text)
