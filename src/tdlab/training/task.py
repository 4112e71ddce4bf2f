"""A problem, a method and a budget, checked against each other and ready to run."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from tdlab.base import checks
from tdlab.base.arrays import Flags
from tdlab.base.budget import Budget
from tdlab.base.errors import Error
from tdlab.mdp.model import Model
from tdlab.mdp.policy import Policy
from tdlab.mdp.settings import DEFAULT_GAMMA, uses_average
from tdlab.mdp.space import Space
from tdlab.methods.facts import Facts
from tdlab.methods.method import REGISTRY, Method
from tdlab.methods.setup import Setup
from tdlab.parts.own_features import feature_set
from tdlab.problems.environment import Environment
from tdlab.problems.loading import Problem
from tdlab.problems.simulation.survey import Survey
from tdlab.problems.simulator import Simulator
from tdlab.training.defaults import default_budget, default_method
from tdlab.training.learner import ContinuingLearner, Learner, Observer
from tdlab.training.preparation import check_coverage as check_coverage
from tdlab.training.preparation import make_setup as make_setup
from tdlab.training.restarts import AdaptiveLimit, EpisodeLimit, restart_interval

MethodLike = Method | type[Method] | str
# With a budget in episodes alone, an episode this long is taken to be endless and stops the run.
ENDLESS, ENDLESS_STEPPED = 10_000_000, 1_000_000


@dataclass(frozen=True, eq=False)
class Task:
    problem: Problem
    setup: Setup
    survey: Survey | None = None  # of a simulator
    exact: dict[Any, Any] = field(default_factory=dict)  # the exact answers found so far

    @classmethod
    def of(
        cls,
        problem: Problem,
        method: MethodLike | None,
        gamma: float | None,
        budget: Budget,
        average: bool | None = None,
        *,
        compiled: bool = True,
    ) -> "Task":
        survey = problem.survey(compiled=compiled) if isinstance(problem, Simulator) else None
        space, known = space_of(problem), facts_of(problem, survey)
        gamma, known["average"] = objective(problem, gamma, average)
        facts = Facts(Method(), space, gamma, budget, **known)
        chosen = _default_for(problem, facts) if method is None else as_method(method)
        chosen = _with_own_settings(chosen, problem)
        stepped = isinstance(problem, Environment)
        budget = budget or default_budget(replace(facts, method=chosen), stepped=stepped)
        can_restart = _can_restart(problem, space)
        if chosen.restarts is None and chosen.explores_by_restarts:
            chosen = replace(chosen, restarts=can_restart)
        if isinstance(problem, Model):
            model = problem.continuing if facts.average else problem
            if not problem.time_limit and (chosen.starts_anywhere or model.can_strand):
                known["longest_episode"] = restart_interval(gamma)
        elif chosen.has_exploring_starts:
            raise Error(f"Exploring starts need a model, and {problem.name} starts by itself.")
        setup = make_setup(
            chosen, space, gamma, budget, hidden_states(problem), can_restart, **known
        )
        task = cls(problem, setup, survey)
        task._check_range()
        check_coverage(setup, lambda: task.reachable)
        return task

    @property
    def method(self) -> Method:
        """With its defaults filled in."""
        assert isinstance(self.setup.method, Method)
        return self.setup.method

    @property
    def starts_anywhere(self) -> bool:
        return self.setup.method.starts_anywhere

    @property
    def can_restart(self) -> bool:
        return _can_restart(self.problem, self.setup.space)

    @property
    def endless(self) -> int:
        return ENDLESS_STEPPED if isinstance(self.problem, Environment) else ENDLESS

    @cached_property
    def sampled_model(self) -> Model:
        assert isinstance(self.problem, Model)
        return self.problem.continuing if self.setup.average else self.problem

    def episode_limit(self) -> EpisodeLimit:
        """When a run cuts its episodes."""
        if self.problem.time_limit or isinstance(self.problem, Model):
            return EpisodeLimit(self.setup.longest_episode)
        interval = restart_interval(self.setup.gamma)
        is_fixed = self.setup.average or self.method.restarts
        return EpisodeLimit(interval) if is_fixed else AdaptiveLimit(interval)

    @property
    def restart_note(self) -> str | None:
        """What to say if episodes were cut that the problem itself would not have cut."""
        if self.problem.time_limit or self.setup.average or self.method.restarts:
            return None
        if limit := self.setup.longest_episode:
            return f"Episodes here need not end, so each was restarted after {limit:,} steps."
        return (
            "Episodes that showed no sign of ending were restarted, after at least "
            f"{restart_interval(self.setup.gamma):,} steps. To choose how many, give a time limit."
        )

    @cached_property
    def reachable(self) -> Flags | None:
        """The states in which the run can come to act, if there is a model to tell."""
        model = self.problem
        if not isinstance(model, Model):
            return None
        return model.live if self.method.has_exploring_starts else self.on_the_policys_path

    @cached_property
    def on_the_policys_path(self) -> Flags:
        """The live states that the model's own start can lead to, under any given policy."""
        model, policy = self.problem, self.setup.policy
        assert isinstance(model, Model)
        if not isinstance(policy, Policy):
            return model.live
        unused = policy.weights[model.outcome_pair] == 0
        return replace(model, terminated=model.terminated | unused).live

    def _check_range(self) -> None:
        """Features that clamp every state to the edge of their range could tell none apart."""
        features, space = self.setup.features, self.setup.space
        if self.survey is None or features is None or self.setup.uses_afterstates or space.tabular:
            return
        if (box := features.range_in(space)) is None:
            return
        seen = self.survey.seen
        for axis in np.flatnonzero(((seen < box.low) | (seen > box.high)).all(axis=0))[:1]:
            raise Error(
                f"In dimension {axis}, the simulator's states run from {seen[:, axis].min():g} to "
                f"{seen[:, axis].max():g}, wholly outside the range {box.low[axis]:g} to "
                f"{box.high[axis]:g} that {features} cover. Change low and high."
            )


def objective(problem: Any, gamma: float | None, average: bool | None) -> tuple[float, bool]:
    """The discount, and whether the objective is the long-run average. `problem` may be None."""
    own = isinstance(problem, Model | Simulator) and problem.average
    if uses_average(own, average, gamma):
        return 1.0, True
    default = DEFAULT_GAMMA if problem is None or problem.gamma is None else problem.gamma
    return checks.discount(gamma, default), False


def facts_of(problem: Problem, survey: Survey | None) -> dict[str, Any]:
    """The fields of `Facts` that the problem itself gives."""
    known: dict[str, Any] = {"longest_episode": problem.time_limit}
    if isinstance(problem, Model):
        features = problem.method_settings.get("features")
        known |= {"sign": problem.sign, "outcomes": len(problem.reward)}
    elif isinstance(problem, Simulator) and survey is not None:
        features = problem.features
        known |= {"sign": problem.sign, "afterstates": survey.afterstates}
    else:
        features = None
    return known | {"own_features": None if features is None else feature_set(features)}


def _own_settings(problem: Problem) -> Mapping[str, Any]:
    return {} if isinstance(problem, Environment) else problem.method_settings or {}


def _default_for(problem: Problem, facts: Facts, settings: Collection[str] = ()) -> Method:
    """The method that the problem names, if it has those settings; or else tdlab's choice."""
    own = _own_settings(problem)
    if "method" in own and {*settings} <= {*(named := as_method(own["method"])).setting_names()}:
        return named
    return default_method(facts, {*settings, *own} - {"method"})


def _with_own_settings(method: Method, problem: Problem) -> Method:
    """With those that the problem brings, such as Baird's policies, where it leaves them out."""
    own, names = _own_settings(problem), method.setting_names()
    left_out = {name for name in names if getattr(method, name) is None} - {"features"}
    if "initial" in names and "initial" not in method.settings():
        left_out.add("initial")
    if method.learns_policy:
        left_out -= {"policy"}
    if method.representation is not None:
        left_out -= {"initial", "alpha"}  # those suit the problem's own features
    if method.settings().keys() & (ways_of_acting := {"epsilon", "temperature", "policy"}):
        left_out -= ways_of_acting
    given = {name: value for name, value in own.items() if name in left_out}
    return replace(method, **given) if given else method


def _can_restart(problem: Problem, space: Space) -> bool:
    """Whether a state's index is all that the problem needs in order to go on from it."""
    if isinstance(problem, Simulator):
        return space.tabular and problem.state_bins is None
    return isinstance(problem, Model)


def method_for(
    method: MethodLike | None,
    problem: Problem | None,
    average: bool | None = None,
    settings: Collection[str] = (),
) -> Method:
    """`as_method` for a problem. A default method is one that has these `settings`."""
    if method is not None or problem is None:
        return as_method(method)
    survey = problem.survey() if isinstance(problem, Simulator) else None
    gamma, averages = objective(problem, None, average)
    known = facts_of(problem, survey)
    facts = Facts(Method(), space_of(problem), gamma, Budget(), average=averages, **known)
    return _default_for(problem, facts, settings)


def as_method(method: MethodLike | None, facts: Facts | Space | None = None) -> Method:
    """A method from itself, its class or its name; by default, one that suits the problem."""
    if method is None:
        if isinstance(facts, Space):  # all that a log tells, so its rule makes one update a step
            return default_method(Facts(Method(), facts, DEFAULT_GAMMA, Budget()), ["alpha"])
        return REGISTRY["q-learning"]() if facts is None else default_method(facts)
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


def make_learner(setup: Setup, log: Observer, endless: int = ENDLESS) -> Learner:
    method = setup.method
    assert isinstance(method, Method)
    rule, initial = method.rule(setup.for_one_rule()), np.asarray(method.initial)
    kind = ContinuingLearner if setup.average else Learner
    learner = kind(rule, log, float(np.abs(initial[np.isfinite(initial)]).max()))
    learner.allow(setup.budget, endless)
    return learner


def space_of(problem: Problem) -> Space:
    if isinstance(problem, Environment):
        from tdlab.problems.gymnasium.spaces import learning_space

        return learning_space(problem.observation_space, problem.action_space, problem.state_bins)
    return problem.pairs if isinstance(problem, Model) else problem.space


def hidden_states(problem: Problem) -> dict[int, int]:
    """Each state that an observer cannot tell from another, with that other."""
    return dict(problem.looks_like) if isinstance(problem, Model) else {}
