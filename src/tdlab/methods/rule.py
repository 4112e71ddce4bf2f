"""What every update rule starts from."""

from typing import Any, ClassVar

from tdlab.jit.part import Constant, Part
from tdlab.methods.setup import Setup
from tdlab.parts.randomness import Random
from tdlab.parts.tables import StateValues
from tdlab.parts.values import ActionValues


class Rule(Part):
    """A learner that sees transitions, and never an environment. A subclass writes `step`.

    Q:      the action values: Q[S, A], Q.max(S), Q.actions(S) and Q.move(S, A, G, alpha).
    policy: the policy that acts: choose(Q, S), probability(Q, S, A) and expectation(Q, S).
    target: the policy that is learned about, with the same three methods.
    alpha:  alpha(S, A) is the step size for one update of that pair.
    random: uniform() and below(n), fixed by the run's seed.

    A setting of the method that a subclass annotates becomes its attribute.
    """

    needs_behaviour_probabilities: ClassVar[bool] = False
    divergence_hint: ClassVar[str] = ""

    def __init__(self, setup: Setup) -> None:
        self.random = Random()
        self.policy = setup.behaviour(self.random)
        self.target = setup.chooser(setup.target, self.random) if setup.target else self.policy
        self.has_own_target = Constant(self.target is not self.policy)
        self.predicts = Constant(setup.predicts)
        self.gamma = setup.gamma
        self.Q = self.make_values(setup)
        self.offered = self.Q.rows if setup.method.learns_q else setup.action_rows()
        self.alpha = setup.rate(setup.method.alpha, self.Q.rows)
        for cls in type(self).__mro__:
            for name in cls.__annotations__ if issubclass(cls, Rule) else ():
                if name in setup.method.setting_names():
                    setattr(self, name, getattr(setup.method, name))

    def make_values(self, setup: Setup) -> ActionValues:
        return setup.values_for(self.policy)

    def begin(self, S: int) -> int:
        """An episode starts in S. Return the first action."""
        return self.policy.choose(self.Q, S)

    def step(self, S: int, A: int, R: float, S2: int, terminated: bool, truncated: bool) -> int:
        """A was taken in S, and R and S2 followed. Learn from it, and return the action for S2."""
        raise NotImplementedError

    def value(self, S: int) -> float:
        """The current estimate of the state's value."""
        return self.target.expectation(self.Q, S) if self.predicts else self.Q.max(S)

    def observe(self, observation: Any) -> int:
        """The state that an observation stands for."""
        S = self.Q.observe(observation)
        self.policy.see(S, observation)
        if self.has_own_target:
            self.target.see(S, observation)
        return S

    def leave(self, S: int) -> None:
        self.policy.leave(S)
        if self.has_own_target:
            self.target.leave(S)

    def tick(self, episode_over: bool) -> None:
        """Advance the schedules by a step."""
        self.alpha.tick(episode_over)
        self.policy.tick(episode_over)


class StateRule(Rule):
    """A rule that learns state values: V[S], V.move(S, G, alpha) and alpha(S)."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.V = StateValues(self.Q)

    def make_values(self, setup: Setup) -> ActionValues:
        return setup.state_values()

    def choose(self, S: int) -> int:
        """The given policy's action."""
        return self.policy.choose(self.Q, S)

    def value(self, S: int) -> float:
        return self.V[S]
