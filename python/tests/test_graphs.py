import hist
import mplhep
import numpy as np
import pyarrow as pa
import pytest
from uhi.typing.plottable import PlottableHistogram

import helixa


@pytest.fixture(scope="module")
def graphs(events):
    return helixa.graphs(events, backend="cpu")


def test_a_graph_has_the_hits_and_the_doublets_of_its_event(events, graphs):
    doublets = helixa.reconstruct(events, keep="doublets", backend="cpu").doublets.to_pandas().query("event == 2")
    hits = events.hits.to_pandas().query("event == 2").set_index("hit_id")
    graph = graphs[2]
    inner, outer = graph.hit_id[graph.edge_index]
    assert set(zip(inner, outer, graph.y, strict=True)) == set(
        doublets[["inner", "outer", "is_true"]].itertuples(False)
    )
    assert graph.edge_index.dtype == np.int64
    np.testing.assert_array_equal(graph.pos, hits.loc[graph.hit_id, ["x", "y", "z"]])
    dz = graph.edge_attr[:, graph.EDGE_FEATURES.index("dz")]
    np.testing.assert_allclose(dz, hits.z[outer].to_numpy() - hits.z[inner].to_numpy(), atol=1e-3)
    assert np.abs(graph.edge_attr[:, graph.EDGE_FEATURES.index("dphi")]).max() < 0.5


def test_edge_efficiency_is_a_count_of_segments(events, graphs):
    truth = (
        events.truth.to_pandas()
        .merge(events.hits.to_pandas())
        .merge(events.particles.to_pandas(), on=["event", "particle_id"])
    )
    found = wanted = 0
    for (event, _), hits in (
        truth.query("pt >= 0.9 and origin == 0").sort_values("index").groupby(["event", "particle_id"])
    ):
        edges = set(zip(*graphs[event].hit_id[graphs[event].edge_index], strict=True))
        stops = [list(stop.hit_id) for _, stop in hits.groupby((hits.layer != hits.layer.shift()).cumsum())]
        wanted += len(stops) - 1
        found += sum(any((a, b) in edges for a in stops[at] for b in stops[at + 1]) for at in range(len(stops) - 1))
    quality = graphs.edge_quality()
    assert quality["efficiency"] == pytest.approx(100 * found / wanted)
    assert 80 < quality["efficiency"] < 100
    perfect = graphs.edge_quality(graph.y for graph in graphs)
    assert (perfect["efficiency"], perfect["purity"]) == (quality["efficiency"], 100)


def test_scored_edges_give_tracks(events, graphs, found):
    everything = graphs.scored(np.ones(len(graph.y)) for graph in graphs)
    again = helixa.reconstruct(events, doublets=everything, backend="cpu")
    assert again.track_hits.equals(found.track_hits)
    true_only = helixa.reconstruct(events, doublets=graphs.scored(graph.y for graph in graphs), backend="cpu")
    assert helixa.evaluate(events, true_only, page=False)["fake"] < 0.5
    with pytest.raises(helixa.InputError, match=r"event 0 has \d+ edges, but 1 scores"):
        graphs.scored([[1.0]] * len(graphs))


def test_hits_without_truth_give_unlabelled_graphs(events):
    graphs = helixa.graphs(events.hits.filter(pa.compute.field("event") == 0), "cms-pixel", backend="cpu")
    assert graphs[0].y is None
    with pytest.raises(helixa.InputError, match="need the tables `truth`"):
        graphs.edge_quality()


def test_hist_and_mplhep_take_the_histograms(events, found):
    efficiency = helixa.evaluate(events, found, page=False).histograms["efficiency_vs_eta"]
    for histogram in (efficiency, efficiency.numerator, efficiency.denominator):
        assert isinstance(histogram, PlottableHistogram)
        converted = hist.Hist(histogram)
        np.testing.assert_array_equal(converted.values(), histogram.values())
        np.testing.assert_array_equal(converted.axes["eta"].edges, efficiency.edges)
    drawn = mplhep.histplot(efficiency, histtype="errorbar")[0].errorbar
    np.testing.assert_array_equal(drawn.lines[0].get_ydata(), efficiency.percent)
    bars = np.array([np.ptp(segment[:, 1]) / 2 for segment in drawn.lines[2][-1].get_segments()])
    np.testing.assert_allclose(bars, np.sqrt(efficiency.variances()))
