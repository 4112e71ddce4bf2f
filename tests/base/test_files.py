import pytest

import tdlab
from tdlab.base.atomic import atomic


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "new" / "run.txt"
    with atomic(path) as temporary:
        temporary.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic(path) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_a_path_that_cannot_be_written(tmp_path):
    (tmp_path / "file").touch()
    for path in tmp_path, tmp_path / "file" / "below":
        with pytest.raises(tdlab.Error, match="Cannot write"), atomic(path) as temporary:
            temporary.touch()


def test_a_tilde_that_names_no_home_is_part_of_the_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with atomic("~$policy.csv") as temporary:
        temporary.write_text("kept")
    assert (tmp_path / "~$policy.csv").read_text() == "kept"
