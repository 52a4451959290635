"""Simulates particle collisions, and reconstructs tracks and vertices on any GPU or none.

>>> events = helixa.simulate("cms-pixel", "ttbar-pu50", events=10)
>>> found = helixa.reconstruct(events)
>>> found.tracks.to_pandas()
>>> helixa.evaluate(events, found)["efficiency_4_layers"]

`measure` does all three steps in one call, without tables, and is by far the quickest way to such figures.

Units are mm, GeV, T and rad. `chain_settings`, `detector_settings` and `scenario_settings` list what can be changed.
"""

import os
import sys

from ._alignment import align
from ._design import detector
from ._edm4hep import read_edm4hep
from ._graphs import Graph, Graphs, graphs
from ._histograms import Histogram
from ._measurement import Measurement, measure
from ._messages import HelixaError, HelixaWarning, InputError
from ._native import VERSION as __version__
from ._reconstruction import Reconstructor, reconstruct
from ._reports import Report
from ._settings import Setting, chain_settings, detector_settings, scenario_settings
from ._sharding import Run, run
from ._simulation import Sample, simulate
from ._studies import evaluate, profile, tune
from ._tables import Tables, read

__all__ = [
    "Graph",
    "Graphs",
    "HelixaError",
    "HelixaWarning",
    "Histogram",
    "InputError",
    "Measurement",
    "Reconstructor",
    "Report",
    "Run",
    "Sample",
    "Setting",
    "Tables",
    "__version__",
    "align",
    "chain_settings",
    "detector",
    "detector_settings",
    "evaluate",
    "graphs",
    "measure",
    "profile",
    "read",
    "read_edm4hep",
    "reconstruct",
    "run",
    "scenario_settings",
    "simulate",
    "tune",
]

# Without a desktop, Mesa's device-selection layer prints a line that looks like our error.
if sys.platform == "linux" and "XDG_RUNTIME_DIR" not in os.environ:
    os.environ.setdefault("NODEVICE_SELECT", "1")
