"""Errors, warnings, threads and Ctrl-C."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
import warnings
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
        (HITS | {"hit_id": pa.array([1, 2.0**25], pa.float32())}, "`hit_id` .* has lost its last digits"),
        (HITS | {"x": [2.9, 6.8], "z": [0.1, 0.2]}, "--unit cm"),
        (HITS | {"x": [29.0]}, "hits: cannot read"),
        ({"x": [29.0], "y": [0.0]}, "no column `z`"),
        (3, "cannot read a value of type int"),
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
        (lambda: helixa.simulate(events_per_file=1), "stay in memory"),
        (lambda: helixa.simulate(events=-1), "`events` must be an integer from 0"),
        (lambda: helixa.simulate(events=2**32), "`events` must be at most"),
        (lambda: helixa.simulate(detector=3), "`detector` must be the name of a preset"),
        (lambda: helixa.simulate(settings={"collisions.pileup": None}), "`collisions.pileup` cannot be None"),
        (lambda: helixa.simulate(settings={"collisions.pileup": 2**70}), "`collisions.pileup` cannot be"),
        (lambda: helixa.Reconstructor("cms-pixel", backend="cuda"), "one of auto, gpu, cpu"),
        (lambda: helixa.Reconstructor("cms-pixel", threads=0), "from 1 to"),
        (lambda: helixa.Reconstructor(start_from="hits"), "`seeds` or `track_hits`"),
        (lambda: helixa.tune(HITS, ["doublets.min_pt"], max_fake="low"), "`max_fake=low`"),
        (lambda: helixa.Reconstructor("cms-pixel", settings={"doublets.min_pt": -1}), "doublets.min_pt"),
        (lambda: helixa.reconstruct(HITS), "--detector"),
        (lambda: helixa.profile(chain="nothing"), "unknown chain `nothing`"),
        (lambda: helixa.profile(seconds="long"), "`seconds` must be a number"),
        (lambda: helixa.evaluate(HITS, HITS), "truth"),
        (lambda: helixa.read("nowhere"), "no such folder"),
    ],
)
def test_bad_arguments_are_value_errors(call, message):
    with pytest.raises(ValueError, match=message) as raised:
        call()
    assert isinstance(raised.value, helixa.InputError)


@pytest.mark.parametrize("kind", [TypeError, helixa.InputError])
def test_a_misspelt_keyword_is_named(kind):
    with pytest.raises(kind, match="evnts"):
        helixa.simulate(evnts=1)


def test_other_failures_are_not_the_inputs_fault():
    # A process looks for GPU drivers only once, so they are hidden from a new one.
    code = "import helixa; helixa.Reconstructor('cms-pixel', backend='gpu')"
    environment = os.environ | {"WGPU_BACKEND": "none"}
    ran = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
    assert "HelixaError: no GPU found" in ran.stderr


def test_a_work_limit_warns_at_the_callers_line(events):
    with pytest.warns(helixa.HelixaWarning) as caught:
        found = helixa.reconstruct(events, backend="cpu", settings={"doublets.max_per_event": 10})
    assert "work limit" in str(caught[0].message)
    assert caught[0].filename == __file__
    assert len(found.info["stopped_events"]) == 4


def test_each_data_set_with_hits_but_no_truth_warns(reconstructor):
    with warnings.catch_warnings(record=True) as caught:
        # Python's default is to show the same text from the same line only once.
        warnings.simplefilter("default")
        for seed in (1, 2):
            events = helixa.simulate(events=2, seed=seed, settings=LIGHT)
            incomplete = events.replace(truth=events.truth.to_pandas().query("event == 0"))
            helixa.evaluate(incomplete, reconstructor.reconstruct(events), page=False)
            assert sum("no row in `truth`" in str(warning.message) for warning in caught) == seed


def test_a_warning_that_is_an_error_leaves_the_reconstructor_usable(events, found, reconstructor):
    with pytest.raises(helixa.HelixaWarning, match="have no hit"):
        reconstructor.reconstruct(events.replace(hits=events.hits.to_pandas().query("event != 2")))
    assert_same(reconstructor.reconstruct(events), found)


def test_other_messages_are_logged(caplog):
    with caplog.at_level("INFO", logger="helixa"):
        helixa.Reconstructor("cms-pixel", backend="cpu", threads=1)
    assert "backend: cpu, threads: 1" in caplog.messages


def test_threads_share_a_reconstructor(events, found, reconstructor):
    with ThreadPoolExecutor(3) as pool:
        for result in pool.map(reconstructor.reconstruct, [events] * 3):
            assert_same(result, found)


def in_forked_child(work):
    """Returns what `work` returns, or its error as text."""

    def report():
        try:
            results.put(work())
        except helixa.HelixaError as error:
            results.put(str(error))

    context = multiprocessing.get_context("fork")
    results = context.Queue()
    child = context.Process(target=report, daemon=True)
    child.start()
    result = results.get(timeout=120)
    child.join()
    return result


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_works_on_the_cpu_and_is_refused_what_would_hang(events, found, reconstructor):
    def count_fakes():
        simulated = helixa.simulate(events=4, settings=LIGHT)
        return helixa.evaluate(simulated, helixa.reconstruct(simulated, backend="cpu"))["details"]["fake"]

    expected = helixa.evaluate(events, found)["details"]["fake"]
    assert in_forked_child(count_fakes) == expected
    assert "spawn" in in_forked_child(lambda: reconstructor.reconstruct(events))
    helixa.Reconstructor(backend="auto")
    assert "spawn" in in_forked_child(lambda: helixa.reconstruct(events))


def many(hits, copies):
    """Returns copies of the first event, which share its memory."""
    first = pa.Table.from_pandas(hits.to_pandas().query("event == 0")[["x", "y", "z"]], preserve_index=False)
    return pa.concat_tables(first.append_column("event", pa.repeat(n, len(first))) for n in range(copies))


ENDLESS = {
    "simulate": lambda events, folder: helixa.simulate(events=10**9, settings=LIGHT),
    "output": lambda events, folder: helixa.simulate(events=10**9, settings=LIGHT, output=folder),
    "profile": lambda events, folder: helixa.profile(events, seconds=10**5, backend="cpu", megabytes=1),
    "tune": lambda events, folder: helixa.tune(events, ["doublets.min_pt"], trials=10**5, backend="cpu"),
}


@pytest.fixture
def ctrl_c():
    """A process that a shell starts in the background ignores Ctrl-C, and endless work would then never end."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("ctrl_c")
@pytest.mark.parametrize("name", ENDLESS)
def test_ctrl_c_ends_endless_work(name, events, tmp_path):
    # The timer's thread can send the signal only if the work has released the GIL.
    threading.Timer(1.0, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        ENDLESS[name](events, tmp_path)
    assert not (tmp_path / "run.json").exists()


@pytest.mark.usefixtures("ctrl_c")
def test_ctrl_c_ends_a_reconstruction_early_and_leaves_it_usable(events, found):
    reconstructor = helixa.Reconstructor("cms-pixel", backend="cpu", threads=1)
    start = time.process_time()
    reconstructor.reconstruct(many(events.hits, 50))
    work_of_50 = time.process_time() - start

    def press_ctrl_c():
        while not reconstructor._runner.lock.locked():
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
