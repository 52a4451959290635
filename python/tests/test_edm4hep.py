import awkward as ak
import mmh3
import numpy as np
import pandas as pd
import pytest
import uproot

import helixa
from conftest import reference_data
from helixa._edm4hep.podio import Collections, decode_cells


def sample(name):
    return reference_data(f"outside/edm4hep/{name}.root")


def test_cld_s_file_gives_the_converted_hits_and_truth():
    folder = reference_data("outside/cld-geant4")
    events = helixa.read_edm4hep(sample("cld-higgs-rec-ttree"), folder / "detector.toml")
    hits, truth, particles = (pd.read_csv(folder / f"{name}.csv.gz") for name in ("hits", "truth", "particles"))
    expected = hits.merge(truth).sort_values(["module_id", "t", "x"])
    read = events.hits.to_pandas().merge(events.truth.to_pandas()).sort_values(["module_id", "t", "x"])
    columns = expected.columns.drop("hit_id")
    np.testing.assert_allclose(read[columns].astype(float), expected[columns], rtol=0, atol=1e-3)
    with_hits = events.particles.to_pandas().query("n_hits > 0")
    np.testing.assert_allclose(with_hits[particles.columns].astype(float), particles, rtol=0, atol=1e-3)

    found = helixa.reconstruct(events, folder / "detector.toml", backend="cpu")
    assert helixa.evaluate(events, found, criteria="all,min_pt=0.1,min_layers=4")["criteria_efficiency"] >= 80


def test_simulated_hits_are_read_with_a_warning_and_tracked_in_the_preset():
    with pytest.warns(helixa.HelixaWarning, match="only simulated hits"):
        events = helixa.read_edm4hep(sample("odd-pions-ttree"), "odd")
    assert events.hits.to_pandas().groupby("layer").z.count().max() >= 8
    part = helixa.read_edm4hep(sample("odd-pions-ttree"), "odd", simulated=True, first_event=3, events=2)
    pd.testing.assert_frame_equal(
        part.truth.to_pandas(), events.truth.to_pandas().query("3 <= event < 5").reset_index(drop=True)
    )
    found = helixa.reconstruct(events, "odd", backend="cpu")
    assert helixa.evaluate(events, found, page=False)["efficiency_4_layers"] >= 80


def test_a_tree_and_an_rntuple_give_the_same():
    # Their dummy covariance is not positive.
    with pytest.warns(helixa.HelixaWarning, match="no error along u or v"):
        files = [sample(f"example-{kind}") for kind in ("ttree", "rntuple")]
        tree, rntuple = (helixa.read_edm4hep(file, collections="TrackerHit3DCollection") for file in files)
    assert helixa.read_edm4hep(files[1], simulated=True).hits["x"].to_pylist() == [47] * 3
    assert tree.hits["x"].to_pylist() == [48] * 3
    assert tree.truth["particle_id"].to_pylist() == [1] * 3
    assert dict(tree) == dict(rntuple)


def test_the_number_of_a_collection_is_the_hash_of_its_name():
    with uproot.open(sample("example-ttree")) as file:
        numbers = Collections(file, "", 0, None)._ids
    assert len(numbers) > 10
    assert numbers == {name: mmh3.hash(name, signed=False) for name in numbers}


def test_what_is_missing_is_named(tmp_path):
    with pytest.raises(helixa.InputError, match=r"no tracker hits `Pixels`.* MCParticleCollection \(MCParticle\)"):
        helixa.read_edm4hep(sample("example-rntuple"), collections="Pixels")
    with pytest.raises(helixa.InputError, match=r"no layer for the hits of system \d+, side"):
        helixa.read_edm4hep(sample("cld-higgs-rec-ttree"), "cms-pixel")


def test_other_files_are_refused(tmp_path):
    path = tmp_path / "other.root"
    for tree, message in [("tracks", "this one holds tracks"), ("events", "no tracker hits.* energy")]:
        with uproot.recreate(path) as file:
            file[tree] = {"energy": ak.Array([[1.0], []])}
        with pytest.raises(helixa.InputError, match=message):
            helixa.read_edm4hep(path)
    path.write_text("x,y,z\n" * 100)
    for file in (path, tmp_path / "absent.root"):
        with pytest.raises(helixa.InputError, match="cannot read this as a ROOT file"):
            helixa.read_edm4hep(file)


def test_cell_ids_are_split_as_they_were_packed():
    random = np.random.default_rng(1)
    system, side, x = random.integers(0, 32, 99), random.integers(-2, 2, 99), random.integers(-2048, 2048, 99)
    ids = (system | (side & 3) << 5 | (x & 4095) << 32).astype(np.uint64)
    fields = decode_cells(ids, "system:5,side:-2,x:32:-12")
    np.testing.assert_array_equal([fields["system"], fields["side"], fields["x"]], [system, side, x])
