"""`Rule`: what every update rule starts from."""

from typing import Any, ClassVar

from tdlab.jit.part import Constant, Part
from tdlab.methods.setup import Setup
from tdlab.parts.tables import StateValues
from tdlab.parts.values import ActionValues


class Rule(Part):
    """A learner of action values. It sees transitions, and never an environment.

    A subclass writes `step`, and may override `begin`. What it has learned is read through `value`,
    `action_value` and `policy_probability`, which it overrides if the answer is not in `Q`.
    A setting of the method that the subclass annotates becomes its attribute.

    Parameters
    ----------
    setup : Setup
        Describes the run, and makes further values.

    Attributes
    ----------
    Q
        The action values: `Q[S, A]`, `Q.max(S)`, `Q.mean(S)`, `Q.actions(S)` and
        `Q.move(S, A, G, alpha)`. A state's actions are numbered from 0.
    policy
        The policy that acts: `choose(Q, S)`, `probability(Q, S, A)` and `expectation(Q, S)`.
    target
        The policy that is learned about, with the same three methods.
    alpha
        `alpha(S, A)` is the step size for one update of that pair.
    gamma : float
        The discount.
    random
        `uniform()` and `below(n)`, fixed by the run's seed.

    Examples
    --------
    >>> @tdlab.method
    ... class MyQLearning(tdlab.Rule):
    ...     def step(self, S, A, R, S2, terminated, truncated):
    ...         G = R if terminated else R + self.gamma * self.Q.max(S2)
    ...         self.Q.move(S, A, G, self.alpha(S, A))
    ...         return self.policy.choose(self.Q, S2)
    >>> tdlab.train("cliff", MyQLearning(alpha=1), episodes=200, compiled=False).policy_value
    -13.0
    """

    needs_behaviour_probabilities: ClassVar[bool] = False
    divergence_hint: ClassVar[str] = ""

    def __init__(self, setup: Setup) -> None:
        self.encoder, self.centring = setup.representation.encoder, setup.centring()
        self.random = setup.representation.random
        self.policy = setup.behaviour(self.random)
        self.target = setup.chooser(setup.target, self.random) if setup.target else self.policy
        self.has_own_target = Constant(self.target is not self.policy)
        self.predicts = Constant(setup.predicts)
        self.gamma = setup.gamma
        self.Q = self.make_values(setup)
        self.Q.report_to(self.centring)
        self.offered = self.Q.rows if setup.method.learns_q else setup.representation.action_rows()
        self.alpha = setup.step_size(self.Q.estimates())
        for cls in type(self).__mro__:
            for name in cls.__annotations__ if issubclass(cls, Rule) else ():
                if name in setup.method.setting_names():
                    setattr(self, name, setup.method.get(name))

    def make_values(self, setup: Setup) -> ActionValues:
        """Make `Q`."""
        return setup.values_for(self.policy)

    def begin(self, S: int) -> int:
        """An episode starts in S. Return the first action."""
        return self.policy.choose(self.Q, S)

    def step(self, S: int, A: int, R: float, S2: int, terminated: bool, truncated: bool) -> int:
        """A was taken in S, and R and S2 followed. Learn from it, and return the action for S2.

        If the episode `terminated`, S2 is worth 0. If it was only `truncated`, S2 keeps its value.
        Under the average objective, R is the reward less its average, and γ is 1.
        """
        raise NotImplementedError

    def value(self, S: int) -> float:
        """The estimate of the state's value, which becomes `run.values`."""
        learned = self.target.expectation(self.Q, S) if self.predicts else self.Q.max(S)
        return learned + self.centring.offset()

    def action_value(self, S: int, A: int) -> float:
        """The estimate of the action's value, which becomes `run.q`."""
        return self.Q[S, A] + self.centring.offset()

    def policy_probability(self, S: int, A: int) -> float:
        """π(A | S) for the policy that is reported and scored, which becomes `run.policy`.

        By default it is greedy, or in prediction the given policy.
        """
        return self.target.probability(self.Q, S, A) if self.predicts else self.Q.greedy_share(S, A)

    # The rest is called by tdlab, around `begin` and `step`.

    def observe(self, observation: Any, terminated: bool) -> int:
        """The state that an observation stands for."""
        S = self.encoder.observe(observation, terminated)
        if not terminated:
            self.policy.see(S, observation)
            if self.has_own_target:
                self.target.see(S, observation)
        return S

    def leave(self, S: int, A: int) -> None:
        """A has been taken in S."""
        self.policy.note_taken(A)
        self.policy.leave(S)
        if self.has_own_target:
            self.target.leave(S)

    def tick(self, episode_over: bool) -> None:
        """Advance the schedules by a step."""
        self.alpha.tick(episode_over)
        self.policy.tick(episode_over)

    @classmethod
    def overrides(cls, name: str) -> bool:
        """Whether the rule has its own `value`, `action_value` or `policy_probability`."""
        return getattr(cls, name) not in (getattr(Rule, name), getattr(StateRule, name))


class StateRule(Rule):
    """A learner of state values: of a given policy, or with `policy_probability`, of its own.

    Parameters
    ----------
    setup : Setup
        Describes the run, and makes further values.

    Attributes
    ----------
    V
        The state values: `V[S]` and `V.move(S, G, alpha)`.
    alpha
        `alpha(S)` is the step size for one update of that state.
    offered
        `offered.count(S)` is the state's number of actions.

    Examples
    --------
    >>> @tdlab.method
    ... class MyTD(tdlab.StateRule):
    ...     def step(self, S, A, R, S2, terminated, truncated):
    ...         G = R if terminated else R + self.gamma * self.V[S2]
    ...         self.V.move(S, G, self.alpha(S))
    ...         return self.choose(S2)
    >>> tdlab.train("walk5", MyTD(), steps=5000, compiled=False).rms_error < 0.1
    True
    """

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.V = StateValues(self.Q)

    def make_values(self, setup: Setup) -> ActionValues:
        return setup.state_values().values

    def choose(self, S: int) -> int:
        """The given policy's action."""
        return self.policy.choose(self.Q, S)

    def value(self, S: int) -> float:
        return self.V[S] + self.centring.offset()
