"""The whole loop in one call."""

import json
import math

import pytest

import helixa
from conftest import LIGHT, program


def test_measure_gives_the_figures_of_the_three_steps_and_writes_nothing(events, found, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    measured = helixa.measure(events=4, settings=LIGHT, backend="cpu")
    figures = dict(measured)
    assert figures.pop("events_per_second") > 0
    assert figures == dict(helixa.evaluate(events, found, page=False))
    assert measured.info["events"] == 4
    assert "<svg" in measured.html
    assert not list(tmp_path.iterdir())


def test_the_histograms_are_the_reports_plots(tmp_path):
    settings = LIGHT | {"doublets.min_pt": 1.0}
    choices = {"seed": 3, "first_event": 2, "chain": "ca-early", "criteria": "all", "backend": "cpu"}
    measured = helixa.measure(events=3, settings=settings, page=False, **choices)
    assert measured.html is None
    options = [f"--set={key}={value}" for key, value in settings.items()]
    options += [f"--{key.replace('_', '-')}={value}" for key, value in choices.items()]
    program("run", "--events=3", "--no-tables", "-o", tmp_path, *options)
    plots = json.loads((tmp_path / "report.json").read_text())["plots"]
    for name in ["efficiency_vs_pt", "efficiency_vs_eta", "fake_vs_phi", "duplicate_vs_pt"]:
        histogram = measured.histograms[name]
        bins = zip(histogram.edges[:-1], histogram.edges[1:], histogram.denominators, histogram.percent, strict=True)
        filled = [[low, high, entries, percent] for low, high, entries, percent in bins if entries]
        points = plots[name]["series"][0]["points"]
        assert filled == [pytest.approx([*point["bin"], point["entries"], point["y"]]) for point in points]


def test_an_empty_bin_has_no_rate():
    half, empty = helixa.Histogram([0.0, 1.0, 2.0], [2, 0], [4, 0]).percent
    assert half == 50
    assert math.isnan(empty)


def test_measure_warns_of_stopped_events_and_refuses_a_chain_without_tracks():
    with pytest.warns(helixa.HelixaWarning):
        measured = helixa.measure(scenario="muons", events=2, set="doublets.max_per_event=5", backend="cpu", page=False)
    assert [stopped["event"] for stopped in measured.info["stopped_events"]] == [0, 1]
    with pytest.raises(helixa.InputError, match="finds none"):
        helixa.measure(events=1, chain="vertices", backend="cpu")
