"""`Agent`: any method, inside a loop of the user's own."""

import os
from copy import deepcopy
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from tdlab.base import checks
from tdlab.base.arrays import Floats
from tdlab.base.budget import UNLIMITED, Budget
from tdlab.base.errors import Error
from tdlab.base.stored import stored
from tdlab.mdp.bins import BinsLike, as_bins
from tdlab.mdp.model import Model
from tdlab.mdp.policy import Policy
from tdlab.mdp.space import Space
from tdlab.methods.facts import Facts
from tdlab.methods.method import Method
from tdlab.methods.rule import Rule
from tdlab.methods.setup import Setup
from tdlab.parts.randomness import AGENT
from tdlab.problems.gymnasium.masks import mask_in
from tdlab.problems.gymnasium.spaces import learning_space
from tdlab.problems.loading import ProblemLike, with_bins
from tdlab.problems.simulator import Simulator
from tdlab.training.failures import FAILURES, divergence, explained
from tdlab.training.learned import Learned
from tdlab.training.learned_policy import LearnedPolicy
from tdlab.training.learner import Learner, Observer
from tdlab.training.masks import Masks, VectorMasks, masks_for, with_masks
from tdlab.training.preparation import check_coverage, make_setup
from tdlab.training.stepper import Stepper
from tdlab.training.storage import agents
from tdlab.training.storage.snapshot import Snapshot
from tdlab.training.task import MethodLike, as_method, facts_of, make_learner, objective, space_of

if TYPE_CHECKING:
    import gymnasium


@stored("Agent")
class Agent:
    """Any method, inside a loop of your own.

    Call `begin` at the start of each episode, and `step` after each action.

    Parameters
    ----------
    method : Method or str or None
        None gives the default for these spaces.
    observation_space : gymnasium.Space, Simulator or Model
        A problem brings its own states, allowed actions, afterstates, features and objective.
        If it has costs, `step` is then given costs.
    action_space : gymnasium.Space, default None
        Needed beside an observation space.
    state_bins : Bins, int, list or dict, default None
        Keep a table over these bins. The agent is still given raw observations.
    gamma : float, default None
        The discount. By default it is the problem's own, or else 0.99.
    average : bool, default None
        Optimise the long-run average per step.
    seed : int, default 0
    steps, episodes : int, default None
        The length that schedules span. The agent itself never stops.
    compiled : bool, default True
        False runs the rule as plain Python, where a debugger can follow it.

    Examples
    --------
    >>> from gymnasium.spaces import Discrete
    >>> agent = tdlab.Agent(tdlab.QLearning(alpha=1), Discrete(2), Discrete(1), compiled=False)
    >>> action = agent.begin(0)
    >>> agent.step(5.0, 1, terminated=True)
    >>> agent.q.tolist()
    [[5.0], [0.0]]
    """

    def __init__(
        self,
        method: MethodLike | None,
        observation_space: "gymnasium.Space[Any] | Simulator | Model",
        action_space: "gymnasium.Space[Any] | None" = None,
        *,
        state_bins: BinsLike | None = None,
        gamma: float | None = None,
        average: bool | None = None,
        seed: int = 0,
        steps: int | None = None,
        episodes: int | None = None,
        compiled: bool = True,
    ) -> None:
        bins, problem = None if state_bins is None else as_bins(state_bins), None
        if isinstance(observation_space, Simulator | Model):
            problem, bins = with_bins(observation_space, bins), None
        if problem is None:
            space: Space = learning_space(observation_space, action_space, bins)
            known = dict[str, Any]()
        elif action_space is not None:
            raise Error(f"{problem.name} has its own actions, so give no action_space.")
        else:
            survey = problem.survey(compiled=compiled) if isinstance(problem, Simulator) else None
            space = space_of(problem)
            known = facts_of(problem, survey) | {"longest_episode": None, "outcomes": None}
        gamma, known["average"] = objective(problem, gamma, average)
        facts = Facts(Method(), space, gamma, Budget(steps, episodes), **known)
        setup = make_setup(as_method(method, facts), space, gamma, facts.budget, {}, **known)
        if setup.method.starts_anywhere:
            raise Error("Exploring starts need a model to start from. Use train for those.")
        check_coverage(setup)
        self._seed, self._compiled = checks.seed(seed), compiled
        self._spaces = observation_space if problem is None else problem, action_space
        self._bins, self._checked = bins, False
        self._stepper: Stepper | None = None
        self._masks: Masks | VectorMasks | None = None
        self._step: Any = self._refuse_step
        self._own_actions, self._sign = problem is not None, setup.sign
        self._build(setup)

    def begin(self, observation: Any, mask: ArrayLike | None = None) -> Any:
        """The first action of an episode. `mask` has a 1 for each action that is allowed."""
        mask = mask_in(observation) if mask is None else mask
        stepper = self._stepper or self._start(masked=mask is not None)
        state = stepper.encode(observation)
        offered = self._see(state, mask, False)
        try:
            place = stepper.begin((state,))
        except FAILURES as failure:
            raise explained(failure, self._setup, self._learner.rule) from None
        self._step = stepper.step
        return self._actions[offered[place] if offered else place]

    def step(
        self,
        reward: float,
        observation: Any,
        terminated: bool,
        truncated: bool = False,
        mask: ArrayLike | None = None,
    ) -> Any:
        """Learn from what the last action led to. Return the next one, or None at the end."""
        if truncated and isinstance(truncated, dict):
            raise Error("truncated must be True or False, not the environment's info.")
        if mask is None and isinstance(observation, dict):
            mask = mask_in(observation)
        state = self._encode(observation)
        plain = mask is None and self._masks is None and not self._own_actions
        offered = None if plain else self._see(state, mask, terminated)
        try:
            place = self._step(
                (reward if plain else self._sign * reward, state, terminated, truncated)
            )
        except FAILURES as failure:
            raise explained(failure, self._setup, self._learner.rule) from None
        except (TypeError, ValueError):
            if self._compiled:
                checks.number("The reward", reward)
            raise
        if terminated or truncated:
            self._step = self._refuse_step
            return None
        return self._actions[offered[place] if offered else place]

    @property
    def q(self) -> Floats | None:
        """A copy of the action values, as q[state, action]."""
        return self._learned().q

    @property
    def values(self) -> Floats | None:
        """A copy of the state values."""
        return self._learned().values

    @property
    def weights(self) -> Floats | None:
        """A copy of the weights of linear features."""
        return self._learned().weights

    @property
    def policy(self) -> Policy | LearnedPolicy:
        """The greedy policy as it is now."""
        policy: Policy | LearnedPolicy = self._learned(apart=not self._setup.space.tabular).policy
        return policy

    @property
    def rule(self) -> Rule:
        """The rule itself, with whatever it keeps, as it is now."""
        return self._synced().rule

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the agent to one file, at any step. `tdlab.load_agent` goes on from there."""
        agents.save(self._stored_fields(), path)

    def __repr__(self) -> str:
        learner, setup = self._synced(), self._setup
        objective = "for the average" if setup.average else f"at gamma {setup.gamma:g}"
        counts = f"{learner.steps():,} steps, {learner.episodes:,} episodes"
        return f"<Agent of {setup.method!r} {objective}: {counts}>"

    def __copy__(self) -> "Agent":
        return deepcopy(self)  # two agents cannot share one learner

    def _stored_fields(self) -> dict[str, Any]:
        return {
            "observation_space": self._spaces[0],
            "action_space": self._spaces[1],
            "state_bins": self._bins,
            "snapshot": Snapshot.of(self._synced(), self._setup, self._seed, self._masks),
            "compiled": self._compiled,
            "checked": self._checked,
            "started": self._stepper is not None,
            "under_way": self._step is not self._refuse_step,
        }

    @classmethod
    def _from_stored(
        cls,
        observation_space: Any,
        action_space: Any,
        snapshot: Snapshot,
        compiled: bool,
        started: bool,
        under_way: bool,
        checked: bool = False,
        state_bins: BinsLike | None = None,
    ) -> "Agent":
        options = {"seed": snapshot.seed, **snapshot.objective, **vars(snapshot.budget)}
        options |= {"state_bins": state_bins}
        agent = cls(snapshot.method, observation_space, action_space, compiled=compiled, **options)
        agent._checked = checked
        agent._build(snapshot.exact(agent._setup))
        if snapshot.masks is not None:
            agent._use_masks()
        snapshot.fill(agent._learner, agent._masks)
        if started:
            stepper = agent._engage()
            agent._step = stepper.step if under_way else agent._refuse_step
        return agent

    def _synced(self) -> Learner:
        if self._stepper is not None:
            self._stepper.machine.sync()
        return self._learner

    def _build(self, setup: Setup) -> None:
        self._setup, self._learner = setup, make_learner(setup, Observer())
        self._learner.allow(Budget(), UNLIMITED)
        self._learner.rule.random.seed(self._seed, AGENT)
        self._encode: Any = self._refuse_step

    def _start(self, *, masked: bool) -> Stepper:
        if masked and not self._own_actions:
            self._use_masks()
        return self._engage()

    def _use_masks(self) -> None:
        self._build(with_masks(self._setup))
        self._masks = masks_for(self._setup, self._learner.rule)

    def _engage(self) -> Stepper:
        how = {"compiled": self._compiled, "checked": self._checked}
        self._stepper = Stepper(self._learner, self._setup.space, **how)
        self._encode, self._actions = self._stepper.encode, self._stepper.actions
        return self._stepper

    def _see(self, state: Any, mask: Any, ending: bool) -> list[int] | None:
        """The index of the action at each place, or None if they are the same."""
        if self._masks is not None:
            return self._masks.see(state, mask, ending=ending)
        if mask is not None and self._own_actions:
            raise Error("This problem says itself which actions are allowed, so give no mask.")
        if mask is not None:
            raise Error("To use action masks, give one from the very first call of begin.")
        space = self._setup.space
        if ending or not (self._own_actions and space.tabular):
            return None
        if not (count := space.action_count(state)):
            raise Error(f"State {space.decode(state)!r} has no allowed action, yet has not ended.")
        return [space.action_at(state, place) for place in range(count)]

    def _learned(self, *, apart: bool = False) -> Learned:
        """With `apart`, it reads a copy, which later steps do not change."""
        rule = self._synced().rule
        if self._stepper is not None and self._stepper.machine.method("diverged")(()):
            raise divergence(self._setup, rule)
        space = self._masks.seen_pairs() if self._masks else self._setup.space
        return Learned(
            deepcopy(rule) if apart else rule, self._setup, space, compiled=self._compiled
        )

    @staticmethod
    def _refuse_step(_: object) -> None:  # pickles of tdlab 0.1.0 name this
        raise Error("No episode is under way. Call begin(observation) first.")


def load_agent(
    path: str | os.PathLike[str],
    problem: ProblemLike | None = None,
    *,
    method: MethodLike | None = None,
) -> Agent:
    """Open a saved agent, at the step where it was saved.

    Parameters
    ----------
    path : path
    problem : problem, default None
        The simulator or model that the agent was made for, if it was not made from two spaces.
    method : Method, default None
        A file holds no code. So import a rule of your own first, and give the method again if one
        of its settings is a function.

    Returns
    -------
    Agent

    Examples
    --------
    >>> from gymnasium.spaces import Discrete
    >>> tdlab.Agent("sarsa", Discrete(3), Discrete(2)).save("agent.tdlab")
    >>> tdlab.load_agent("agent.tdlab").q.shape
    (3, 2)
    """
    agent: Agent = agents.load(path, method, problem)
    return agent
