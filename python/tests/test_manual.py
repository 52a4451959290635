from conftest import examples


def test_the_manual_runs(tmp_path, monkeypatch, capsys):
    code = "\n".join(examples())
    monkeypatch.chdir(tmp_path)
    exec(code.replace('pileup": 20', 'pileup": 1'), {})
    printed = capsys.readouterr().out
    assert float(printed.split()[0]) > 90
    assert "Physics of 20 events" in printed
    assert (tmp_path / "tracks.root").exists()
