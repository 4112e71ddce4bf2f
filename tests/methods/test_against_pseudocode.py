"""Each rule gives the table that the book's box gives, on the same recorded experience."""

from dataclasses import replace
from functools import partial

import numpy as np
import pseudocode as book
import pytest
from recordings import ALPHA, BEHAVIOUR, GAMMA, REGIMES, TARGET, episodes, initial, replay

import tdlab
from tdlab.parts.randomness import AGENT, Random

GIVEN = book.fixed(TARGET)
TARGETS = {"given": (TARGET, GIVEN), "greedy": ("greedy", book.greedy)}
TRACES = "accumulating", "replacing", "true-online"


def cases():
    def case(cls, box, settings, **arguments):
        return cls(alpha=ALPHA, **settings), partial(box, alpha=ALPHA, gamma=GAMMA, **arguments)

    yield case(tdlab.QLearning, book.q_learning, {})
    yield case(tdlab.DynaQ, book.q_learning, {"planning": 0})
    for n in 1, 3, 50:
        yield case(tdlab.TD, book.n_step_td, {"n": n}, n=n)
        yield case(tdlab.TD, book.n_step_td, {"n": n, "target": TARGET}, n=n, pi=GIVEN)
        yield case(tdlab.Sarsa, book.n_step_sarsa, {"n": n}, n=n)
        expected = partial(case, tdlab.ExpectedSarsa, book.n_step_expected_sarsa, n=n)
        yield expected({"n": n, "epsilon": 0.2}, pi=book.epsilon_greedy(0.2), off_policy=False)
        for target, pi in TARGETS.values():
            own = {"n": n, "target": target}
            yield expected(own, pi=pi, off_policy=True)
            yield case(tdlab.Sarsa, book.n_step_sarsa, own, n=n, pi=pi)
            yield case(tdlab.TreeBackup, book.tree_backup, own, n=n, pi=pi)
            yield case(tdlab.QSigma, book.q_sigma, own | {"sigma": 0.7}, n=n, pi=pi, sigma=0.7)
            yield case(tdlab.QSigma, book.control_variates, own | {"sigma": 1}, n=n, pi=pi)
    for visits in "first", "every":
        for policy in None, BEHAVIOUR:
            own = {"visits": visits, "policy": policy}
            yield case(tdlab.MonteCarlo, book.monte_carlo, own, first_visit=visits == "first")
    for trace in TRACES:
        own = {"lam": 0.8, "trace": trace}
        yield case(tdlab.TDLambda, book.traces, own, lam=0.8, kind=trace)
        yield case(tdlab.SarsaLambda, book.traces, own, lam=0.8, kind=trace)
        yield case(tdlab.QLambda, book.watkins, own, lam=0.8, kind=trace)
    for cls in tdlab.TDLambda, tdlab.SarsaLambda:
        yield case(cls, book.online_lambda_return, {"lam": 0.8, "trace": "true-online"}, lam=0.8)
    for updates in "in-order", "summed", "recomputed":
        own = {"lam": 0.8, "updates": updates}
        yield case(tdlab.LambdaReturn, book.offline_lambda_return, own, **own)
    yield case(tdlab.LambdaReturn, book.offline_traces, {"lam": 0.8, "updates": "summed"}, lam=0.8)
    for cls in tdlab.TreeBackupLambda, tdlab.Retrace:
        for target, pi in TARGETS.values():
            own, retrace = {"lam": 0.9, "target": target}, cls is tdlab.Retrace
            yield case(cls, book.off_policy_traces, own, lam=0.9, pi=pi, retrace=retrace)


def assert_agreement(method, box, regime):
    table = initial(regime, method.learns_q)
    method = replace(method, initial=table.copy())
    for count, episode in enumerate(episodes(regime), 1):
        box(table, episode)
        if count in (1, 2, 25):
            learned = replay(method, episodes(regime)[:count])
            np.testing.assert_allclose(learned, table, rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize(
    ("method", "box"), list(cases()), ids=lambda it: repr(it) * isinstance(it, tdlab.Method)
)
def test_a_rule_matches_its_box(method, box):
    for regime in REGIMES:
        assert_agreement(method, box, regime)


@pytest.mark.parametrize("regime", REGIMES)
@pytest.mark.parametrize("learns", "vq")
@pytest.mark.parametrize("visits", ["first", "every"])
def test_monte_carlo_prediction_averages_by_default(regime, learns, visits):
    counts = np.zeros_like(initial(regime, learns == "q"))
    box = partial(
        book.monte_carlo, alpha=None, gamma=GAMMA, first_visit=visits == "first", counts=counts
    )
    assert_agreement(tdlab.MonteCarlo(policy=BEHAVIOUR, learns=learns, visits=visits), box, regime)


@pytest.mark.parametrize("regime", REGIMES)
@pytest.mark.parametrize("sampling", ["weighted", "ordinary"])
@pytest.mark.parametrize(("learns", "target"), [("v", "given"), ("q", "given"), ("q", "greedy")])
def test_off_policy_monte_carlo(regime, sampling, learns, target):
    target, pi = TARGETS[target]
    C, weighted = np.zeros_like(initial(regime, learns == "q")), sampling == "weighted"
    box = partial(book.off_policy_monte_carlo, gamma=GAMMA, pi=pi, weighted=weighted, C=C)
    method = tdlab.MonteCarlo(target=target, learns=learns, sampling=sampling, visits="every")
    assert_agreement(method, box, regime)


def agent_draws():
    """Replay takes no draws for actions, so the rule's own are the whole of the agent's stream."""
    random = Random()
    random.seed(0, AGENT)
    return random


@pytest.mark.parametrize("regime", REGIMES[:4])
def test_double_q_learning(regime):
    Q, random = np.array([initial(regime, True)] * 2), agent_draws()
    for e in episodes(regime):
        for t in range(e.T):
            random.bits()  # for ties, of which these tables have none
            own, other = Q if random.uniform() < 0.5 else Q[::-1]
            S, A, S2 = e.S[t], e.A[t], e.S[t + 1]
            target = e.R[t + 1] + e.live(t + 1) * GAMMA * other[S2, own[S2].argmax()]
            own[S, A] += ALPHA * (target - own[S, A])
    method = tdlab.DoubleQLearning(alpha=ALPHA, initial=initial(regime, True))
    np.testing.assert_allclose(replay(method, episodes(regime)), Q.mean(axis=0), atol=1e-12, rtol=0)


@pytest.mark.parametrize("regime", REGIMES)
@pytest.mark.parametrize("kappa", [0, 0.1])
def test_dyna_q(regime, kappa):
    Q, model, random = initial(regime, True), {}, agent_draws()
    time, last_tried = 0, np.zeros_like(Q)

    def learn(S, A):
        R, S2, live = model[S][A]
        R += kappa * np.sqrt(time - last_tried[S, A])
        Q[S, A] += ALPHA * (R + live * GAMMA * Q[S2].max() - Q[S, A])

    for e in episodes(regime):
        for t in range(e.T):
            untried = {a: (0, e.S[t], True) for a in range(Q.shape[1]) if kappa}
            model.setdefault(e.S[t], untried)[e.A[t]] = e.R[t + 1], e.S[t + 1], e.live(t + 1)
            time = last_tried[e.S[t], e.A[t]] = time + 1
            learn(e.S[t], e.A[t])
            for _ in range(3):
                S = list(model)[random.below(len(model))]
                learn(S, list(model[S])[random.below(len(model[S]))])
    method = tdlab.DynaQ(alpha=ALPHA, planning=3, kappa=kappa, initial=initial(regime, True))
    np.testing.assert_allclose(replay(method, episodes(regime)), Q, atol=1e-12, rtol=0)


@pytest.mark.parametrize("regime", REGIMES)
@pytest.mark.parametrize("count", [1, 5, 25])
def test_prioritized_sweeping_left_to_finish_solves_the_counted_model(regime, count):
    Q, seen = initial(regime, True), {}
    for e in episodes(regime)[:count]:
        for t in range(e.T):
            seen.setdefault((e.S[t], e.A[t]), []).append((e.R[t + 1], e.S[t + 1], e.live(t + 1)))
    for _ in range(150):
        for pair, outcomes in seen.items():
            Q[pair] = sum(R + live * 0.5 * Q[S2].max() for R, S2, live in outcomes) / len(outcomes)
    method = tdlab.PrioritizedSweeping(planning=10_000, theta=1e-14, initial=initial(regime, True))
    np.testing.assert_allclose(replay(method, episodes(regime)[:count], 0.5), Q, atol=1e-12, rtol=0)
