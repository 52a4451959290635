"""Errors, warnings, threads and Ctrl-C."""

import multiprocessing
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

import helixa
from conftest import LIGHT, assert_same

HITS = {"x": [29.0, 68.0], "y": [0.0, 0.0], "z": [1.0, 2.0]}


@pytest.mark.parametrize(
    ("hits", "message"),
    [
        (HITS | {"y": [0.0, None]}, "hits, row 2: `y` must be a finite number"),
        (HITS | {"z": ["far", "near"]}, "hits, row 1: `z` must be a finite number"),
        (HITS | {"event": [0, -1]}, "hits, row 2: `event` must be a whole number from 0, not -1"),
        (HITS | {"hit_id": [3, 3]}, "hit_id 3 is also at hits, row 1"),
        (HITS | {"hit_id": pa.array([1, 2.0**25], pa.float32())}, "`hit_id` has floats of 32 bits"),
        (HITS | {"x": [2.9, 6.8], "z": [0.1, 0.2]}, "--unit cm"),
        (HITS | {"x": [29.0]}, "hits: cannot read"),
        ({"x": [29.0], "y": [0.0]}, "no column `z`"),
        (3, "cannot read a int"),
        ("nowhere", "nowhere: no such file"),
    ],
)
def test_bad_tables_are_exceptions(hits, message, reconstructor):
    with pytest.raises(helixa.InputError, match=message):
        reconstructor.reconstruct(hits)
    assert len(reconstructor.reconstruct(HITS).tracks) == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: helixa.simulate("cms-pixels"), "unknown detector `cms-pixels`"),
        (lambda: helixa.simulate(evnts=1), "--events"),
        (lambda: helixa.simulate(events_per_file=1), "stay in memory"),
        (lambda: helixa.simulate(events=-1), "--events"),
        (lambda: helixa.Reconstructor("cms-pixel", settings={"doublets.min_pt": -1}), "doublets.min_pt"),
        (lambda: helixa.reconstruct(HITS), "--detector"),
        (lambda: helixa.profile(chain="nothing"), "unknown chain `nothing`"),
        (lambda: helixa.profile(secnds=1), "--seconds"),
        (lambda: helixa.evaluate(HITS, HITS), "^input: no truth"),
        (lambda: helixa.read("nowhere"), "no such folder"),
    ],
)
def test_bad_arguments_are_value_errors(call, message):
    with pytest.raises(ValueError, match=message) as raised:
        call()
    assert isinstance(raised.value, helixa.InputError)


def test_other_failures_are_not_the_inputs_fault(monkeypatch):
    monkeypatch.setenv("WGPU_BACKEND", "none")
    with pytest.raises(helixa.HelixaError, match="no GPU found") as raised:
        helixa.profile(backend="gpu", events=1, settings=LIGHT)
    assert not isinstance(raised.value, helixa.InputError)


def test_a_work_limit_warns_at_the_callers_line(events):
    with pytest.warns(helixa.HelixaWarning) as caught:
        found = helixa.reconstruct(events, backend="cpu", settings={"doublets.max_per_event": 10})
    assert "work limit" in str(caught[0].message)
    assert caught[0].filename == __file__
    assert len(found.info["stopped_events"]) == 4


def test_threads_share_a_reconstructor(events, found, reconstructor):
    with ThreadPoolExecutor(3) as pool:
        for own in pool.map(reconstructor.reconstruct, [events] * 3):
            assert_same(own, found)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_gets_an_error_and_does_not_hang(reconstructor):
    with multiprocessing.get_context("fork").Pool(1) as pool, pytest.raises(helixa.HelixaError, match="spawn"):
        pool.apply_async(helixa.simulate, kwds={"events": 1}).get(timeout=60)


def many(hits, copies):
    """Copies of the first event, which share its memory."""
    first = pa.Table.from_pandas(hits.to_pandas().query("event == 0")[["x", "y", "z"]], preserve_index=False)
    return pa.concat_tables(first.append_column("event", pa.repeat(n, len(first))) for n in range(copies))


ENDLESS = {
    "simulate": lambda *_: helixa.simulate(events=10**9, settings=LIGHT),
    "profile": lambda *_: helixa.profile(seconds=10**5, backend="cpu", events=1, megabytes=1, settings=LIGHT),
}


@pytest.mark.parametrize("name", ENDLESS)
def test_ctrl_c_ends_endless_work(name):
    # The timer's thread needs the GIL to send the signal.
    threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        ENDLESS[name]()
    with pytest.raises(ChildProcessError):
        os.waitpid(-1, os.WNOHANG)


def test_ctrl_c_ends_a_reconstruction_early_and_leaves_it_usable(events, found):
    reconstructor = helixa.Reconstructor("cms-pixel", backend="cpu", threads=1)
    start = time.process_time()
    reconstructor.reconstruct(many(events.hits, 50))
    work_of_50 = time.process_time() - start

    def press_ctrl_c():
        while not reconstructor._lock.locked():
            time.sleep(0.001)
        time.sleep(0.05)
        started.append(time.process_time())
        os.kill(os.getpid(), signal.SIGINT)

    hits, started = many(events.hits, 20_000), []
    threading.Thread(target=press_ctrl_c, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        reconstructor.reconstruct(hits)
    assert time.process_time() - started[0] < 200 * work_of_50
    assert_same(reconstructor.reconstruct(events), found)
