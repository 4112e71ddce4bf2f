import numpy as np

import tdlab
from tdlab.views.terminal_grid import grid_lines


def test_a_solution_with_its_terrain():
    best = tdlab.solve(tdlab.gridworld(["S#G", ".H.", "..."], hole=-1))
    assert grid_lines(best) == [
        "   0  1  2",
        " 0 ↓  #  G",
        " 1 ↓  H  ↑",
        " 2 →  →  ↑",
        "",
        "(start at row 0, column 0; # wall; G goal; H hole)",
    ]
    assert grid_lines(best, "cp1252")[1:4] == [" 0 v  #  G", " 1 v  H  ^", " 2 >  >  ^"]


def test_a_run_s_mistakes_are_marked():
    q = np.zeros((5, 4))
    q[0, 1] = q[1, 3] = q[2, 1] = q[2, 0] = 1  # right; left; up and right tie; then all tie
    learner = tdlab.QLearning(alpha=0.5, epsilon=0.1, initial=q)
    run = tdlab.train(tdlab.gridworld("S...G"), learner, steps=1, compiled=False)
    assert grid_lines(run)[1] == " 0 →  ←! ↑! +! G"


def test_a_start_that_was_moved_is_shown_where_it_is():
    assert "start at row 0, column 2;" in grid_lines(tdlab.solve("cliff", start=(0, 2)))[-1]
    assert "start" not in grid_lines(tdlab.solve("cliff", start=[(0, 2), (0, 3)]))[-1]


def test_the_wind_stands_under_its_columns():
    assert "   0  0  0  1  1  1  2  2  1  0  wind" in grid_lines(tdlab.solve("windy"))


def test_nothing_is_drawn_without_a_small_grid_and_a_preference():
    wide = tdlab.gridworld("S" + "." * 40 + "G")
    for result in *map(tdlab.solve, ("gambler", "walk5", wide)), tdlab.evaluate("cliff"):
        assert grid_lines(result) == []
