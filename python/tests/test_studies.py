"""Evaluation, profiles, tuning, the GPU, and a user's own candidates."""

import html
import json
import subprocess
import tempfile

import pytest

import helixa
from conftest import LIGHT, assert_same, program, skip


def test_evaluate_gives_the_programs_figures_and_a_page(events, found, tmp_path):
    events.save(tmp_path / "sim")
    found.save(tmp_path / "reco")
    report = helixa.evaluate(events, found)
    assert dict(report) == json.loads(program("evaluate", tmp_path / "sim", tmp_path / "reco", "--json", "--no-report"))
    assert report["efficiency_4_layers"] > 90
    assert "efficiency_4_layers" in repr(report)
    assert "<svg" in report.html
    assert html.escape(report.html) in report._repr_html_()
    strict = helixa.evaluate(tmp_path / "sim", tmp_path / "reco", criteria="min_pt=0.1,min_layers=1", page=False)
    assert strict["criteria_efficiency"] < report["efficiency_4_layers"]
    assert strict._repr_html_() is None


def test_bare_lists_of_hits_are_evaluated(events, found):
    lists = found.track_hits.to_pandas()
    assert helixa.evaluate(events, lists, page=False)["fake"] == helixa.evaluate(events, found, page=False)["fake"]


def test_profile_times_every_stage(events):
    profile = helixa.profile(events, backend="cpu", seconds=0.1, megabytes=1)
    assert profile["events_per_second"] > 0
    assert {"doublets", "fit", "vertices"} <= {stage["name"] for stage in profile["stages"]}


def test_tune_mends_a_bad_cut(events, tmp_path):
    start = {"doublets.min_pt": 5.0}
    tuned = helixa.tune(events, {"doublets.min_pt": [0.5, 5.0]}, settings=start, trials=3, max_fake=50, backend="cpu")
    (tmp_path / "tuned.toml").write_text(tuned["chain_toml"])
    found = helixa.reconstruct(events, chain=tmp_path / "tuned.toml", backend="cpu")
    assert found.info["settings"]["doublets"]["min_pt"] == 0.5
    assert "<svg" in tuned.html


def test_the_gpu_finds_the_tracks_of_the_cpu(events, found):
    if "none found" in program("devices"):
        skip("there is no GPU adapter")
    reconstructor = helixa.Reconstructor(device=0)
    first, other = reconstructor.reconstruct(events), helixa.simulate(events=1, seed=5, settings=LIGHT)
    assert first.info["backend"] == "gpu"
    assert first.track_hits.equals(found.track_hits)
    assert len(reconstructor.reconstruct(other).tracks) > 0
    assert_same(reconstructor.reconstruct(events), first)


def test_edges_have_their_truth(events):
    edges = helixa.reconstruct(events, keep=["doublets"], backend="cpu").doublets.to_pandas().reset_index()
    labels = events.truth.to_pandas().query("particle_id != 0")[["event", "hit_id", "particle_id"]]
    inner, outer = (labels.rename(columns={"hit_id": end}) for end in ("inner", "outer"))
    expected = set(edges.merge(inner).merge(outer)["index"])
    assert expected
    assert set(edges.query("is_true == 1")["index"]) == expected


@pytest.mark.parametrize("as_file", [False, True])
def test_own_candidates_are_fitted(as_file, events, found, tmp_path):
    candidates = found.track_hits.to_pandas().assign(track_id=lambda frame: frame.track_id + 1000)
    if as_file:
        candidates.to_csv(tmp_path / "candidates.csv")
        candidates = tmp_path / "candidates.csv"
    tracks = helixa.reconstruct(events, track_hits=candidates, backend="cpu").tracks
    assert tracks["track_id"].to_pylist() == [track + 1000 for track in found.tracks["track_id"].to_pylist()]
    assert tracks["pt"].to_numpy() == pytest.approx(found.tracks["pt"].to_numpy(), rel=1e-3)


def test_candidates_in_memory_go_with_hits_on_disk(events, found, tmp_path):
    events.save(tmp_path / "sim")
    reconstructor = helixa.Reconstructor(start_from="track_hits", backend="cpu")
    expected = reconstructor.reconstruct(events, found.track_hits)
    assert len(expected.tracks) == len(found.tracks)
    assert_same(reconstructor.reconstruct(tmp_path / "sim", found.track_hits), expected)
    first_event = found.track_hits.to_pandas().query("event == 0")
    assert set(reconstructor.reconstruct(tmp_path / "sim", first_event).tracks["event"].to_pylist()) == {0}
    tables = {"track_hits": found.track_hits, "modules": events.modules}
    assert_same(helixa.reconstruct(tmp_path / "sim", output=tmp_path / "reco", backend="cpu", **tables), expected)


def test_tables_in_memory_need_no_temporary_file_and_no_process(events, found, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    monkeypatch.setenv("TMPDIR", str(tmp_path / "missing"))
    monkeypatch.delattr(subprocess, "Popen")
    assert "<svg" in helixa.evaluate(events, found).html
    assert helixa.profile(events, backend="cpu", seconds=0.1, megabytes=1)["events_per_second"] > 0
    search = {"settings": {"doublets.min_pt": 5}, "trials": 3, "max_fake": 50, "output": tmp_path / "tuned"}
    assert helixa.tune(events, {"doublets.min_pt": [0.5, 5]}, backend="cpu", **search)["chain_toml"]
    assert helixa.reconstruct(events, backend="cpu", output=tmp_path / "reco").info["events"] == 4
    assert sorted(path.name for path in tmp_path.iterdir()) == ["reco", "tuned"]


def test_profile_sweeps_and_writes_its_files(tmp_path):
    files = {"trace": tmp_path / "trace.json", "graph": tmp_path / "graph.dot"}
    quick = {"events": 1, "settings": LIGHT, "backend": "cpu", "seconds": 0.05, "megabytes": 1}
    profile = helixa.profile(sweep="pileup", pileups=[1, 2], **files, **quick)
    assert [len(sweep["points"]) for sweep in profile["sweeps"]] == [2]
    assert all(path.stat().st_size > 0 for path in files.values())


def test_a_test_beam_is_aligned_and_tracked_from_cells(tmp_path):
    cells = helixa.simulate("telescope", events=300, cells=True, settings={"defects.shift": 0.1})
    assert "hits" not in cells
    alignment = helixa.align(cells, tmp_path / "aligned", backend="cpu")
    assert "shift along x" in alignment["weak_modes"]
    found = helixa.reconstruct(cells, modules=tmp_path / "aligned", keep="residuals", backend="cpu")
    assert {"tx", "ty"} <= set(found.tracks.column_names)
    assert len(found.residuals) > 5 * len(found.tracks)
    assert helixa.evaluate(cells, found)["efficiency"] > 98


def test_a_spectrometer_is_measured_in_its_own_scenario():
    assert helixa.measure("spectrometer", events=30, backend="cpu")["p_resolution"] < 0.5
