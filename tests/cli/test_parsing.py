import sys

import pytest

import tdlab
from tdlab.cli import parsing


@pytest.mark.parametrize("no", ["no", "No", "off", "false", "False", "FALSE", "0", " no"])
def test_every_way_to_say_no_gives_the_firm_lake(result, no):
    solved = result(f"solve FrozenLake-v1 -o 'is_slippery={no}'")
    assert solved["start_value"] == pytest.approx(0.99**5)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("-o step=-1 -o step=-2", "step is given twice"),
        ("-o start=3,0 --start 2,0", "start is given twice"),
        ("-o problem=windy", "problem is given twice"),
        ("-o =1", "KEY=VALUE"),
        ("-o step=yes", "step must be a finite number"),
        ("--gamma 0.5 --gamma=0.9", "--gamma is given 2 times"),
    ],
)
def test_a_value_that_would_be_dropped_or_misread_is_refused(said, line, cause):
    assert cause in said(f"solve cliff {line}", 2)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Makes a folder with a `shop.py` that imports the `prices.py` beside it."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(parsing, "_user_folders", set())

    def make(name, price):
        (tmp_path / name).mkdir()
        (tmp_path / name / "prices.py").write_text(f"PRICE = {price}")
        (tmp_path / name / "shop.py").write_text("from prices import PRICE")
        return f"{tmp_path / name / 'shop.py'}:PRICE"

    yield make
    sys.modules.pop("prices", None)


def test_a_file_imports_the_module_beside_it_and_never_a_namesake(project):
    assert parsing.from_python_file(project("first", 5)) == 5
    with pytest.raises(tdlab.Error, match=r"each have a prices\.py"):
        parsing.from_python_file(project("second", 50))


def test_a_map_with_no_goal_is_told_how_to_get_one(command, tmp_path):
    (tmp_path / "hall.map").write_text("type octile\nheight 1\nwidth 3\nmap\n...\n")
    assert "--terminal ROW,COLUMN" in command("solve", "hall.map")[2]
    assert "no goal" not in command("solve", "hall.map", "--terminal", "0,2")[2]
