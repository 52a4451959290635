"""Events as graphs for machine learning: hits are the nodes, and the cellular automaton's doublets are the edges."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any, overload

import numpy as np
import pyarrow as pa

from . import _arguments as check
from ._arguments import Backend, Definition, Settings
from ._messages import InputError
from ._reconstruction import reconstruct
from ._tables import Data, Tables, locate, read

Array = np.ndarray[Any, Any]
Columns = dict[str, Array]


@dataclass(frozen=True)
class Graph:
    """One event in the layout of PyTorch Geometric's `Data`, as NumPy arrays. Lengths are in mm, and angles in rad.

    Attributes:
        event: The event's number.
        hit_id: The id of each node's hit.
        pos: The x, y and z of each node.
        x: The features of each node, which `NODE_FEATURES` names.
        edge_index: Two rows, with the inner and the outer node of each edge.
        edge_attr: The features of each edge, which `EDGE_FEATURES` names.
        y: For each edge, 1 if one particle made both hits, and otherwise 0. It is None without truth.
    """

    NODE_FEATURES = ("r", "phi", "z", "eta")
    EDGE_FEATURES = ("dr", "dphi", "dz", "deta", "z0", "phi_slope")

    event: int
    hit_id: Array
    pos: Array
    x: Array
    edge_index: Array
    edge_attr: Array
    y: Array | None

    def to_pyg(self) -> Any:
        """Returns a `torch_geometric.data.Data` that shares these arrays' memory."""
        torch, data = import_module("torch"), import_module("torch_geometric.data")
        arrays = {name: getattr(self, name) for name in ("pos", "x", "edge_index", "edge_attr", "y")}
        return data.Data(**{name: torch.from_numpy(array) for name, array in arrays.items() if array is not None})


class Graphs(Sequence[Graph]):
    """The graph of each event that has hits."""

    def __init__(self, graphs: list[Graph], segments: list["_Segments"] | None) -> None:
        self._graphs = graphs
        self._segments = segments

    @overload
    def __getitem__(self, index: int) -> Graph: ...
    @overload
    def __getitem__(self, index: slice) -> "Graphs": ...
    def __getitem__(self, index: int | slice) -> "Graph | Graphs":
        if isinstance(index, slice):
            return Graphs(self._graphs[index], self._segments and self._segments[index])
        return self._graphs[index]

    def __len__(self) -> int:
        return len(self._graphs)

    def __repr__(self) -> str:
        return f"Graphs({len(self)} events, {sum(len(graph.edge_attr) for graph in self)} edges)"

    def edge_quality(self, scores: Iterable[Any] | None = None, min_score: float = 0.5) -> dict[str, float]:
        """Returns the `efficiency` and `purity` of the edges in percent, and their number as `edges`.

        A particle's segment leads from one of its layers to the next. The efficiency is the share of the selected
        particles' segments that have an edge, and the purity is the share of the edges that one particle made.

        Args:
            scores: For each graph, a score for each edge. Only the edges with at least `min_score` then count.
        """
        if self._segments is None:
            raise InputError("the efficiency and purity of edges need the tables `truth` and `particles`")
        all_kept = (np.ones(len(graph.edge_attr), bool) for graph in self)
        masks = all_kept if scores is None else (values >= min_score for values in self._checked(scores))
        found = wanted = true = edges = 0
        for graph, segments, is_kept in zip(self, self._segments, masks, strict=True):
            found += len(np.unique(segments.of_edges[is_kept[segments.edges]]))
            wanted += segments.count
            true += int(np.asarray(graph.y)[is_kept].sum())
            edges += int(is_kept.sum())
        return {"efficiency": _percent(found, wanted), "purity": _percent(true, edges), "edges": edges}

    def scored(self, scores: Iterable[Any]) -> pa.Table:
        """Returns the table that `reconstruct` takes as `doublets`, given a score for each edge of each graph."""
        parts = [
            {
                "event": np.full(len(values), graph.event, np.uint64),
                "inner": graph.hit_id[graph.edge_index[0]],
                "outer": graph.hit_id[graph.edge_index[1]],
                "score": values,
            }
            for graph, values in zip(self, self._checked(scores), strict=True)
        ]
        return pa.concat_tables(map(pa.table, parts))

    def _checked(self, scores: Iterable[Any]) -> list[Array]:
        # A tensor may be on a GPU, and may still hold its gradient.
        on_host = (values.detach().cpu() if hasattr(values, "detach") else values for values in scores)
        arrays = [np.asarray(values, np.float32).reshape(-1) for values in on_host]
        if len(arrays) != len(self):
            raise InputError(f"`scores` needs one array for each of the {len(self)} graphs, and has {len(arrays)}")
        for graph, values in zip(self, arrays, strict=True):
            if len(values) != len(graph.edge_attr):
                raise InputError(f"event {graph.event} has {len(graph.edge_attr)} edges, but {len(values)} scores")
        return arrays


def graphs(
    input: Data,
    detector: Definition | None = None,
    *,
    chain: Definition = "ca",
    settings: Settings | None = None,
    min_pt: float = 0.9,
    backend: Backend = "auto",
) -> Graphs:
    """Builds a graph of each event, and labels its edges if the input has truth.

    Args:
        input: `Tables`, their folder, a dict of tables by name, or the one table `hits`.
        detector: The detector, as a preset, a TOML file or a dict. By default, the input's `run.json` names it.
        chain: The chain whose doublets are the edges.
        settings: Changes to it, such as `{"doublets.min_pt": 0.9}`.
        min_pt: The particles from collisions that have this pT in GeV count for the efficiency of the edges.
        backend: Where the edges are found, as for `reconstruct`.
    """
    source = locate(input)
    tables = source if isinstance(source, Tables) else read(source)
    if "hits" not in tables:
        raise InputError("graphs are made of a table `hits`, and this input has none")
    _require(tables, "hits", "event", "hit_id", "x", "y", "z")
    has_truth = "truth" in tables and "particles" in tables
    if has_truth:
        _require(tables, "hits", "layer")
        _require(tables, "truth", "event", "hit_id", "particle_id")
        _require(tables, "particles", "event", "particle_id", "pt", "origin")
    doublets = reconstruct(tables, detector, chain, settings=settings, keep="doublets", backend=backend).doublets

    edges = _ByEvent(doublets, "outer")
    made, segments = [], []
    truth = (_ByEvent(tables.truth, "hit_id"), _ByEvent(tables.particles, "particle_id")) if has_truth else None
    for event, hits in _ByEvent(tables.hits, "hit_id"):
        made.append(_graph(event, hits, edges[event]))
        if truth:
            selected = _selected(truth[1][event], check.number("min_pt", min_pt))
            segments.append(_Segments.of(made[-1], hits["layer"], truth[0][event], selected))
    return Graphs(made, segments if has_truth else None)


def _require(tables: Tables, table: str, *columns: str) -> None:
    for column in columns:
        if column not in tables[table].column_names:
            raise InputError(f"{table}: graphs need the column `{column}`")


class _ByEvent:
    """A table's columns for each event, in the order of one column."""

    def __init__(self, table: pa.Table, order: str) -> None:
        table = table.sort_by([("event", "ascending"), (order, "ascending")])
        self._columns = {name: table[name].to_numpy() for name in table.column_names}

    def __getitem__(self, event: int) -> Columns:
        events = self._columns["event"]
        number = events.dtype.type(event)
        rows = slice(np.searchsorted(events, number), np.searchsorted(events, number, "right"))
        return {name: column[rows] for name, column in self._columns.items()}

    def __iter__(self) -> Iterator[tuple[int, Columns]]:
        return ((event, self[event]) for event in np.unique(self._columns["event"]).tolist())


def _graph(event: int, hits: Columns, edges: Columns) -> Graph:
    hit_id = hits["hit_id"].astype(np.uint64)
    inner, outer = (np.searchsorted(hit_id, edges[end].astype(np.uint64)) for end in ("inner", "outer"))
    x, y, z = (hits[name].astype(float) for name in "xyz")
    r = np.hypot(x, y)
    nodes = np.stack([r, np.arctan2(y, x), z, np.arcsinh(z / r)], axis=1)
    dr, dphi, dz, deta = (nodes[outer] - nodes[inner]).T
    dphi = (dphi + np.pi) % (2 * np.pi) - np.pi
    per_dr = np.divide(1, dr, out=np.zeros_like(dr), where=dr != 0)
    z0 = z[inner] - r[inner] * dz * per_dr
    return Graph(
        event=event,
        hit_id=hit_id,
        pos=np.stack([x, y, z], axis=1).astype(np.float32),
        x=nodes.astype(np.float32),
        edge_index=np.stack([inner, outer]).astype(np.int64),
        edge_attr=np.stack([dr, dphi, dz, deta, z0, dphi * per_dr], axis=1).astype(np.float32),
        y=edges["is_true"].astype(np.float32) if "is_true" in edges else None,
    )


def _selected(particles: Columns, min_pt: float) -> Array:
    return np.asarray(particles["particle_id"][(particles["pt"] >= min_pt) & (particles["origin"] == 0)], np.uint64)


@dataclass(frozen=True)
class _Segments:
    """The true segments of one event. The edge `edges[i]` covers the segment `of_edges[i]`."""

    count: int
    edges: Array
    of_edges: Array

    @classmethod
    def of(cls, graph: Graph, layers: Array, truth: Columns, selected: Array) -> "_Segments":
        rows = np.isin(truth["particle_id"].astype(np.uint64), selected)
        particles = truth["particle_id"][rows]
        nodes = np.searchsorted(graph.hit_id, truth["hit_id"][rows].astype(np.uint64))
        along = truth["index"][rows] if "index" in truth else graph.x[nodes, 0]
        order = np.lexsort((along, particles))
        particles, nodes = particles[order], nodes[order]

        # A stop is a particle's run of hits on one layer, and a segment has the number of the stop that it leaves.
        is_new_particle = np.ones(len(nodes), bool)
        is_new_particle[1:] = particles[1:] != particles[:-1]
        is_new_stop = is_new_particle.copy()
        is_new_stop[1:] |= layers[nodes[1:]] != layers[nodes[:-1]]
        # Skipping a number between particles keeps the stops of two from being taken for neighbours.
        stops = np.cumsum(is_new_stop) + np.cumsum(is_new_particle)

        true = np.flatnonzero(np.asarray(graph.y))
        edges = pa.table({"edge": true, "inner": graph.edge_index[0, true], "outer": graph.edge_index[1, true]})
        leaving = pa.table({"inner": nodes, "stop": stops})
        arriving = pa.table({"outer": nodes, "stop": stops - 1})
        covering = edges.join(leaving, "inner", join_type="inner").join(arriving, ["outer", "stop"], join_type="inner")
        count = int(is_new_stop.sum() - is_new_particle.sum())
        return cls(count, covering["edge"].to_numpy(), covering["stop"].to_numpy())


def _percent(part: int, whole: int) -> float:
    return 100 * part / whole if whole else float("nan")
