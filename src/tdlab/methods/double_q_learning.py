"""Double Q-learning: one table picks the best action, and the other values it."""

from tdlab.base.arrays import Floats, Offsets
from tdlab.methods.method import Control
from tdlab.methods.rule import Rule
from tdlab.methods.setup import Setup
from tdlab.parts.centring import Centring
from tdlab.parts.rows import Cells
from tdlab.parts.values import ActionValues


class MeanValues(ActionValues):
    """The mean of two estimates, to act on and to report."""

    def __init__(self, first: ActionValues, second: ActionValues) -> None:
        super().__init__(first.rows)
        self.first, self.second = first, second

    def __getitem__(self, pair: tuple[int, int]) -> float:
        return 0.5 * (self.first[pair] + self.second[pair])

    def exceeds(self, bound: float) -> bool:
        return self.first.exceeds(bound) or self.second.exceeds(bound)

    def report_to(self, centring: Centring) -> None:
        self.first.report_to(centring)
        self.second.report_to(centring)

    def estimates(self) -> Cells:
        return self.first.estimates()

    def read(self, cells: Offsets) -> Floats | None:
        return _mean(self.first.read(cells), self.second.read(cells))

    def learned_weights(self) -> Floats | None:
        return _mean(self.first.learned_weights(), self.second.learned_weights())


def _mean(first: Floats | None, second: Floats | None) -> Floats | None:
    return None if first is None or second is None else 0.5 * (first + second)


class OneStepDoubleQ(Rule):
    """Double Q-learning, Section 6.7:  G = R + γQ₂(S', argmax Q₁(S', a)), or the other way round"""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        alpha = setup.method.alpha  # a schedule counts each table's updates apart
        self.alpha2 = (
            self.alpha if isinstance(alpha, float) else setup.rate(alpha, self.Q2.estimates())
        )

    def make_values(self, setup: Setup) -> ActionValues:
        self.Q1, self.Q2 = setup.action_values(), setup.action_values()
        return MeanValues(self.Q1, self.Q2)

    def step(self, S: int, A: int, R: float, S2: int, terminated: bool, truncated: bool) -> int:
        Q1, Q2, ties = self.Q1, self.Q2, self.random.bits()
        if self.random.uniform() < 0.5:
            G = R if terminated else R + self.gamma * Q2[S2, Q1.greedy(S2, ties)]
            Q1.move(S, A, G, self.alpha(S, A))
        else:
            G = R if terminated else R + self.gamma * Q1[S2, Q2.greedy(S2, ties)]
            Q2.move(S, A, G, self.alpha2(S, A))
        self.alpha2.tick(terminated or truncated)
        return self.policy.choose(self.Q, S2)


class DoubleQLearning(Control, name="double-q-learning", trusted=True):
    """Double Q-learning, which avoids the upward bias of a maximum over noisy estimates.

    Examples
    --------
    >>> method = tdlab.DoubleQLearning(alpha=0.5)
    >>> tdlab.train(tdlab.gridworld("S..G"), method, episodes=100, compiled=False).policy((0, 0))
    'right'
    """

    default_target = "greedy"
    centres_by_default = True
    equation = "R₁ + γQ₂(S₁, argmaxₐ Q₁(S₁, a))"

    def rule(self, setup: Setup) -> Rule:
        return OneStepDoubleQ(setup)
