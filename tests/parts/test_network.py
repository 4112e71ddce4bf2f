"""A network's gradient, its scaling and its short cuts, and runs that store their values in one."""

import pickle

import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

import tdlab
from tdlab.jit.identity import identity
from tdlab.jit.part import walk
from tdlab.parts.features import StoredFeatures
from tdlab.parts.network.layers import HIDDEN_DECAY, Matrix
from tdlab.parts.network.perceptron import Perceptron, weight_count
from tdlab.parts.network.scaling import RewardRange
from tdlab.parts.randomness import Random

SMALL = tdlab.Network(hidden=5)
RNG = np.random.default_rng(0)
NUMBERS, BITS = RNG.normal(10, 3, (6, 40)), (RNG.random((6, 40)) < 0.3) * 1.0


def matrices(root):
    return [it for it in walk(root).values() if isinstance(it, Matrix)]


def weights(run):
    return np.concatenate([it.weights for it in matrices(run.rule)])


def perceptron(hidden=20, inputs=NUMBERS, outputs=1):
    """One with random weights, whose units lie on every part of their curve."""
    random = Random()
    made = Perceptron(
        tdlab.Network(hidden), StoredFeatures.of(inputs), outputs, 1, 0.0, random, RewardRange(None)
    )
    for matrix in matrices(made):
        matrix.randomise(random, 1 / matrix.rows)
    for row in range(len(inputs)):
        made.first.measure(row)
    made.targets.scale = 1.0
    return made


def output_of(network, row, output=0):
    network.last.begin(0, network.units(network.first.sums(row)), output)
    return network.value(0, output)


def train(problem, method, steps=40, **options):
    return tdlab.train(problem, method, steps=steps, compiled=False, **options)


def shop(**options):
    return tdlab.load("lost-sales", lead_time=3, simulator=True, **options)


@pytest.mark.parametrize("hidden", [20, 50, (20, 35)])
@pytest.mark.parametrize(("inputs", "outputs"), [(NUMBERS, 1), (NUMBERS, 3), (BITS, 3)])
def test_the_gradient_is_that_of_finite_differences(hidden, inputs, outputs):
    network, output, step = perceptron(hidden, inputs, outputs), outputs - 1, 4e-3
    network.add_gradient(2, output, 1.0)
    assert sum(it.weights.size for it in matrices(network)) == weight_count(
        tdlab.Network(hidden), 40, outputs
    )
    for matrix in matrices(network):
        assert matrix.gradient.any()
        assert not matrix.gradient.reshape(matrix.rows, -1)[:, matrix.units :].any()
        real = np.flatnonzero(matrix.weights)
        for at in np.random.default_rng(0).permutation(real)[:30]:
            weight, values = matrix.weights[at], []
            for shift in step, -step:
                matrix.weights[at] = weight + shift
                values.append(output_of(network, 2, output))
            matrix.weights[at] = weight
            slope = (values[0] - values[1]) / (2 * step)
            assert matrix.gradient[at] == pytest.approx(slope, abs=5e-4)


def test_steps_are_those_of_adamw():
    network, alpha = perceptron(), 0.01
    matrix = network.first.matrix
    w, m, v = matrix.weights.astype(float), 0.0, 0.0
    for t in 1, 2, 3:
        g = matrix.gradient[:] = np.random.default_rng(t).normal(size=w.size)
        network.waiting = 1
        network.end_batch(0, alpha)
        m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
        rate = alpha * np.sqrt(1 - 0.999**t) / (1 - 0.9**t)
        w += rate * (m / np.sqrt(v) - HIDDEN_DECAY * w)
        assert matrix.weights == pytest.approx(w, abs=1e-6)


def test_sharing_the_first_layer_changes_no_sum():
    inputs = np.tile(NUMBERS[0], (6, 1))
    inputs[2, 39] += 1
    inputs[3, [0, 31, 32]] -= 2
    inputs[4] = NUMBERS[1]
    first = perceptron(inputs=inputs).first
    for row in range(6):
        shared = first.sums_beside(row, 0, first.sums(0))
        assert shared == pytest.approx(first.sums(row), abs=1e-5)


def test_a_late_change_of_scales_keeps_the_values():
    network = perceptron()
    before, scales = [output_of(network, row) for row in range(6)], network.first.scales
    factors = scales.factor.copy()
    scales.samples, network.targets.variance = 10**6, 100.0
    scales.variance *= 25
    scales.mean += 7
    network.waiting = 1
    network.end_batch(0, 0.0)
    assert (scales.factor < factors / 4).all() and network.targets.scale == 10
    assert [output_of(network, row) for row in range(6)] == pytest.approx(before, abs=1e-4)


def test_the_units_of_states_and_rewards_do_not_matter():
    def learned(size, pay):
        def step(x, action, rng):
            return size * rng.random(), pay * (x / size if action else 0.5), False

        problem = tdlab.Simulator(lambda rng: 0.0, step, actions=2, low=0, high=size, gamma=0.5)
        run = train(problem, tdlab.QLearning(network=SMALL), 100)
        return run.policy.action_values(0.3 * size) / pay

    assert learned(1, 1).all()
    assert learned(2.0**40, 2.0**-70) == pytest.approx(learned(1, 1), rel=1e-6)


def test_a_first_large_error_does_not_swamp_adam():
    network = perceptron()
    network.targets.samples, network.targets.scale = 1, 1e-30
    network.learn(0, 0, 0.0, 5.0, 0.01)
    assert not network.exceeds(100) and 0 < network.last.matrix.mean_square.max() < 1


def test_kept_values_are_never_stale():
    Q = train(shop(), tdlab.Sarsa(n=3, network=SMALL)).rule.Q
    for S in range(Q.rows.states):
        kept = [Q[S, A] for A in range(Q.actions(S))]
        rows = [Q.afterstates.cell(S, A) for A in range(Q.actions(S))]
        assert kept == pytest.approx([output_of(Q.network, row) for row in rows], abs=1e-5)
    seen = [Q.max(Q.encoder.observe((stock, 1, 1), False)) for stock in range(2 * Q.rows.states)]
    assert len(set(seen)) == len(seen)


def test_a_target_is_cut_back_to_what_the_rewards_allow():
    costs, mixed, centred = RewardRange(np.inf), RewardRange(10.0), RewardRange(None)
    for rewards in costs, mixed, centred:
        rewards.see(-2.0)
    mixed.see(1.0)
    assert [costs.nearest_return(G, 0.0) for G in (5.0, -1e9)] == [0, -1e9]
    assert [mixed.nearest_return(G, 3.0) for G in (-50.0, 4.0, 50.0)] == [-20, 4, 13]
    assert centred.nearest_return(50.0, 0.0) == 50


def test_compiled_code_gives_the_numbers_of_plain_python():
    method = tdlab.QLearning(network=tdlab.Network((40, 5)))
    plain, compiled = train(shop(), method, 60), tdlab.train(shop(), method, steps=60)
    assert np.array_equal(weights(plain), weights(compiled))


def test_the_seed_gives_the_first_weights_and_a_pickle_goes_on_with_them():
    method = tdlab.DoubleQLearning(network=SMALL, alpha=0.01, epsilon=0.2)
    whole, half = train(shop(), method), train(shop(), method, 20)
    resumed = train(shop(), None, resume=pickle.loads(pickle.dumps(half)))
    assert np.array_equal(weights(whole), weights(resumed))
    first, other = (train(shop(), method, 9, seed=seed).rule for seed in (0, 1))
    for a, b in (first.Q1, other.Q1), (first.Q1, first.Q2):
        assert abs(a.network.first.matrix.weights - b.network.first.matrix.weights).max() > 0.2


def test_a_policy_is_known_by_its_weights():
    a, b, other = (train(shop(), "q-learning", seed=seed).policy for seed in (0, 0, 1))
    a((1, 2, 3))
    assert identity(a) is not None and identity(a) == identity(b) != identity(other)


@pytest.mark.parametrize(
    "method", ["sarsa", "expected-sarsa", "tree-backup", "q-sigma", "monte-carlo", "td"]
)
def test_every_value_starts_at_initial_and_then_moves(method):
    method = type(train("walk5", method, 1).method)
    still, moved = (
        train("gambler", method(network=SMALL, initial=3, alpha=alpha), goal=6).values[1:6]
        for alpha in (0, 0.01)
    )
    assert still.tolist() == [3] * 5 and moved.mean() < 3


def test_a_study_learns_as_train_does():
    method = tdlab.QLearning(network=SMALL, alpha=0.01, epsilon=0.5)
    run = train("cliff", method, seed=3)
    how = {"measure": lambda run: run.start_value, "score": "final", "compiled": False}
    study = tdlab.compare("cliff", method, steps=40, seeds=[2, 3], workers=1, **how)
    assert study.scores[0, 0] != study.scores[0, 1] == run.start_value


def test_an_agent_learns_within_its_masks():
    method = tdlab.QLearning(network=SMALL, alpha=0.05, epsilon=1)
    agent = tdlab.Agent(method, Box(-np.inf, np.inf, (2,)), Discrete(3), compiled=False)
    for at in range(120):
        action = agent.begin([at % 2, 0], mask=[1, 0, 1])
        agent.step(float(action == 2 * (at % 2)), [0, 0], terminated=True)
    assert [agent.policy([side, 0], mask=[1, 0, 1]) for side in (0, 1)] == [0, 2]


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: tdlab.Network(0), "hidden must be"),
        (lambda: tdlab.Network(2000), "hidden must be"),
        (lambda: tdlab.Network((8, 8, 8)), "one or two hidden layers"),
        (lambda: tdlab.Network(batch=0), "batch must be"),
        (lambda: tdlab.QLearning(network=128), "must be a tdlab.Network"),
        (lambda: tdlab.SarsaLambda(network=SMALL), "cannot work with a network"),
        (lambda: tdlab.DynaQ(network=SMALL), "cannot work with a network"),
        (lambda: tdlab.QLearning(network=SMALL, initial=np.zeros(38)), "initial as a number"),
        (lambda: tdlab.QLearning(network=SMALL, alpha=tdlab.Visits()), "cannot count visits"),
        (
            lambda: tdlab.QLearning(network=SMALL, features=tdlab.Sparse(lambda s: (0,), 10**7)),
            "the limit is 16,777,216",
        ),
    ],
)
def test_what_makes_no_sense_is_refused(make, words):
    with pytest.raises(tdlab.Error, match=words):
        train("cliff", make())


@pytest.mark.slow
def test_with_no_settings_lost_sales_comes_near_its_optimum():
    run = tdlab.train("lost-sales", lead_time=3, penalty=9, simulator=True, steps=5_000_000)
    model = tdlab.load("lost-sales", lead_time=3, penalty=9)
    cost = tdlab.evaluate(model, lambda state: run.policy(state)).start_value
    assert cost < 1.01 * tdlab.solve(model).start_value and not run.notes


@pytest.mark.slow
def test_a_model_is_learned_and_scored_exactly():
    run = tdlab.train("dyna-maze", tdlab.QLearning(network=tdlab.Network()), steps=3_000_000)
    assert run.policy_value == pytest.approx(run.optimal_value)
