"""Gradient TD, emphatic TD and LSTD: their boxes, their fixed points, and Baird's example."""

from dataclasses import replace

import numpy as np
import pseudocode as book
import pytest
from recordings import GAMMA, REGIMES, STATES, TARGET, episodes, replay

import tdlab

FEATURES = np.random.default_rng(4).normal(size=(STATES, 4))
_rng = np.random.default_rng(5)  # for an episode in which traces fade to nothing
_STEPS = _rng.integers(STATES, size=200), _rng.integers(3, size=200), _rng.normal(size=200)
LONG = [book.Episode(*_STEPS, [1 / 3] * 200, False)]


@pytest.fixture(params=[None, FEATURES], ids=["table", "features"])
def features(request):
    return request.param


def assert_agreement(method, features, learn):
    """`learn(w, each episode's steps, norm)` gives the last weights. A step size is over `norm`."""
    X = np.eye(STATES) if features is None else features
    first = np.random.default_rng(3).normal(size=X.shape[1])
    for target in None, TARGET:
        for recorded in *map(episodes, REGIMES), LONG:
            steps = [book.linear_steps(e, X, target) for e in recorded]
            w = learn(first.copy(), steps, (X**2).sum(axis=1).max())
            given = replace(method, features=features, initial=first, target=target)
            np.testing.assert_allclose(replay(given, recorded), X @ w, rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("lam", [0, 0.6])
@pytest.mark.parametrize("form", ["tdc", "gtd2"])
def test_gradient_td_matches_its_box(features, form, lam):
    def learn(w, recorded, norm):
        v, box = np.zeros_like(w), book.gradient_td_lambda if lam else book.gradient_td
        for steps in recorded:
            box(w, v, steps, 0.1 / norm, 0.2 / norm, GAMMA, form, *[lam] * bool(lam))
        return w

    assert_agreement(tdlab.GradientTD(alpha=0.1, beta=0.2, lam=lam, form=form), features, learn)


@pytest.mark.parametrize("lam", [0, 0.6])
def test_emphatic_td_matches_its_box(features, lam):
    def learn(w, recorded, norm):
        for steps in recorded:
            book.emphatic_td(w, steps, 0.02 / norm, GAMMA, lam)
        return w

    assert_agreement(tdlab.EmphaticTD(alpha=0.02, lam=lam), features, learn)


@pytest.mark.parametrize("lam", [0, 0.6, 1])
def test_lstd_solves_its_equations(features, lam):
    def learn(w, recorded, norm):
        A, b = 0.5 * np.eye(len(w)), 0.5 * w
        for steps in recorded:
            book.lstd(A, b, steps, GAMMA, lam)
        return np.linalg.solve(A, b)

    assert_agreement(tdlab.LSTD(lam=lam, ridge=0.5), features, learn)


def test_with_lam_1_and_no_target_both_are_td_lambda():
    td = replay(tdlab.TDLambda(alpha=0.1, lam=1), episodes("cycles"))
    for method in tdlab.GradientTD, tdlab.EmphaticTD:
        assert replay(method(alpha=0.1, lam=1), episodes("cycles")) == pytest.approx(td, abs=1e-12)


def fixed_point(P, R, X, target, lam, emphatic):
    """The values Xw at which the expected update is 0, under uniform behaviour and γ = 0.8."""
    eye, P_pi = np.eye(len(X)), np.einsum("sa,san->sn", target, P)
    d = np.linalg.matrix_power(P.mean(axis=1), 500)[0]
    if emphatic:
        d = lam * d + (1 - lam) * np.linalg.solve(eye - 0.8 * P_pi.T, d)
    K = X.T * d @ np.linalg.inv(eye - 0.8 * lam * P_pi)
    return X @ np.linalg.solve(K @ (eye - 0.8 * P_pi) @ X, K @ (target * R).sum(axis=1))


@pytest.mark.slow
@pytest.mark.parametrize(
    "method",
    [
        tdlab.GradientTD(),
        tdlab.GradientTD(form="gtd2"),
        tdlab.GradientTD(lam=0.5),
        tdlab.GradientTD(lam=0.5, form="gtd2"),
        tdlab.EmphaticTD(lam=0.2),
        tdlab.LSTD(lam=0.5),
    ],
    ids=repr,
)
def test_off_policy_the_defaults_reach_the_exact_fixed_point(method):
    rng = np.random.default_rng(0)
    P, R = rng.dirichlet([0.3] * STATES, (STATES, 2)), rng.normal(size=(STATES, 2))
    X, target = FEATURES[:, :3], np.tile([[0.2, 0.8], [0.75, 0.25]], (3, 1))
    problem = tdlab.Model.from_arrays(P, R, axes="sas", gamma=0.8, time_limit=10**9)
    run = tdlab.train(problem, replace(method, features=X, target=target), steps=5_000_000)
    emphatic = isinstance(method, tdlab.EmphaticTD)
    assert run.values == pytest.approx(fixed_point(P, R, X, target, method.lam, emphatic), abs=0.02)
    on_policy = fixed_point(P, R, X, np.full_like(target, 0.5), method.lam, emphatic)
    assert np.abs(run.values - on_policy).max() > 0.1


def test_on_bairds_example_td_is_reported_as_diverging():
    with pytest.raises(tdlab.DivergenceError, match="Use gradient-td"):
        tdlab.train("baird", "td", steps=20_000, compiled=False)
    early = tdlab.train("baird", tdlab.TD(alpha=0.05), steps=500, compiled=False)
    assert "diverging" in " ".join(early.notes)


@pytest.mark.parametrize("method", ["gradient-td", "lstd"])
def test_on_bairds_example_gradient_td_and_lstd_stay_bounded(method):
    run = tdlab.train("baird", method, steps=3000, compiled=False)
    assert np.abs(run.weights).max() < 20 and "diverging" not in " ".join(run.notes)


@pytest.mark.slow
def test_on_bairds_example_gradient_td_finds_the_true_values():
    assert tdlab.train("baird", "gradient-td").rms_error < 0.02


def test_only_step_sizes_that_are_left_out_are_normalised():
    def completed(method):
        return tdlab.train("baird", method, steps=1, compiled=False).method

    assert completed(tdlab.GradientTD()).normalise and completed(tdlab.EmphaticTD()).normalise
    for method in tdlab.GradientTD(beta=0.1), tdlab.EmphaticTD(alpha=0.1):
        assert not completed(method).normalise


def test_lstd_refuses_too_many_weights():
    with pytest.raises(tdlab.Error, match=r"5,002 states .* limit is 4,096"):
        tdlab.train("walk5000", "lstd")
