"""A problem, a method and a budget, checked against each other and ready to run."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from tdlab.base import checks
from tdlab.base.arrays import Flags
from tdlab.base.budget import Budget
from tdlab.base.errors import Error
from tdlab.mdp.box import Box
from tdlab.mdp.model import Model
from tdlab.mdp.pairs import Pairs
from tdlab.mdp.policy import Policy
from tdlab.methods.method import REGISTRY, Method
from tdlab.methods.setup import Setup
from tdlab.parts.schedules import Visits
from tdlab.parts.steering import Steering
from tdlab.problems.environment import Environment
from tdlab.problems.loading import Problem
from tdlab.problems.policies import as_policy
from tdlab.training.learner import Learner, Observer

# With a budget in episodes alone, an episode this long is taken to be endless and stops the run.
ENDLESS, ENDLESS_STEPPED = 10_000_000, 1_000_000
DEFAULT_STEPPED_STEPS = 300_000


@dataclass(frozen=True, eq=False)
class Task:
    problem: Problem
    setup: Setup

    @classmethod
    def of(cls, problem: Problem, method: Any, gamma: float | None, budget: Budget) -> "Task":
        space, facts = space_of(problem), dict[str, Any]()
        method = as_method(method, space)
        budget = budget or _default_budget(problem, method, tiled=isinstance(space, Box))
        gamma = checks.discount(gamma, problem.gamma)
        if isinstance(problem, Model):
            facts = {"sign": problem.sign, "outcomes": len(problem.reward)}
        facts["longest_episode"] = problem.time_limit or _restart_after(problem, method, gamma)
        looks_like = getattr(problem, "looks_like", {})
        task = cls(problem, make_setup(method, space, gamma, budget, looks_like, **facts))
        if task.starts_anywhere and not isinstance(problem, Model):
            raise Error(f"Exploring starts need a model, and {problem.name} starts by itself.")
        check_coverage(task.setup, lambda: task.reachable)
        return task

    @property
    def starts_anywhere(self) -> bool:
        return _starts_anywhere(self.setup.method)

    @property
    def endless(self) -> int:
        return ENDLESS_STEPPED if isinstance(self.problem, Environment) else ENDLESS

    @property
    def restart_note(self) -> str | None:
        """What to say if episodes were cut that the problem itself would not have cut."""
        limit = self.setup.longest_episode
        if limit == self.problem.time_limit:
            return None
        return f"Episodes here need not end, so each was restarted after {limit:,} steps."

    @cached_property
    def reachable(self) -> Flags | None:
        """The states in which the run can come to act, if there is a model to tell."""
        model = self.problem
        if not isinstance(model, Model):
            return None
        return model.live if self.starts_anywhere else self.on_the_policys_path

    @cached_property
    def on_the_policys_path(self) -> Flags:
        """The live states that the model's own start can lead to, under any given policy."""
        model, policy = self.problem, self.setup.policy
        assert isinstance(model, Model)
        if not isinstance(policy, Policy):
            return model.live
        unused = policy.weights[model.outcome_pair] == 0
        return replace(model, terminated=model.terminated | unused).live


def _default_budget(problem: Problem, method: Method, *, tiled: bool) -> Budget:
    """The method's own, cut down where steps are so dear that it would take minutes."""
    predecessors = len(problem.reward) / len(problem.states) if isinstance(problem, Model) else 1
    cost = max(method.step_cost(predecessors), 1)
    steps = math.ceil(method.suitable_defaults(tiled=tiled).steps / cost)
    return Budget(min(steps, DEFAULT_STEPPED_STEPS) if isinstance(problem, Environment) else steps)


def as_method(method: Any, space: Pairs | Box) -> Method:
    """A method from itself, its class or its name; by default, one that suits the space."""
    if method is None:
        return REGISTRY["sarsa"](n=8) if isinstance(space, Box) else REGISTRY["q-learning"]()  # type: ignore[call-arg]
    if isinstance(method, str):
        method = REGISTRY[checks.one_of("method", method, REGISTRY)]
    if isinstance(method, type) and issubclass(method, Method):
        method = method()
    if not isinstance(method, Method):
        raise Error(
            f"The method must be one such as tdlab.Sarsa(), or its name, not {method!r:.80}. "
            "A rule of your own needs the decorator @tdlab.method."
        )
    return method


def make_setup(
    method: Method, space: Pairs | Box, gamma: float, budget: Budget, looks_like: Any, **facts: Any
) -> Setup:
    """Fill in the method's defaults, and read its policies in the terms of this space."""
    tiled = isinstance(space, Box)
    if method.tiles is not None and not tiled:
        raise Error("Tiles are for continuous observations, and this problem's are discrete.")
    if len(space.actions) == 1 and "epsilon" in method.gaps():
        method = replace(method, policy="uniform")  # nothing to choose, so this is prediction
    cautious = method.weighs_by_ratios and method.alpha is None and not tiled
    method = method.completed(method.suitable_defaults(tiled=tiled), budget)
    policy = "uniform" if method.policy is None and not method.learns_q else method.policy
    target = getattr(method, "target", None)
    policy, target = (
        _resolved(given, space, looks_like)
        for given in (policy, method.default_target if target is None else target)
    )
    if policy == "greedy":
        raise Error("To act greedily, give epsilon=0 and leave policy out.")
    if target == "greedy" and not method.learns_q:
        raise Error(f"{method.name} learns no action values, so its target cannot be greedy.")
    setup = Setup(method, space, gamma, budget, policy, target, **facts)
    return (
        replace(setup, method=replace(method, alpha=_alpha_for_ratios(setup)))
        if cautious
        else setup
    )


def _alpha_for_ratios(setup: Setup) -> Visits:
    """A step size that no product of ratios carries past the target: it starts at max(π / b)^−n."""
    pairs, method = setup.space, vars(setup.method)
    assert isinstance(pairs, Pairs)
    even = Policy.uniform(pairs).weights
    pi = getattr(setup.target, "weights", even if setup.target == "uniform" else 1.0)
    explores = getattr(method.get("epsilon"), "start", method.get("epsilon")) or 1.0
    b = getattr(setup.policy, "weights", even * explores)
    largest = float((pi / np.where(b > 0, b, np.inf)).max())
    start = float(f"{max(max(largest, 1) ** -method['n'], 1e-3):.2g}")
    return Visits(0.8, delay=round(10 / start), start=start)


def make_learner(setup: Setup, log: Observer, endless: int = ENDLESS) -> Learner:
    rule = setup.method.rule(setup)
    initial = np.asarray(setup.method.initial)
    learner = Learner(rule, log, float(np.abs(initial[np.isfinite(initial)]).max()))
    learner.allow(setup.budget, endless)
    return learner


def check_coverage(setup: Setup, reachable: Any = lambda: None) -> None:
    """Whatever the target policy might do, the behaviour must sometimes do."""
    behaviour, target, pairs = setup.policy, setup.target, setup.space
    if target not in (None, "greedy") and getattr(setup.method, "epsilon", None) == 0:
        raise Error("With epsilon=0 the behaviour does not cover the target policy. Raise epsilon.")
    if target is not None and isinstance(behaviour, Steering):
        raise Error(
            "The behaviour policy takes one action in each state, so it does not cover the target "
            'policy. Follow "uniform", or use an on-policy method such as td or sarsa.'
        )
    if target is None or not isinstance(behaviour, Policy) or not isinstance(pairs, Pairs):
        return
    acts = pairs.total(behaviour.weights) > 0
    if (states := reachable()) is not None:
        acts &= states
    needed = target.weights > 0 if isinstance(target, Policy) else True
    for pair in np.flatnonzero(needed & (behaviour.weights == 0) & acts[pairs.state])[:1]:
        raise Error(
            "The behaviour policy does not cover the target policy: in state "
            f"{pairs.states[pairs.state[pair]]!r} it never takes action "
            f"{pairs.actions[pairs.action[pair]]!r}, which the "
            f"{'target' if isinstance(target, Policy) else f'{target} target'} may take."
        )


def _resolved(given: Any, space: Pairs | Box, looks_like: Any) -> Policy | Steering | str | None:
    if given is None or (isinstance(given, str) and given in ("uniform", "greedy")):
        return given
    if isinstance(space, Box):
        return Steering.of(given, space)
    return as_policy(given, space, looks_like)


def space_of(problem: Problem) -> Pairs | Box:
    if isinstance(problem, Environment):
        from tdlab.problems.gymnasium.spaces import learning_space

        return learning_space(problem.observation_space, problem.action_space)
    return problem.pairs if isinstance(problem, Model) else problem.space


def _starts_anywhere(method: Method) -> bool:
    return bool(getattr(method, "exploring_starts", False))


def _restart_after(problem: Problem, method: Method, gamma: float) -> int | None:
    """Where episodes can last for ever, one long episode would leave other starts unexplored.

    So they are cut once the discount has all but vanished. A cut bootstraps, and so adds no bias.
    """
    if not isinstance(problem, Model) or not (_starts_anywhere(method) or problem.can_strand):
        return None
    return min(max(100, math.ceil(10 / (1 - gamma))), 10_000) if gamma < 1 else 10_000
