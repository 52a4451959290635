"""EDM4hep's tracker hits as the columns of `hits`, and the layers that their cell ids name."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from .._messages import InputError
from .podio import Array, Collections, decode_cells

Columns: TypeAlias = dict[str, Array]
LayerFinder: TypeAlias = Callable[[list[list[float]]], list[int | None]]

SIMULATED = "SimTrackerHit"
DIGITISED = ("TrackerHitPlane", "TrackerHit3D", "TrackerHit")

# DD4hep keeps the lower half of a cell id for the sensor, and the upper half for the pixel or strip.
_SENSOR_BITS = np.uint64(2**32 - 1)
_SIDE_FIELDS = ("side", "barrel")
# So many hits of each layer of cell ids vote on which of the detector's layers it is.
_VOTERS = 64


def read_hits(file: Collections, collection: str) -> Columns:
    cells = file.flat(f"{collection}.cellID").astype(np.uint64)
    position = file.vectors(f"{collection}.position")
    columns = {
        "event": np.repeat(np.array(file.events, np.uint64), file.counts(f"{collection}.cellID")),
        "module_id": cells & _SENSOR_BITS,
        **dict(zip("xyz", position.T, strict=True)),
        "t": file.flat(f"{collection}.time"),
    }
    if file.types[collection] != SIMULATED:
        columns["sigma_u"], columns["sigma_v"] = _errors(file, collection, position)
    encoding = file.cell_encoding(collection)
    fields = decode_cells(cells, encoding) if encoding else {}
    if "layer" in fields:
        zeros = np.zeros(len(cells), np.int64)
        side = next((fields[name] for name in _SIDE_FIELDS if name in fields), zeros)
        columns |= {"system": fields.get("system", zeros), "side": side, "cell_layer": fields["layer"]}
    return columns


def _errors(file: Collections, collection: str, position: Array) -> tuple[Array, Array]:
    """Returns the errors along the azimuth and across it."""
    phi = np.arctan2(position[:, 1], position[:, 0])
    if file.types[collection] == "TrackerHitPlane":
        du, dv = file.flat(f"{collection}.du"), file.flat(f"{collection}.dv")
        polar, azimuth = file.flat(f"{collection}.u.a"), file.flat(f"{collection}.u.b")
        is_u_azimuthal = (np.sin(polar) * np.sin(azimuth - phi)) ** 2 >= 0.5
        return np.where(is_u_azimuthal, du, dv), np.where(is_u_azimuthal, dv, du)
    matrix = f"{collection}.covMatrix"
    xx, yx, yy, _, _, zz = file.flat(f"{matrix}.values" if file.has(f"{matrix}.values") else matrix).reshape(-1, 6).T
    along = xx * np.sin(phi) ** 2 - 2 * yx * np.sin(phi) * np.cos(phi) + yy * np.cos(phi) ** 2
    # A hit has no error along its sensor's normal, so the rest of the trace lies along v.
    return np.sqrt(np.maximum(along, 0)), np.sqrt(np.maximum(xx + yy + zz - along, 0))


def group_layers(hits: Columns) -> tuple[Columns, Array]:
    """Returns the table `layers`, with a row for each system, side and layer of the cell ids, and each hit's row."""
    names = ("system", "side", "cell_layer")
    keys, rows = np.unique(np.stack([hits[name] for name in names], axis=1), axis=0, return_inverse=True)
    rows = rows.reshape(-1)
    layers = dict(zip(names, keys.T, strict=True)) | {"n_hits": np.bincount(rows)}
    for name, values in (("r", np.hypot(hits["x"], hits["y"])), ("z", hits["z"])):
        for end, extreme, start in (("min", np.minimum, np.inf), ("max", np.maximum, -np.inf)):
            layers[f"{name}_{end}"] = np.full(len(keys), start)
            extreme.at(layers[f"{name}_{end}"], rows, values)
    return layers, rows


def match_layers(hits: Columns, layers: Columns, rows: Array, find: LayerFinder, source: str) -> Array:
    """Returns the detector's layer for each hit. Hits with one layer in their cell ids stay together.

    The two sides of z = 0 vote apart, since cell ids need not tell two end caps apart.
    """
    groups, group_of_hit = np.unique(2 * rows + (hits["z"] < 0), return_inverse=True)
    members = [np.flatnonzero(group_of_hit == group) for group in range(len(groups))]
    voters = np.concatenate([hits_in[:: -(-len(hits_in) // _VOTERS)] for hits_in in members])
    points = np.stack([np.hypot(hits["x"], hits["y"])[voters], hits["z"][voters]], axis=1)
    votes = np.array([-1 if layer is None else layer for layer in find(points.tolist())])
    chosen = np.array(
        [np.bincount(votes[group_of_hit[voters] == group] + 1).argmax() - 1 for group in range(len(groups))]
    )
    for row in groups[chosen < 0] // 2:
        system, side, layer, _, r_min, r_max, z_min, z_max = (column[row] for column in layers.values())
        raise InputError(
            f"{source}: the detector has no layer for the hits of system {system}, side {side}, layer {layer}, at "
            f"r = {r_min:.1f} to {r_max:.1f} and z = {z_min:.1f} to {z_max:.1f} mm; add it, or choose `collections`"
        )
    return np.asarray(chosen[group_of_hit], np.uint32)
