"""The figures on changing problems, on features and on off-policy learning."""

import numpy as np
import pytest
from figures import assert_agree, numbers
from pytest import approx

WEIGHTS = [f"w{k}" for k in range(1, 9)]
TD_FIXED_POINT = [
    -0.6932,
    -0.4805,
    -0.3033,
    -0.1458,
    -0.0009,
    0.1224,
    0.2497,
    0.3881,
    0.5437,
    0.7305,
]
BEST_FIT = [-0.8301, -0.6516, -0.4661, -0.2791, -0.0867, 0.0928, 0.2791, 0.4661, 0.6516, 0.8301]


@pytest.mark.slow
def test_figure_8_4():
    totals = numbers("8.4", 40).set_index("step")
    assert totals.loc[3000].tolist() == approx([131, 76], abs=12)
    assert (totals.loc[1100] - totals.loc[1000] < 1).all()  # both are stuck at first


@pytest.mark.slow
def test_figure_8_5():
    totals = numbers("8.5", 20).set_index("step")
    assert totals.loc[6000].tolist() == approx([365, 297], abs=12)
    slope = (totals.loc[6000] - totals.loc[5000]) / 1000
    assert slope["Dyna-Q+"] > 1 / 16 > slope["Dyna-Q"]  # the long way takes 16 steps


@pytest.mark.slow
def test_figure_9_1():
    table = numbers("9.1").set_index("state")
    exact, learned, share = (table[name] for name in table)
    assert exact[1] == approx(-0.921960, abs=1e-6) and share[500] == approx(0.013692, rel=0.01)
    assert learned.iloc[::100].tolist() == approx(BEST_FIT, abs=0.025)
    assert np.sqrt(share @ (learned - exact) ** 2) == approx(0.05438, abs=0.002)


@pytest.mark.slow
def test_figure_9_2():
    table = numbers("9.2", 100)
    groups = table[table["state"] % 100 == 1]
    assert groups["TD(0)"].tolist() == approx(TD_FIXED_POINT, abs=0.025)
    assert groups["LSTD"].tolist() == approx(TD_FIXED_POINT, abs=0.008)
    error = table.dropna(subset="n").set_index(["n", "alpha"])["mean"]
    assert error.idxmin() == (4, approx(0.4, abs=0.06)) and error.min() == approx(0.286, abs=0.015)


@pytest.mark.slow
def test_figure_9_5():
    error = numbers("9.5", 2).query("episode > 3000").groupby("features")["mean"].mean()
    for order, best_fit in (5, 0.00783), (10, 0.00279), (20, 0.00074):
        assert best_fit < error[f"fourier:{order}"] < 0.08 < error[f"polynomial:{order}"] < 0.16


@pytest.mark.slow
def test_figure_11_2():
    sampled, expected = numbers("11.2").query("step == 1000")[WEIGHTS].to_numpy()
    assert expected == approx([114.4337] * 6 + [6.8500, 335.0012], abs=1e-4)
    assert sampled == approx(expected, rel=0.3)


@pytest.mark.slow
def test_figure_11_5():
    table = numbers("11.5").set_index(["step", "panel"])
    assert table.loc[(0, "Expected TDC")].tolist()[8:] == approx([5.3184, 8.2214], abs=1e-4)
    last = [2.1353] * 6 + [6.6281, -2.3380, 1.9355, 0.0074]
    assert table.loc[(1000, "Expected TDC")].tolist() == approx(last, abs=1e-4)
    assert table.loc[(1000, "TDC")].tolist() == approx(last, abs=0.1)


def test_figure_11_6():
    last = numbers("11.6").iloc[-1, 1:].tolist()
    assert last == approx([1.6923] * 6 + [6.7692, -3.3846, 0], abs=1e-4)


@pytest.mark.slow
def test_figure_12_3():
    error = numbers("12.3", 100).set_index(["updates", "lam", "alpha"])["mean"].sort_index()
    best = (0, 0.8), (0.4, 0.75), (0.8, 0.4), (0.9, 0.25), (0.95, 0.15)
    reference = ".3670(6) .2926(12) .2646(17) .2860(18) .3230(18)"
    assert_agree(error["in-order"][list(best)], 100, reference, 1000)
    least = error["recomputed"].groupby("lam").min()[[0, 0.4, 0.8, 0.9, 1]]
    # Read from a plot of 50 runs, so a difference has a standard error of about 0.01.
    assert least.tolist() == approx([0.343, 0.27, 0.254, 0.29, 0.49], abs=0.025)
    assert error["recomputed"].idxmin() == (0.8, approx(0.4, abs=0.06))
