"""EDM4hep's particles, and which of them made each hit."""

import numpy as np

from .hits import SIMULATED, Columns
from .podio import Array, Collections

NOISE = 0
# The particle of a simulated hit with this bit is only the ancestor of a secondary that was not stored.
_BY_UNSTORED_SECONDARY = 1 << 30
_STABLE, _BEAM = 1, 4
# A particle that starts this close to its collision counts as made in it.
_PROMPT_MM = 1e-3


def starts_of(counts: Array) -> Array:
    return np.asarray(np.cumsum(counts) - counts)


def read_labels(file: Collections, collection: str, particles: str) -> tuple[Array, Columns]:
    """Returns rows of a collection of hits, and the columns of `truth` for each. A hit without a link has no row."""
    if file.types[collection] == SIMULATED:
        labels = _of_simulated(file, collection, particles)
        return np.arange(len(labels["particle_id"])), labels
    rows, parts = [np.empty(0, np.int64)], []
    for link in file.of_types("Link", "MCRecoTrackerAssociation", "MCRecoTrackerHitPlaneAssociation"):
        source, target = file.relation(link, "from", "rec"), file.relation(link, "to", "sim")
        if source is None or target is None:
            continue
        is_ours = file.flat(f"{source}.collectionID") == file.id_of(collection)
        for simulated in file.of_types(SIMULATED) if is_ours.any() else []:
            links = is_ours & (file.flat(f"{target}.collectionID") == file.id_of(simulated))
            if links.any():
                rows.append(_rows(file, source, collection, links))
                targets = _rows(file, target, simulated, links)
                parts.append(
                    {name: values[targets] for name, values in _of_simulated(file, simulated, particles).items()}
                )
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]} if parts else {}
    return np.concatenate(rows), columns


def _rows(file: Collections, relation: str, collection: str, chosen: Array) -> Array:
    """Turns a relation's indices, which start again in each event, into rows of the flat collection."""
    first_rows = np.repeat(starts_of(file.counts(f"{collection}.cellID")), file.counts(f"{relation}.index"))
    return np.asarray((first_rows + file.flat(f"{relation}.index"))[chosen])


def _of_simulated(file: Collections, collection: str, particles: str) -> Columns:
    relation = file.relation(collection, "particle", "MCParticle") or f"_{collection}_particle"
    index = file.flat(f"{relation}.index")
    is_known = (index >= 0) & (file.flat(f"{relation}.collectionID") == file.id_of(particles))
    is_own = file.flat(f"{collection}.quality") & _BY_UNSTORED_SECONDARY == 0
    return {
        "particle_id": np.where(is_known & is_own, index + 1, NOISE).astype(np.uint64),
        **dict(zip(("tx", "ty", "tz"), file.vectors(f"{collection}.position").T, strict=True)),
        **dict(zip(("tpx", "tpy", "tpz"), file.vectors(f"{collection}.momentum").T, strict=True)),
    }


def read_particles(file: Collections, collection: str) -> tuple[Columns, Columns]:
    """Returns the columns of `particles` for all of them, with the extra `is_stable`, and those of `vertices`."""
    counts = file.counts(f"{collection}.PDG")
    event = np.repeat(np.array(file.events, np.uint64), counts)
    first_row = np.repeat(starts_of(counts), counts)
    status = file.flat(f"{collection}.generatorStatus")
    start = file.vectors(f"{collection}.vertex")
    px, py, pz = file.vectors(f"{collection}.momentum").T
    pt = np.hypot(px, py)
    parent = _first_parents(file, collection, counts)

    # A collision is where a particle's earliest ancestor starts. The beams start before it.
    ancestor = np.where((parent < 0) | (status[first_row + parent] == _BEAM), np.arange(len(pt)), first_row + parent)
    for _ in range(int(counts.max(initial=1)).bit_length()):
        ancestor = ancestor[ancestor]
    places = np.column_stack([event, start[ancestor]])
    _, firsts, collision = np.unique(places, axis=0, return_index=True, return_inverse=True)
    # Collisions are numbered as they appear, so that the signal, which comes before any overlay, is the first.
    collision = np.argsort(np.argsort(firsts))[collision.reshape(-1)]
    firsts = np.sort(firsts)
    vertex_id = (np.arange(len(firsts)) - np.searchsorted(event[firsts], event[firsts])).astype(np.uint64)

    particles = {
        "event": event,
        "particle_id": (np.arange(len(pt)) - first_row + 1).astype(np.uint64),
        "parent_id": (parent + 1).astype(np.uint64),
        "vertex_id": vertex_id[collision],
        "origin": (np.linalg.norm(start - start[ancestor], axis=1) > _PROMPT_MM).astype(np.uint32),
        "pdg": file.flat(f"{collection}.PDG"),
        "charge": np.rint(file.flat(f"{collection}.charge")).astype(np.int32),
        "pt": pt,
        "eta": np.arcsinh(pz / np.maximum(pt, np.finfo(np.float32).tiny)),
        "phi": np.arctan2(py, px),
        **dict(zip(("vx", "vy", "vz"), start.T, strict=True)),
        "is_stable": status == _STABLE,
    }
    vertices = {
        "event": event[firsts],
        "vertex_id": vertex_id,
        **dict(zip("xyz", start[ancestor[firsts]].T, strict=True)),
        "t": file.flat(f"{collection}.time")[ancestor[firsts]],
    }
    return particles, vertices


def _first_parents(file: Collections, collection: str, counts: Array) -> Array:
    """Returns the index in its event of each particle's first parent, or -1."""
    parent = np.full(counts.sum(), -1)
    relation = file.relation(collection, "parents")
    if relation:
        begin = file.flat(f"{collection}.parents_begin").astype(np.int64)
        has_parent = file.flat(f"{collection}.parents_end") > begin
        rows = np.repeat(starts_of(file.counts(f"{relation}.index")), counts) + begin
        parent[has_parent] = np.maximum(file.flat(f"{relation}.index")[rows[has_parent]], -1)
    return parent
