"""The released names and calls of the package. It may gain more, and none of these may go."""

import inspect
from collections.abc import Mapping
from operator import attrgetter

import pytest

import helixa
from conftest import LIGHT, assert_same

NAMES = """HelixaError HelixaWarning InputError Reconstructor Report Run Sample Tables __version__
evaluate profile read reconstruct run simulate tune"""

# The command line's options, which these functions have taken as keywords without listing them.
COMPUTING = "backend device on_cpu threads batch in_flight gpu_memory shader_checks config set"
READING = "ignore_column unit"
WRITING = "format events_per_file force"

REQUIRED = inspect.Parameter.empty

# For each function: the arguments that may be given by position, the keywords with their defaults, and other options.
CALLS = {
    "simulate": (
        {"detector": "cms-pixel", "scenario": "ttbar-pu50", "events": 100},
        {"seed": 1, "first_event": 0, "settings": None, "output": None},
        f"modules {COMPUTING} {WRITING}",
    ),
    "Reconstructor": (
        {"detector": None, "chain": None},
        {"modules": None, "settings": None, "keep": (), "start_from": None},
        f"{COMPUTING} {READING}",
    ),
    "Reconstructor.reconstruct": ({"self": REQUIRED, "input": REQUIRED, "candidates": None}, {}, ""),
    "reconstruct": (
        {"input": REQUIRED, "detector": None, "chain": None},
        {"modules": None, "settings": None, "seeds": None, "track_hits": None, "output": None},
        f"keep submission {COMPUTING} {READING} {WRITING}",
    ),
    "evaluate": ({"input": REQUIRED, "found": REQUIRED}, {"criteria": None, "page": True}, ""),
    "profile": (
        {"input": None},
        {"detector": None, "chain": None, "settings": None},
        f"modules scenario events seed seconds megabytes sweep pileups no_timestamps trace graph {COMPUTING} {READING}",
    ),
    "tune": (
        {"input": REQUIRED, "vary": REQUIRED},
        {"detector": None, "chain": None, "settings": None, "trials": 100, "output": None},
        "modules max_fake max_duplicate max_count max_time seconds check_events seed resume force criteria "
        f"{COMPUTING} {READING}",
    ),
    "run": (
        {"input": REQUIRED, "output": REQUIRED},
        {
            "client": None,
            "events_per_shard": 100,
            "chain": None,
            "settings": None,
            "evaluate": True,
            "criteria": None,
            "force": False,
        },
        f"detector modules keep {COMPUTING} {READING}",
    ),
    "read": ({"folder": REQUIRED}, {}, ""),
    "Sample": (
        {},
        {
            "detector": "cms-pixel",
            "scenario": "ttbar-pu50",
            "events": 100,
            "seed": 1,
            "first_event": 0,
            "settings": None,
            "modules": None,
            "config": None,
        },
        "",
    ),
    "Tables": ({"tables": REQUIRED, "info": None}, {}, ""),
    "Tables.replace": ({"self": REQUIRED}, {}, "hits any_other_table"),
    "Tables.save": ({"self": REQUIRED, "folder": REQUIRED}, {}, ""),
    "Report": ({"figures": REQUIRED}, {"html": None, "text": None}, ""),
}


@pytest.mark.parametrize("name", NAMES.split())
def test_a_name_is_exported(name):
    assert name in helixa.__all__
    assert hasattr(helixa, name)


@pytest.mark.parametrize("name", CALLS)
def test_every_released_call_binds(name):
    positional, keywords, options = CALLS[name]
    signature = inspect.signature(attrgetter(name)(helixa))
    required = [key for key, default in positional.items() if default is REQUIRED]
    signature.bind(*required)
    assert signature.bind(*positional).arguments == {key: key for key in positional}
    signature.bind(**dict.fromkeys([*positional, *keywords, *options.split()]))
    defaults = positional | keywords
    assert {key: signature.parameters[key].default for key in defaults} == defaults


def test_the_classes_keep_their_bases_and_attributes():
    assert issubclass(helixa.InputError, helixa.HelixaError)
    assert issubclass(helixa.InputError, ValueError)
    assert issubclass(helixa.HelixaWarning, Warning)
    assert issubclass(helixa.Tables, Mapping)
    assert issubclass(helixa.Report, Mapping)
    tables = helixa.Tables({}, {"events": 0})
    assert (tables.info, tables.path) == ({"events": 0}, None)
    assert helixa.Report({}, html="<p>").html == "<p>"
    assert {"simulation", "reconstruction", "figures", "shards", "computed"} <= set(inspect.get_annotations(helixa.Run))


def test_options_of_the_command_line_are_obeyed(tmp_path):
    config = tmp_path / "field.toml"
    config.write_text("field.uniform = 3.5\n")
    computing = {"backend": "cpu", "threads": 1, "batch": 2}
    events = helixa.simulate(
        events=2, settings=LIGHT, output=tmp_path / "sim", config=config, format="csv", force=True, **computing
    )
    assert events.info["detector"]["field"]["uniform"] == 3.5
    assert (tmp_path / "sim/hits.csv").is_file()
    reading = {"unit": "mm", "ignore_column": "size_v"}
    found = helixa.reconstruct(
        events, output=tmp_path / "reco", events_per_file=1, keep="doublets", **reading, **computing
    )
    assert found.info["parts"] == 2
    assert found.info["ignored_columns"] == ["size_v"]
    assert "doublets" in found
    reconstructor = helixa.Reconstructor(set="walk.min_hits=4", **computing)
    assert reconstructor.reconstruct(events).info["settings"]["walk"]["min_hits"] == 4


def test_values_may_be_spelt_as_on_the_command_line(events, found, tmp_path):
    spelt = {"events": "4", "first-event": "0", "seed": None, "threads": "1", "force": False, "batch": False}
    assert_same(helixa.simulate(None, set=["collisions.pileup=1"], **spelt), events)
    assert_same(helixa.simulate(events=4, set=LIGHT), events)
    assert_same(helixa.simulate(events=4, settings="collisions.pileup=1"), events)

    found.save(tmp_path / "reco")
    expected = helixa.reconstruct(events, track_hits=found.track_hits, backend="cpu")
    options = {"from": f"track_hits={tmp_path / 'reco/track_hits.parquet'}", "backend": "cpu", "output": None}
    assert_same(helixa.reconstruct(events, **options), expected)
    assert_same(helixa.Reconstructor(**options).reconstruct(events), expected)

    by_text = helixa.evaluate(events, found, criteria="acts,min_pt=0.5", page=False)
    assert dict(helixa.evaluate(events, found, criteria=["acts", "min_pt=0.5"], page=False)) == dict(by_text)
    profile = helixa.profile(events, backend="cpu", seconds="0.05", megabytes="1", format="csv", json=True)
    assert profile["events_per_second"] > 0
    limits = {"max_fake": "50", "max_count": "1000x"}
    tuned = helixa.tune(events, "doublets.min_pt=0.5,3", set="doublets.min_pt=3", trials="3", backend="cpu", **limits)
    assert "min_pt" in tuned["chain_toml"]
