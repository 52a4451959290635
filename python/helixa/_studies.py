"""Evaluation, profiling and tuning."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ._command import command, scratch
from ._options import PathLike, Settings, toml
from ._reports import Report
from ._tables import Source, Tables, locate, on_disk


def evaluate(input: Source, found: Source, *, criteria: str | None = None, page: bool = True) -> Report:
    """Compares a reconstruction with the truth of its input. Rates are in percent, and `details` has their rules.

    `found` may also be another program's table of `event, track_id, hit_id`. `criteria` says which particles count,
    as in `"acts,min_pt=0.5"`. Without the `page` it is quicker.
    """
    with scratch() as folder:
        truth, tracks = on_disk(locate(input), folder / "input"), locate(found, "track_hits")
        stored = on_disk(tracks, folder / "found")
        if isinstance(tracks, Tables) and list(tracks) == ["track_hits"]:
            stored /= "track_hits.parquet"
        # The page names its inputs, and a temporary folder would say nothing.
        paths = [path.relative_to(folder) if folder in path.parents else path.absolute() for path in (truth, stored)]
        target = folder / "report.html"
        options = {"json": True, "criteria": criteria} | ({"output": target} if page else {"no_report": True})
        figures = json.loads(command("evaluate", paths, options, cwd=folder))
        return Report(figures, html=target.read_text(encoding="utf-8") if page else None)


def profile(
    input: Source = None,
    *,
    detector: PathLike | None = None,
    chain: PathLike | None = None,
    settings: Settings | None = None,
    **options: Any,
) -> Report:
    """Measures throughput, and the time and memory of each stage. Without an input, on simulated events."""
    options |= {"detector": detector, "chain": chain, "settings": settings, "json": True}
    with scratch() as folder:
        paths = [] if input is None else [on_disk(locate(input), folder / "input")]
        return Report(json.loads(command("profile", paths, options)))


def tune(
    input: Source,
    vary: Mapping[str, tuple[float, float] | list[Any] | None] | Iterable[str],
    *,
    detector: PathLike | None = None,
    chain: PathLike | None = None,
    settings: Settings | None = None,
    trials: int = 100,
    output: PathLike | None = None,
    **options: Any,
) -> Report:
    """Searches settings for the highest efficiency within limits such as `max_fake=1`.

    `vary` gives each setting a tuple `(low, high)`, a list of values, or None for a range around its present value.
    The report's `chain_toml` is the tuned chain. With `output`, that and the trials are kept in a folder.
    """
    if isinstance(vary, Mapping):
        vary = [key + _range(values) for key, values in vary.items()]
    options |= {"detector": detector, "chain": chain, "settings": settings, "trials": trials, "vary": vary}
    with scratch() as folder:
        kept = Path(output or folder / "tuned")
        paths = [on_disk(locate(input), folder / "input")]
        figures = json.loads(command("tune", paths, options | {"output": kept, "json": True}))
        chain_toml, page = ((kept / name).read_text(encoding="utf-8") for name in ("tuned.toml", "tune.html"))
        return Report(figures | {"chain_toml": chain_toml}, html=page)


def _range(values: tuple[float, float] | list[Any] | None) -> str:
    return "" if values is None else "=" + (":" if isinstance(values, tuple) else ",").join(map(toml, values))
