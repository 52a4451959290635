"""Sharded runs, alone and on a Dask cluster."""

import json
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow.csv
import pytest
from distributed import Client, LocalCluster

import helixa
from conftest import LIGHT, assert_same, program, reference_data
from helixa._sharding import worker
from helixa._sharding.worker import choose_device

SAMPLE = helixa.Sample(events=4, settings=LIGHT)
PATIENCE_S = 300


def records(output):
    return [json.loads(path.read_text()) for path in sorted(output.glob("shards/*[0-9]/record.json"))]


def test_a_single_shard_starts_from_a_file_of_candidates(events, found, tmp_path):
    found.save(tmp_path / "found")
    start = {"from": f"track_hits={tmp_path / 'found/track_hits.parquet'}"}
    run = helixa.run(SAMPLE, tmp_path / "out", backend="cpu", **start)
    assert_same(run.reconstruction, helixa.Reconstructor(backend="cpu", **start).reconstruct(events))


def test_shards_add_up_to_the_single_run(events, found, tmp_path):
    run = helixa.run(SAMPLE, tmp_path, events_per_shard=3, backend="cpu", criteria="min_pt=2")
    assert (run.shards, run.computed) == (2, [0, 1])
    assert_same(run.simulation, events)
    assert_same(run.reconstruction, found)
    assert dict(run.figures) == dict(helixa.evaluate(events, found, criteria="min_pt=2", page=False))
    assert len({record["reconstructor"] for record in records(tmp_path)}) == 1
    printed = json.loads(program("evaluate", tmp_path / "sim", tmp_path / "reco", "--json"))
    assert printed["details"]["fake"] == run.figures["details"]["fake"]
    assert_same(helixa.reconstruct(tmp_path / "sim", backend="cpu"), found)


@pytest.mark.parametrize("form", ["parts", "csv"])
def test_a_folder_is_cut_into_shards(form, events, found, tmp_path):
    source, options = tmp_path / "input", {}
    if form == "parts":
        helixa.simulate(events=4, settings=LIGHT, output=source, events_per_file=3)
    else:
        source.mkdir()
        for name, table in events.items():
            pyarrow.csv.write_csv(table.take(list(range(len(table)))[::-1]), source / f"{name}.csv")
        options = {"detector": "cms-pixel"}
    run = helixa.run(source, tmp_path / "out", events_per_shard=2, backend="cpu", **options)
    assert_same(run.reconstruction, found)
    assert dict(run.figures) == dict(helixa.evaluate(source, run.reconstruction, page=False))


@pytest.mark.parametrize("folder", ["muons", "muons/parquet"])
def test_files_of_acts_are_cut_into_shards(folder, tmp_path):
    source, options = (
        reference_data("acts-generic") / folder,
        {"detector": "trackml", "chain": "seeds-acts", "backend": "cpu"},
    )
    run = helixa.run(source, tmp_path, events_per_shard=6, **options)
    assert run.shards > 1
    assert_same(run.reconstruction, helixa.reconstruct(source, **options))
    assert dict(run.figures) == dict(helixa.evaluate(source, run.reconstruction, page=False))


def test_another_job_needs_force_and_never_takes_its_input(tmp_path):
    first = helixa.run(SAMPLE, tmp_path, backend="cpu", evaluate=False)
    assert first.figures is None
    tighter = {"backend": "cpu", "settings": {"doublets.min_pt": 2}}
    with pytest.raises(helixa.InputError, match="force=True"):
        helixa.run(SAMPLE, tmp_path, **tighter)
    with pytest.raises(helixa.InputError, match="holds the input"):
        helixa.run(tmp_path / "reco", tmp_path, chain="vertices", force=True)
    (tmp_path / "reco/notes.txt").write_text("mine")
    for mistake in ({"chain": "nothing"}, {"criteria": "nothing"}, {"events_per_shard": 0.5}):
        with pytest.raises(helixa.InputError, match=r"nothing|events_per_shard"):
            helixa.run(SAMPLE, tmp_path, force=True, **mistake)
    before = len(first.reconstruction.tracks)
    assert 0 < len(helixa.run(tmp_path / "sim", tmp_path, force=True, **tighter).reconstruction.tracks) < before
    assert len(helixa.read(tmp_path / "sim").hits) > 0
    assert (tmp_path / "reco/notes.txt").exists()


def test_a_change_in_an_extended_file_is_another_job(tmp_path):
    (tmp_path / "base.toml").write_text("extends = 'ca'")
    (tmp_path / "derived.toml").write_text("extends = 'base.toml'")
    helixa.run(SAMPLE, tmp_path / "out", chain=tmp_path / "derived.toml", backend="cpu")
    (tmp_path / "base.toml").write_text("extends = 'ca'\ndoublets.min_pt = 2")
    with pytest.raises(helixa.InputError, match="another run"):
        helixa.run(SAMPLE, tmp_path / "out", chain=tmp_path / "derived.toml", backend="cpu")


def test_dicts_and_tables_are_part_of_the_job(events, found, tmp_path):
    sample = helixa.Sample(detector={"extends": "cms-pixel"}, scenario={"extends": "ttbar-pu50"} | LIGHT, events=4)
    options = {"chain": {"extends": "ca"}, "backend": "cpu", "evaluate": False}
    assert_same(helixa.run(sample, tmp_path, modules=events.modules, **options).reconstruction, found)
    assert helixa.run(sample, tmp_path, modules=events.modules, threads=1, **options).computed == []
    shifted = events.modules.to_pandas().assign(center_z=lambda modules: modules.center_z + 0.01)
    with pytest.raises(helixa.InputError, match="another run"):
        helixa.run(sample, tmp_path, modules=shifted, **options)


def test_the_warnings_of_shards_reach_every_call(tmp_path):
    for computed in ([0, 1], []):
        with pytest.warns(helixa.HelixaWarning) as caught:
            run = helixa.run(SAMPLE, tmp_path, events_per_shard=2, backend="cpu", set="doublets.max_per_event=10")
        assert run.computed == computed
        assert any("event 2" in str(warning.message) for warning in caught)
        assert any("event 2" in warning for warning in run.reconstruction.info["warnings"])


def test_a_folder_takes_one_run_at_a_time(tmp_path, monkeypatch):
    def intrude(*arguments, **options):
        with pytest.raises(helixa.InputError, match="another run is writing"):
            helixa.run(helixa.Sample(seed=2), tmp_path, force=True)
        with pytest.raises(helixa.InputError, match="another run is writing"):
            helixa.simulate(events=1, output=tmp_path / "sim", force=True)
        return work(*arguments, **options)

    work = worker.work
    monkeypatch.setattr(worker, "work", intrude)
    assert helixa.run(SAMPLE, tmp_path, backend="cpu").computed == [0]


@pytest.mark.parametrize("lost", ["shards/000001/figures.json", "shards/000000/record.json", "sim/modules.parquet"])
def test_any_lost_file_is_made_again(lost, events, tmp_path):
    figures = helixa.run(SAMPLE, tmp_path, events_per_shard=2, backend="cpu").figures
    (tmp_path / lost).write_text("") if "record" in lost else (tmp_path / lost).unlink()
    run = helixa.run(SAMPLE, tmp_path, events_per_shard=2, backend="cpu")
    assert dict(run.figures) == dict(figures)
    assert_same(run.simulation, events)


def test_a_bad_row_names_its_shard(events, tmp_path):
    hits = events.hits.to_pandas().astype({"event": str})
    hits.loc[len(hits) - 1, "x"] = None
    events.replace(hits=hits).save(tmp_path / "input")
    with pytest.raises(helixa.InputError, match=r"shard 1, events 2 to 3 .*`x`"):
        helixa.run(tmp_path / "input", tmp_path / "out", events_per_shard=2, backend="cpu")


def test_a_stop_at_any_rename_is_resumed(found, tmp_path, monkeypatch):
    def run():
        return helixa.run(SAMPLE, tmp_path, events_per_shard=2, backend="cpu", evaluate=False)

    def counted(rename):
        def rename_unless_stopped(path, target):
            if not next(allowed, False):
                raise KeyboardInterrupt
            return rename(path, target)

        return rename_unless_stopped

    run()
    (tmp_path / "reco/tracks/part-000000.parquet").unlink()
    monkeypatch.setattr(Path, "rename", counted(Path.rename))
    for renames in range(1, 100):
        allowed = iter([True] * renames)
        try:
            assert_same(run().reconstruction, found)
            break
        except KeyboardInterrupt:
            assert not (tmp_path / "reco/run.json").exists()
    assert 2 < renames < 99


@pytest.fixture
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        LocalCluster(processes=True, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_a_cluster_survives_a_killed_worker(client, tmp_path):
    sample, output = helixa.Sample(events=16, settings=LIGHT), tmp_path / "out"
    events = helixa.simulate(events=16, settings=LIGHT)
    found = helixa.reconstruct(events, backend="cpu")
    figures = dict(helixa.evaluate(events, found, page=False))

    def run():
        result = helixa.run(sample, output, client=client, events_per_shard=1, backend="cpu")
        assert_same(result.simulation, events)
        assert_same(result.reconstruction, found)
        assert dict(result.figures) == figures
        return result.computed

    def kill_a_worker_that_has_done_a_shard():
        deadline = time.monotonic() + PATIENCE_S
        while not (done := records(output)):
            assert time.monotonic() < deadline
            time.sleep(0.005)
        victim = int(done[0]["reconstructor"].split("-")[0])
        assert victim in workers
        os.kill(victim, signal.SIGKILL)
        return victim, len(records(output))

    workers = set(client.run(os.getpid).values())
    with ThreadPoolExecutor(1) as pool:
        killing = pool.submit(kill_a_worker_that_has_done_a_shard)
        assert run() == list(range(16))
    victim, done_at_the_kill = killing.result()
    assert done_at_the_kill < 14
    assert victim not in client.run(os.getpid).values()
    reconstructors = {record["reconstructor"] for record in records(output)}
    assert len(reconstructors) == len({name.split("-")[0] for name in reconstructors}) >= 2

    (output / "reco/vertices/part-000003.parquet").unlink()
    (output / "sim/hits/part-000011.parquet").write_bytes(b"cut short")
    kept = (output / "reco/tracks/part-000004.parquet").stat()
    assert run() == [3, 11]
    assert (output / "reco/tracks/part-000004.parquet").stat().st_mtime_ns == kept.st_mtime_ns
    assert run() == []
    assert not list(output.rglob("*.partial"))

    with pytest.raises(helixa.InputError, match="--device 99"):
        helixa.run(sample, tmp_path / "bad", client=client, device=99)


def test_workers_are_spread_over_the_gpus():
    assert [choose_device(name, [0, 1]) for name in ("0", "1", "2", "SLURMCluster-7-1", "alone")] == [0, 1, 0, 1, 0]
    assert [choose_device(name, [2, 3]) for name in ("0", "1")] == [2, 3]
    assert choose_device("1", [3]) is None
    assert choose_device("1", []) is None
