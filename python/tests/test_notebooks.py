import re
from pathlib import Path

import nbclient
import nbformat
import pytest

FOLDER = Path(__file__).parents[2] / "examples/notebooks"


def printed_by(name, folder):
    notebook = nbformat.read(FOLDER / f"{name}.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=str(folder))
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    text = "".join(output.get("text", "") for output in outputs)
    assert "Warning" not in text
    return text, {kind for output in outputs for kind in output.get("data", {})}


def test_the_designer_draws_and_measures_both_layouts(tmp_path):
    text, shown = printed_by("designer", tmp_path)
    even, paired = map(float, re.findall(r"measured to (\S+) µm", text))
    # Both have their first layer at 25 mm, whose scattering and error set the resolution.
    assert [even, paired] == pytest.approx([14, 14], rel=0.2)
    assert {"text/html", "image/png"} <= shown


def test_the_test_beam_aligns_its_telescope(tmp_path):
    text, shown = printed_by("test-beam", tmp_path)
    widths = [float(width) for width in re.findall(r"\d+\.\d", text)]
    assert len(widths) == 14
    assert max(widths) < 50
    assert {"text/html", "image/png"} <= shown


def test_the_learned_scores_purify_the_edges_and_keep_the_tracks(tmp_path):
    text, _ = printed_by("learning", tmp_path)
    before, after = map(float, re.findall(r"'purity': ([\d.]+)", text))
    assert after > 1.2 * before
    assert float(re.search(r"efficiency (\S+) %", text)[1]) == pytest.approx(97, abs=3)
