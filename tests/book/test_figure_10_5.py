"""The figure on the long-run average."""

import pytest
from figures import numbers
from pytest import approx


@pytest.mark.slow
def test_figure_10_5():
    table = numbers("10.5").set_index(["priority", "free"])
    assert table["optimal_gain"].iloc[0] == approx(2.747642, abs=1e-6)
    assert table["gain"].iloc[0] == approx(2.747642, rel=0.02)
    accepts = table["optimal_action"] == "accept"
    assert not accepts[1].any() and accepts[2].idxmax() == 4
    assert (table.loc[8, "action"][1:] == "accept").all()
    assert (table.loc[8, "value"][1:7] > table.loc[1, "value"][1:7]).all()
