import pytest

import tdlab
from tdlab.base.atomic import atomic, check_outputs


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


def test_a_write_protected_file_is_never_replaced(tmp_path):
    path = tmp_path / "run.txt"
    path.write_text("old")
    with pytest.raises(tdlab.Error, match="write-protected"), atomic(path) as temporary:
        temporary.write_text("new")
        path.chmod(0o444)
    with pytest.raises(tdlab.Error, match="write-protected"):
        check_outputs(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize("other", ["x", "./x", "folder/../x", "link"])
def test_two_names_of_one_file_are_not_two_outputs(tmp_path, monkeypatch, other, exists):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "link").symlink_to("x")
    if exists:
        (tmp_path / "x").touch()
    check_outputs("x", None, "y", inputs=[None, "z"])
    with pytest.raises(tdlab.Error, match="named twice"):
        check_outputs("x", other)
    with pytest.raises(tdlab.Error, match="named twice"):
        check_outputs("x", inputs=[other])
