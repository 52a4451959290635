import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import helixa

# Small events, since CI builds the package without optimisation.
LIGHT = {"collisions.pileup": 1}


def skip(why):
    if os.environ.get("CI"):
        pytest.fail(f"a skip is a failure in CI: {why}")
    pytest.skip(why)


def program(*words):
    ran = subprocess.run([sys.executable, "-m", "helixa", *map(str, words)], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    return ran.stdout


def examples():
    manual = (Path(__file__).parents[2] / "docs/python.md").read_text()
    return re.findall(r"```python\n(.*?)```", manual, re.DOTALL)


def assert_same(actual, expected):
    assert sorted(actual) == sorted(expected)
    for name in expected:
        assert actual[name].equals(expected[name]), name


def reference_data(name):
    """The data are not part of the repository. CI passes without them, but not with only a part of them."""
    shared = Path(__file__).parents[3] / "shared"
    stated = os.environ.get("HELIXA_REFERENCE_DATA")
    if stated is None and not shared.exists():
        pytest.skip("the reference data are not in ../shared/data")
    path = Path(stated or shared / "data") / name
    if not path.exists():
        skip(f"{path} is missing")
    return path


@pytest.fixture(scope="session")
def events():
    return helixa.simulate(events=4, settings=LIGHT)


@pytest.fixture(scope="session")
def reconstructor():
    return helixa.Reconstructor("cms-pixel", backend="cpu")


@pytest.fixture(scope="session")
def found(events, reconstructor):
    tables = reconstructor.reconstruct(events)
    assert len(tables.tracks) > 100
    return tables
