import math

import pytest

import tdlab
from tdlab.problems.map_files import read_map

HEADER = "type octile\nheight 3\nwidth 5\nmap\n"
MAP = HEADER + "G.T.W\n.S@..\nO....\n"


@pytest.fixture
def load(tmp_path):
    def load(text=MAP, start="0,0", terminal=(0, 3), **options):
        (tmp_path / "arena.map").write_text(text)
        return read_map(tmp_path / "arena.map", options, start, terminal)

    return load


def test_only_ground_and_swamp_are_states(tmp_path):
    (tmp_path / "arena.map").write_bytes(MAP.replace("\n", "\r\n").encode())
    model = tdlab.load(tmp_path / "arena.map")
    assert ["".join(kind[0] for kind in row) for row in model.grid.kinds] == [
        "oowow",
        "oowoo",
        "woooo",
    ]
    assert not model.terminated.any()


@pytest.mark.parametrize(
    ("options", "value"),
    [
        ({}, -7),
        ({"moves": "king"}, -4),
        ({"moves": "octile"}, -5 - math.sqrt(2)),  # only the first move can be diagonal
        ({"step": -2}, -14),
        ({"step": 0, "goal": 1, "gamma": 0.5}, 0.5**6),
        ({"start": {(0, 0): 0.25, (1, 3): 0.75}}, -2.5),
        ({"terminal": ["0,3", "2,1"]}, -3),
    ],
)
def test_the_shortest_path(load, options, value):
    assert tdlab.solve(load(**options)).start_value == pytest.approx(value)


def test_a_walled_off_cell_does_not_spoil_the_answer(load):
    assert tdlab.solve(load(HEADER + "....@\n@@@@@\n.@...")).start_value == pytest.approx(-3)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"start": "0,2"}, "must be an open cell"),
        ({"terminal": (4, 1)}, "gives the column first"),
        ({"start": (0, 3)}, "also a goal"),
        ({"goal": (0, 3)}, "--terminal ROW,COLUMN"),
        ({"hole": -1}, "has no hole"),
        ({"text": MAP.replace("O", "#")}, "Line 7 has the letter '#'"),
        ({"text": MAP.replace("O", "")}, "Line 7 has 4 cells, but the width is 5"),
        ({"text": MAP + "....."}, "4 rows, but the height is 3"),
        ({"text": MAP.replace("map\n", "")}, "begins with four lines"),
        ({"text": MAP.replace("3", "tall")}, "height must be a whole number"),
        ({"text": MAP.replace("octile", "hex")}, "Unknown type of map 'hex'"),
        ({"text": HEADER + "@@@@@\n" * 3}, "no open cell"),
    ],
)
def test_bad_input(load, given, message):
    with pytest.raises(tdlab.Error, match=f"arena.map: .*{message}"):
        load(**given)
