"""Values worked out by separate programs, for Gymnasium's problems and the book's."""

import numpy as np
import pytest

import tdlab

GYMNASIUM = [  # the optimum at γ 0.99, at γ 1, and within the time limit
    ("FrozenLake-v1", {}, 0.5420259320, 14 / 17, 0.7441902878),
    ("FrozenLake8x8-v1", {}, 0.4146403618, 1, 0.9132201502),
    ("FrozenLake-v1", {"map_name": "8x8"}, 0.4146403618, 1, 0.6407192703),
    ("CliffWalking-v1", {}, -12.2478977001, -13, None),
    ("CliffWalkingSlippery-v1", {}, -46.3526721817, -64.7091759100, None),
    ("Taxi-v4", {}, 6.3274643149, 7.93, 7.93),
    ("Taxi-v4", {"is_rainy": True}, 2.2476293236, 3.9545745166, 3.9545745166),
]


@pytest.mark.parametrize(("name", "options", "discounted", "total", "in_time"), GYMNASIUM)
def test_gymnasium(name, options, discounted, total, in_time):
    model = tdlab.load(name, **options)
    for gamma, expected in (0.99, discounted), (1, total):
        for method in None, "policy-iteration", "value-iteration":
            best = tdlab.solve(model, gamma=gamma, method=method)
            earned = tdlab.evaluate(model, best.policy, gamma=gamma)
            assert best.converged
            assert best.notes == ()
            assert abs(best.start_value - expected) <= best.error_bound + 1e-10
            assert abs(earned.start_value - expected) <= 2 * best.error_bound + 1e-9
    if in_time is not None:
        assert tdlab.solve(model, gamma=1, horizon=model.time_limit).start_value == pytest.approx(
            in_time, abs=1e-9
        )


@pytest.mark.parametrize(
    ("name", "options", "value"),
    [
        ("Taxi-v4", {"gamma": 0.9}, -1.263323),
        ("FrozenLake-v1", {"success_rate": 1.0, "gamma": 0.9}, 0.9**5),
        ("Blackjack-v1", {"gamma": 1}, -0.0431131054),
        ("Blackjack-v1", {"sab": False, "gamma": 1}, -0.0465559771),
        ("blackjack", {}, -0.0431131054),
        ("windy", {}, -15),
        ("windy-king", {}, -7),
        ("windy-stochastic", {}, -10.964609053),
        ("windy-stochastic", {"moves": "compass"}, -20.628257888),
        ("cliff", {}, -13),
        ("dyna-maze", {}, 0.95**13),
        ("walk5", {}, 0.5),
    ],
)
def test_start_values(name, options, value):
    assert tdlab.solve(name, **options).start_value == pytest.approx(value, abs=5e-7)


@pytest.mark.parametrize(
    ("name", "wins"), [("FrozenLake-v1", 0.740165), ("FrozenLake8x8-v1", 0.862955)]
)
def test_the_discounted_optimum_within_the_time_limit(name, wins):
    model = tdlab.load(name)
    policy = tdlab.solve(model).policy
    assert tdlab.evaluate(
        model, policy, gamma=1, horizon=model.time_limit
    ).start_value == pytest.approx(wins, abs=1e-6)


def test_figure_4_1():
    swept = tdlab.evaluate("gridworld", sweeps=10, history=True)
    assert not swept.converged
    assert swept.history[1].values[:4].tolist() == [0, -1.75, -2, -2]
    assert swept.history[2].values[:4].tolist() == [0, -2.4375, -2.9375, -3]
    assert swept.values[:4] == pytest.approx([0, -6.137970, -8.352356, -8.967316], abs=1e-6)
    assert swept.error_bound == pytest.approx(22 - 8.967316, abs=1e-5)
    assert tdlab.evaluate("gridworld").values[:8] == pytest.approx(
        [0, -14, -20, -22, -14, -18, -20, -20]
    )


def test_figure_4_2():
    rental = tdlab.load("car-rental")
    iterated = tdlab.solve(rental, policy=lambda cars: 0, history=True)
    assert len(iterated.history) == 5  # the policy changes four times
    assert iterated.history[0].policy((20, 0)) == 0
    known = {(0, 0): (421.414063, 0), (15, 5): (565.774885, 2), (0, 20): (567.768509, -4)}
    for best in iterated, tdlab.solve(rental):
        for cars, (value, move) in known.items():
            assert best.values[rental.states.index(cars)] == pytest.approx(value, abs=1e-6)
            assert best.optimal_actions(cars) == [move]
        moves = "".join(str(best.policy((20, other))) for other in range(21))
        assert moves == "555544333322222111000"


def test_figure_4_3():
    swept = tdlab.solve("gambler", method="value-iteration", in_place=True, history=True)
    assert swept.history[0].values[[49, 50, 75]] == pytest.approx([0, 0.4, 0.64])
    for best in swept, tdlab.solve("gambler"):
        assert best.values[[1, 51, 99]] == pytest.approx(
            [0.002065624777, 0.4030984372, 0.9643329672], abs=1e-6
        )
        stakes = [best.optimal_actions(capital) for capital in (25, 26, 50, 51, 64)]
        assert stakes == [[25], [1, 24, 26], [50], [1, 49], [11, 14, 36]]
        assert np.sum(best.pairs.total(best.optimal) > 1) == 72


@pytest.mark.parametrize(("p", "value"), [(0.25, 0.007085020243), (0.55, 0.8655693689)])
def test_other_coins(p, value):
    assert tdlab.solve("gambler", p=p).values[10] == pytest.approx(value, abs=1e-9)
