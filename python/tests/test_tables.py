"""Tables in and out."""

import gc
import pickle

import awkward as ak
import numpy as np
import polars as pl
import pyarrow as pa
import pytest
import uproot

import helixa
from conftest import LIGHT, assert_same, examples, program


def test_memory_gives_what_the_program_writes(events, found, tmp_path):
    program("simulate", "--events", 4, "--set", "collisions.pileup=1", "-o", tmp_path / "sim")
    program("reconstruct", tmp_path / "sim", "--backend", "cpu", "-o", tmp_path / "reco")
    assert_same(events, helixa.read(tmp_path / "sim"))
    assert_same(found, helixa.read(tmp_path / "reco"))
    assert_same(found, helixa.reconstruct(tmp_path / "sim", backend="cpu"))
    assert found.info["settings"] == helixa.read(tmp_path / "reco").info["settings"]


def test_output_streams_to_a_folder(events, found, tmp_path):
    stored = helixa.simulate(events=4, settings=LIGHT, output=tmp_path / "sim", events_per_file=3)
    assert len(list((tmp_path / "sim/hits").iterdir())) == 2
    assert_same(stored, events)
    for index, source in enumerate([stored, events]):
        assert_same(helixa.reconstruct(source, backend="cpu", output=tmp_path / f"reco{index}"), found)


def test_saved_tables_are_the_programs_input(events, found, tmp_path):
    events.save(tmp_path / "sim")
    program("reconstruct", tmp_path / "sim", "--backend", "cpu", "-o", tmp_path / "reco")
    assert_same(helixa.read(tmp_path / "reco"), found)
    with pytest.raises(helixa.InputError, match="this exists"):
        found.save(tmp_path / "sim")
    assert_same(helixa.read(tmp_path / "sim"), events)
    assert_same(pickle.loads(pickle.dumps(found)), found)


def unaligned(column):
    values = column.to_numpy()
    return pa.Array.from_buffers(column.type, len(values), [None, pa.py_buffer(b"\0" + values.tobytes())[1:]])


FORMS = {
    "pandas": lambda hits: hits.to_pandas(),
    "polars": pl.from_arrow,
    "numpy": lambda hits: {name: hits[name].to_numpy() for name in hits.column_names},
    "records": lambda hits: hits.to_pandas().to_records(index=False),
    "swapped": lambda hits: {name: hits[name].to_numpy().astype(">f8") for name in hits.column_names},
    "doubles": lambda hits: hits.to_pandas().astype(float),
    "narrow": lambda hits: hits.to_pandas().astype({"event": "uint8", "layer": "category", "size_v": "Int16"}),
    "indexed": lambda hits: hits.to_pandas().set_index(["event", "hit_id"]),
    "stacked": lambda hits: hits.to_pandas().set_index("event", append=True),
    "shuffled": lambda hits: hits.to_pandas().sample(frac=1, random_state=1),
    "headers": lambda hits: hits.to_pandas().rename(columns=lambda name: f" {name.upper()}"),
    "text": lambda hits: hits.to_pandas().assign(comment="fine", hit_id=lambda frame: frame.hit_id.astype(str)),
    "sliced": lambda hits: pa.concat_tables([hits[:0], hits[:7], hits[7:1001], hits[1001:]]),
    "unaligned": lambda hits: pa.table({name: unaligned(hits[name]) for name in hits.column_names}),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_kind_of_table_gives_the_same(form, events, found, reconstructor):
    tables = {"hits": FORMS[form](events.hits), "modules": events.modules.to_pandas()}
    assert_same(reconstructor.reconstruct(tables), found)


def test_positions_alone_are_enough(events, found, reconstructor):
    first = events.hits.to_pandas().query("event == 0")
    tracks = reconstructor.reconstruct(first[["x", "y", "z"]]).tracks
    assert len(tracks) == pytest.approx(len(found.tracks.to_pandas().query("event == 0")), rel=0.2)


def test_no_rows_give_empty_tables_with_their_columns(events, found, reconstructor):
    empty = reconstructor.reconstruct(events.hits[:0])
    assert len(empty.tracks) == 0
    assert empty.tracks.schema == found.tracks.schema


def test_a_list_of_tracks_gives_vertices():
    z0 = np.repeat([-20.0, 30.0], 10) + np.random.default_rng(1).normal(0, 0.01, 20)
    tracks = {"event": [0] * 20, "track_id": range(20), "z0": z0, "var_z0": [1e-4] * 20, "pt": [1.0] * 20}
    vertices = helixa.reconstruct(tracks, chain="vertices", backend="cpu").vertices
    assert sorted(vertices["z"].to_pylist()) == pytest.approx([-20, 30], abs=0.02)


def test_results_are_not_copied_and_outlive_their_tables():
    before = pa.total_allocated_bytes()
    events = helixa.simulate(events=2, settings=LIGHT)
    assert pa.total_allocated_bytes() == before
    x, copy = events.hits["x"], events.hits["x"].to_pylist()
    del events
    gc.collect()
    helixa.simulate(events=2, seed=2, settings=LIGHT)
    assert x.to_pylist() == copy


def test_nested_settings_change_only_what_they_name(events):
    assert_same(helixa.simulate(events=4, settings={"collisions": {"pileup": 1}}), events)


def test_a_folder_that_has_changed_or_lost_a_part_is_noticed(tmp_path):
    first = helixa.simulate(scenario="muons", events=3, output=tmp_path, events_per_file=1)
    helixa.simulate(scenario="muons", events=3, seed=2, output=tmp_path, events_per_file=1)
    for use in (lambda: first.hits, lambda: helixa.reconstruct(first)):
        with pytest.raises(helixa.InputError, match="a later run"):
            use()
    (tmp_path / "hits/part-000002.parquet").unlink()
    with pytest.raises(helixa.InputError, match=r"part-000002\.parquet: this is missing"):
        helixa.read(tmp_path)
    with pytest.raises(helixa.InputError, match=r"part-000002\.parquet: this part is missing"):
        helixa.reconstruct(tmp_path, backend="cpu")


def test_simulated_events_that_have_lost_their_hits_warn(events, reconstructor):
    with pytest.warns(helixa.HelixaWarning, match="1 of 4 events have no hit"):
        reconstructor.reconstruct(events.replace(hits=events.hits.to_pandas().query("event != 2")))


def test_awkward_and_root_as_documented(events, reconstructor, tmp_path, monkeypatch):
    hits = events.hits.to_pandas().query("event % 2 == 0 or hit_id == 0")
    found = reconstructor.reconstruct(events.replace(hits=hits))
    monkeypatch.chdir(tmp_path)
    exec(next(code for code in examples() if "awkward" in code), names := {"found": found})
    assert [count > 0 for count in ak.num(names["tracks"]).tolist()] == [True, False, True, False]
    assert ak.all(names["tracks"][2].event == 2)
    assert uproot.open("tracks.root")["tracks"]["pt"].array().tolist() == found.tracks["pt"].to_pylist()
