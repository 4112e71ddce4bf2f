import numpy as np
import pytest

import tdlab


def landing(model, state, action):
    pair = model.pairs.find(model.states.index(state), model.actions.index(action))
    outcome = model.first_outcome[pair]
    return model.states[model.next_state[outcome]], model.reward[outcome]


def test_frozen_lakes_letters_give_frozen_lake():
    ours = tdlab.gridworld(["SFFF", "FHFH", "FFFH", "HFFG"], slip=2 / 3)
    assert tdlab.solve(ours).values == pytest.approx(tdlab.solve("FrozenLake-v1").values, abs=2e-6)
    assert ours.grid.kinds == tdlab.load("FrozenLake-v1").grid.kinds


def test_walls_stop_moves_and_wind():
    model = tdlab.gridworld("G..\n#..\n...\nS#.", wind=[3, 0, 0])
    assert landing(model, (3, 0), "right") == ((2, 0), 0)


def test_the_cliff_leads_back_to_the_start():
    assert landing(tdlab.load("cliff"), (2, 5), "down") == ((3, 0), -100)


@pytest.mark.parametrize("name", ["room.txt", "room.map", "room"])
def test_a_map_file_with_settings(tmp_path, monkeypatch, name):
    monkeypatch.setenv("HOME", str(tmp_path))
    path = tmp_path / name
    path.write_text("Step: -1\ngamma = 1\nx: 10\ny: 0\nends: x, y\nwind: 0, 0, 0, 0\n\nS . . x\n")
    assert tdlab.solve(f"~/{name}").start_value == pytest.approx(8)
    assert tdlab.solve(tdlab.load(path, step=-2, start="0,1")).start_value == pytest.approx(8)


def test_a_large_map_full_of_punctuation_is_text(tmp_path):
    letters = np.random.default_rng(0).choice(list(".#"), (100, 100))
    (tmp_path / "maze.txt").write_text("\n".join(map("".join, letters)), "utf-8-sig")
    assert len(tdlab.load(tmp_path / "maze.txt").states) == (letters == ".").sum()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("slip: 0.1\nS.\n.?", "Line 3 of the map has the letter '?'"),
        ("S..\n.G", "Line 2 of the map has 2 cells, not 3"),
        ("slop: 1\nSG", "Did you mean 'slip'"),
        ("slip: lots\nSG", "slip must be a number"),
        ("wind: 1\nSG", "each of the 2 columns"),
        ("rewards: 1\nx: 2\nSx", "a line of its own"),
        ("slip: 0.1\nSlip: 0.2\nSG", "Line 2 gives 'slip' a second"),
        (".CG", "needs a start"),
        ("gusts: on\nSG", "gusts vary the wind, and there is none"),
        ("\n", "empty"),
    ],
)
def test_bad_maps(tmp_path, text, message):
    (tmp_path / "bad.map").write_text(text)
    with pytest.raises(tdlab.Error) as error:
        tdlab.load(tmp_path / "bad.map")
    assert "bad.map: " in str(error.value)
    assert message in str(error.value)


@pytest.mark.parametrize("options", [{"hole": -1}, {"cliff": -1}, {"rewards": {"y": 1, "x": 2}}])
def test_a_reward_for_a_cell_that_is_not_there_is_refused(tmp_path, options):
    (tmp_path / "room.map").write_text("x: 1\nSxG")
    with pytest.raises(tdlab.Error, match="would have no effect"):
        tdlab.load(tmp_path / "room.map", **options)


def test_a_map_may_have_the_average_as_its_objective(tmp_path):
    (tmp_path / "loop.map").write_text("average: yes\nx: 3\nSx")
    assert tdlab.solve(tmp_path / "loop.map").start_value == pytest.approx(3)
    with pytest.raises(tdlab.Error, match="two different objectives"):
        tdlab.gridworld("SG", average=True, gamma=0.5)
