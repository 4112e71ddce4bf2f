"""A rule says what its policy and its values are, whatever stores them."""

import math

import numpy as np
import pytest

import tdlab

ROOM = tdlab.gridworld("S..G", step=-1, goal=-1, gamma=1)
LINE = tdlab.Simulator(
    lambda rng: 0.5,
    lambda x, a, rng: (x + 2 * a - 1, -1.0, not 0 < x + 2 * a - 1 < 4),
    actions=2,
    low=0,
    high=4,
    gamma=1,
)
BINS = tdlab.Tiles(1, 4)


class Actor(tdlab.StateRule):
    def __init__(self, setup):
        super().__init__(setup)
        self.h = setup.action_values(initial=0)

    def pi(self, S, A):
        total = 0.0
        for a in range(self.h.actions(S)):
            total += math.exp(self.h[S, a] - self.h[S, A])
        return 1 / total

    def act(self, S):
        ticket = self.random.uniform()
        for A in range(self.h.actions(S) - 1):
            ticket -= self.pi(S, A)
            if ticket < 0:
                return A
        return self.h.actions(S) - 1

    def begin(self, S):
        return self.act(S)

    def step(self, S, A, R, S2, terminated, truncated):
        G = R if terminated else R + self.gamma * self.V[S2]
        delta = G - self.V[S]
        self.V.move(S, G, self.alpha(S))
        self.h[S, A] += 0.3 * delta * (1 - self.pi(S, A))
        return self.act(S2)


@tdlab.method
class OwnActorCritic(Actor):
    def policy_probability(self, S, A):
        return self.pi(S, A)


def test_an_actor_critic_is_scored_by_its_own_policy():
    run = tdlab.train(ROOM, OwnActorCritic(alpha=0.2), episodes=500)
    assert -3.2 < run.policy_value < run.optimal_value == -3 and not run.predicts
    assert run.policy.probabilities((0, 0))["right"] == pytest.approx(
        run.rule.pi(0, ROOM.actions.index("right"))
    )
    score = run.test(2000)
    assert score.mean == pytest.approx(run.policy_value, abs=score.high - score.low)


def test_it_works_on_tiles_too():
    run = tdlab.train(LINE, OwnActorCritic(alpha=0.2, tiles=BINS), episodes=300, compiled=False)
    assert 0.95 < run.policy.probabilities(0.5)[0] < 1 and run.test(20).mean > -1.5


def test_a_rule_that_hides_its_policy_is_not_scored_by_another():
    run = tdlab.train(ROOM, tdlab.method(Actor)(alpha=0.2), episodes=50, compiled=False)
    assert run.values[0] < -2 and "define policy_probability" in " ".join(run.notes)
    with pytest.raises(tdlab.Error, match="define policy_probability"):
        run.policy_value  # noqa: B018


def test_second_values_see_the_same_observations_as_the_first():
    @tdlab.method
    class Doubling(tdlab.StateRule):
        def __init__(self, setup):
            super().__init__(setup)
            self.W = setup.state_values()

        def step(self, S, A, R, S2, terminated, truncated):
            self.V.move(S, R if terminated else R + self.V[S2], 0.1)
            self.W.move(S, 2 * R if terminated else 2 * R + self.W[S2], 0.1)
            return self.choose(S2)

    run = tdlab.train(LINE, Doubling(tiles=BINS), episodes=50, compiled=False)
    assert len(set(run.weights)) == 4
    np.testing.assert_allclose(run.rule.W.values.weights, 2 * run.weights)


def test_a_rules_own_values_are_reported():
    @tdlab.method
    class Bonus(tdlab.Rule):
        def step(self, S, A, R, S2, terminated, truncated):
            return self.policy.choose(self.Q, S2)

        def action_value(self, S, A):
            return self.Q[S, A] + A

        def value(self, S):
            return 10.0 * S

    run = tdlab.train(ROOM, Bonus(), steps=5, compiled=False)
    assert run.q[1].tolist() == [0, 1, 2, 3] and run.values[:3].tolist() == [0, 10, 20]


@pytest.mark.parametrize(
    ("make", "way_out"),
    [
        (lambda: tdlab.QLearning(gamma=0.9), r"train\(problem, QLearning\(\), gamma="),
        (lambda: tdlab.QLearning(epsilon_decay=0.99), "epsilon=tdlab.Linear"),
        (lambda: tdlab.QLearning(min_epsilon=0.1), "epsilon=tdlab.Linear"),
        (lambda: tdlab.QLearning(learning_rate=0.1), "Did you mean 'alpha'"),
        (lambda: tdlab.QLearning(lam=0.1), "a setting of .*SarsaLambda"),
        (lambda: tdlab.train("cliff", tdlab.MonteCarlo(sampling="weighted")), "Give a target"),
    ],
)
def test_a_wrong_guess_gets_the_right_way_out(make, way_out):
    with pytest.raises(tdlab.Error, match=way_out):
        make()
