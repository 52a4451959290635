"""Joins an EDM4hep file's collections into helixa's tables."""

import numpy as np
import pyarrow as pa

from .._messages import WARNING_PREFIX, InputError, tell_user
from .hits import DIGITISED, SIMULATED, Columns, LayerFinder, group_layers, match_layers, read_hits
from .podio import Array, Collections
from .truth import NOISE, read_labels, read_particles

_HIT_COLUMNS = ("event", "hit_id", "layer", "module_id", "x", "y", "z", "t", "sigma_u", "sigma_v")


def choose_collections(file: Collections, names: list[str], simulated: bool) -> list[str]:
    """Returns the named collections of hits, or else the digitised ones, or the simulated ones if there are none."""
    for name in names:
        if file.types.get(name) not in (SIMULATED, *DIGITISED):
            raise InputError(f"{file.path}: there are no tracker hits `{name}`; its collections are {file.listing()}")
    if names:
        return names
    digitised = [] if simulated else _filled(file, file.of_types(*DIGITISED))
    chosen = digitised or _filled(file, file.of_types(SIMULATED))
    if not chosen:
        raise InputError(f"{file.path}: these events have no tracker hits; its collections are {file.listing()}")
    if not digitised and not simulated:
        _warn(
            file,
            "there are only simulated hits, whose exact positions flatter resolutions; `simulated=True` accepts that",
        )
    return chosen


def _filled(file: Collections, names: list[str]) -> list[str]:
    return [name for name in names if file.counts(f"{name}.cellID").any()]


def convert(file: Collections, collections: list[str], find_layers: LayerFinder | None) -> dict[str, pa.Table]:
    parts = [read_hits(file, name) for name in collections]
    hits = _joined(parts)
    order = np.argsort(hits["event"], kind="stable")
    hits["hit_id"] = np.empty(len(order), np.uint64)
    hits["hit_id"][order] = np.arange(len(order)) - np.searchsorted(hits["event"][order], hits["event"][order])
    if "sigma_u" in hits and not (np.minimum(hits["sigma_u"], hits["sigma_v"]) > 0).all():
        _warn(file, "some hits have no error along u or v, so all take the errors of the detector's sensors")
        del hits["sigma_u"], hits["sigma_v"]

    tables = {}
    layer_of_hit = None
    if "cell_layer" in hits and len(order):
        layers, layer_of_hit = group_layers(hits)
        if find_layers:
            hits["layer"] = match_layers(hits, layers, layer_of_hit, find_layers, str(file.path))
        tables["layers"] = pa.table(layers)
    tables["hits"] = pa.table({name: hits[name][order] for name in _HIT_COLUMNS if name in hits})
    sizes = [len(part["event"]) for part in parts]
    return tables | _truth_tables(file, dict(zip(collections, sizes, strict=True)), hits, layer_of_hit)


def _joined(parts: list[Columns]) -> Columns:
    """Keeps the columns that all parts have."""
    names = [name for name in parts[0] if all(name in part for part in parts)]
    return {name: np.concatenate([part[name] for part in parts]) for name in names}


def _truth_tables(file: Collections, sizes: dict[str, int], hits: Columns, layers: Array | None) -> dict[str, pa.Table]:
    candidates = file.of_types("MCParticle")
    if not candidates:
        return {}
    source = "MCParticles" if "MCParticles" in candidates else candidates[0]
    parts, unlinked = [], []
    first = 0
    for collection, size in sizes.items():
        rows, labels = read_labels(file, collection, source)
        if labels:
            parts.append(labels | {"row": first + rows})
        elif size:
            unlinked.append(collection)
        first += size
    if unlinked:
        outcome = "they count as noise" if parts else "there is no truth"
        _warn(file, f"nothing links {', '.join(unlinked)} to simulated hits, so {outcome}")
    if not parts:
        return {}

    truth = _one_row_each(_joined(parts), hits)
    row = truth.pop("row")
    particles, vertices = read_particles(file, source)
    made = truth["particle_id"] != NOISE
    first_rows = np.searchsorted(particles["event"], truth["event"][made])
    maker = first_rows + truth["particle_id"][made].astype(np.int64) - 1
    particles["n_hits"] = np.bincount(maker, minlength=len(particles["event"]))
    if layers is not None:
        crossings = np.unique(np.stack([maker, hits.get("layer", layers)[row[made]]]), axis=1)
        particles["n_layers"] = np.bincount(crossings[0], minlength=len(particles["event"]))
    # The rest are the generator's partons and resonances, and the showers in the calorimeters.
    is_listed = (particles.pop("is_stable") & (particles["charge"] != 0)) | (particles["n_hits"] > 0)
    listed = pa.table(particles).filter(is_listed)
    return {"truth": pa.table(truth), "particles": listed, "vertices": pa.table(vertices)}


def _one_row_each(labels: Columns, hits: Columns) -> Columns:
    """Returns one row for each particle of each hit, and a row of noise for each hit that no particle made."""
    made = {name: values[labels["particle_id"] != NOISE] for name, values in labels.items()}
    noise = np.setdiff1d(np.arange(len(hits["event"])), made["row"])
    padded = _joined(
        [made, {name: np.zeros(len(noise), values.dtype) for name, values in made.items()} | {"row": noise}]
    )
    named = {"event": hits["event"][padded["row"]], "hit_id": hits["hit_id"][padded["row"]]} | padded
    keys = np.stack([named["event"], named["hit_id"], named["particle_id"]], axis=1)
    _, firsts = np.unique(keys, axis=0, return_index=True)
    return {name: values[firsts] for name, values in named.items()}


def _warn(file: Collections, text: str) -> None:
    tell_user(f"{WARNING_PREFIX}{file.path}: {text}")
