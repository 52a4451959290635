"""Detectors, scenarios and chains as dicts, and the lists of their settings."""

import inspect
import tomllib

import numpy as np
import pytest

import helixa
from conftest import LIGHT, assert_same, program


def test_dicts_are_documents(events, found):
    scenario = {"extends": "ttbar-pu50", "collisions": {"pileup": np.int64(1)}}
    assert_same(helixa.simulate(events.info["detector"], scenario, events=4), events)
    assert_same(helixa.reconstruct(events, {"extends": "cms-pixel"}, found.info["settings"], backend="cpu"), found)


def test_a_dotted_key_of_a_dict_is_the_setting_of_that_name(events, found):
    by_dict = helixa.reconstruct(events, chain={"extends": "ca", "doublets.min_pt": 2}, backend="cpu")
    assert 0 < len(by_dict.tracks) < len(found.tracks)
    assert_same(helixa.reconstruct(events, settings={"doublets.min_pt": 2}, backend="cpu"), by_dict)


def test_a_mistake_in_a_dict_names_its_key():
    with pytest.raises(helixa.InputError, match=r"doublets\.min_tp"):
        helixa.Reconstructor("cms-pixel", {"extends": "ca", "doublets": {"min_tp": 1}}, backend="cpu")


def test_a_chain_can_be_cut_short_by_its_list_of_stages(events):
    expected = helixa.reconstruct(events, keep="doublets", backend="cpu").doublets
    assert len(expected) > 0
    settings = {"stages": ["hit_index", "doublets"]}
    assert helixa.reconstruct(events, settings=settings, backend="cpu").info["settings"]["stages"] == settings["stages"]
    short = helixa.reconstruct(events, settings=settings, keep="doublets", backend="cpu")
    assert list(short) == ["doublets"]
    columns = ["event", "inner", "outer", "is_true"]
    assert short.doublets.select(columns).equals(expected.select(columns))


def values_of(listed):
    return {key: setting.value for key, setting in listed.items() if setting.value is not None}


@pytest.mark.parametrize(
    ("list_settings", "preset"),
    [(helixa.chain_settings, "ca"), (helixa.chain_settings, "tpc"), (helixa.scenario_settings, "muons")],
)
def test_the_list_has_what_the_program_prints(list_settings, preset):
    listed = list_settings(preset)
    text = program("config", preset)
    printed = tomllib.loads(text)
    expected = {"stages": printed.pop("stages")} if list_settings is helixa.chain_settings else {}
    expected |= {f"{section}.{key}": value for section, table in printed.items() for key, value in table.items()}
    assert values_of(listed) == expected
    comments = " ".join(line.removeprefix("#").strip() for line in text.splitlines() if line.startswith("#"))
    assert [key for key in expected if key != "stages" and listed[key].description not in comments] == []


@pytest.mark.parametrize("preset", ["cms-pixel", "trackml", "alice-tpc"])
def test_every_value_of_a_detector_has_a_description_and_a_key_that_sets_it(preset):
    listed = helixa.detector_settings(preset)
    assert [key for key, setting in listed.items() if not setting.description] == []
    assert helixa.detector_settings(preset, settings=values_of(listed)) == listed


def test_a_setting_has_its_description():
    assert "GeV" in helixa.chain_settings()["doublets.min_pt"].description
    detector = helixa.detector_settings()
    assert "uniform field" in detector["field.uniform"].description
    assert "number of staves" in detector["layers.B1.barrel.staves"].description


def test_a_list_shows_changes():
    radius = "layers.B1.barrel.radius"
    assert helixa.detector_settings(settings={radius: 30})[radius].value == 30
    assert helixa.chain_settings({"extends": "ca", "doublets.min_pt": 2})["doublets.min_pt"].value == 2
    assert helixa.scenario_settings(settings=LIGHT)["collisions.pileup"].value == 1


@pytest.mark.parametrize(
    "name", ["simulate", "Reconstructor", "reconstruct", "evaluate", "measure", "profile", "tune", "run"]
)
def test_every_keyword_is_typed_and_described(name):
    function = getattr(helixa, name)
    manual = function.__doc__ + helixa.Reconstructor.__doc__
    for keyword, parameter in inspect.signature(function).parameters.items():
        assert parameter.kind is not parameter.VAR_KEYWORD
        assert parameter.annotation is not parameter.empty
        assert f" {keyword}: " in manual
