"""Fills in a method's defaults, and checks it against a space."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from tdlab.base.arrays import Flags
from tdlab.base.budget import Budget
from tdlab.base.errors import Error
from tdlab.mdp.box import Box
from tdlab.mdp.pairs import Pairs
from tdlab.mdp.policy import Policy
from tdlab.mdp.space import Space
from tdlab.methods.facts import Facts, FixedPolicy
from tdlab.methods.method import Method
from tdlab.methods.setup import Setup
from tdlab.parts.schedules import Visits
from tdlab.parts.vector_policies import VectorPolicy
from tdlab.problems.policies import as_policy
from tdlab.training.defaults import with_representation

_NEAR_1 = 0.99  # above this discount, falling step sizes leave the values' shared offset unlearned


def make_setup(
    method: Method,
    space: Space,
    gamma: float,
    budget: Budget,
    looks_like: Mapping[int, int],
    can_restart: bool = False,
    **known: Any,
) -> Setup:
    """`known` holds further fields of `Facts`."""
    if method.tiles is not None and space.tabular:
        raise Error("Tiles are for continuous observations, and this problem's are discrete.")
    if method.restarts and not can_restart:
        raise Error(
            "restarts need `train` on a model, or on a simulator with listed states and no bins. "
            "An environment, an Agent or a log cannot go back to a state. Leave restarts out."
        )
    if method.restarts and method.has_exploring_starts:
        raise Error("Give exploring_starts or restarts, not both: each decides where to begin.")
    facts = with_representation(Facts(method, space, gamma, budget, **known))
    method = _completed(facts)
    policy = method.policy
    if policy is None and not (method.learns_q or method.learns_policy):
        policy = "uniform"
    target = method.default_target if method.get("target") is None else method.get("target")
    policy, target = (resolved(given, space, looks_like) for given in (policy, target))
    if policy == "greedy":
        raise Error("To act greedily, give epsilon=0 and leave policy out.")
    if target == "greedy" and not method.learns_q:
        raise Error(f"{method.name} learns no action values, so its target cannot be greedy.")
    setup = Setup(method, space, gamma, budget, policy, target, **known)
    if method.weighs_by_ratios and facts.method.alpha is None and setup.storage == "table":
        return replace(setup, method=replace(method, alpha=_alpha_for_ratios(setup)))
    return setup


def _completed(facts: Facts) -> Any:
    method = facts.method
    if len(facts.space.actions) == 1 and "epsilon" in method.gaps():
        method = replace(method, policy="uniform")  # nothing to choose, so this is prediction
    if method.learns_policy and not method.learns_q and method.policy is not None:
        raise Error(f"{method.name} learns a policy of its own, so it cannot follow a given one.")
    defaults = method.suitable_defaults(facts.storage)
    method.check_effective(facts.storage)
    _check_centring(facts)
    left_out = not method.settings().keys() & {"alpha", "initial", "centring"}
    if method.centres_by_default and left_out and facts.storage == "table":
        method = replace(method, centring=True) if _NEAR_1 < facts.gamma < 1 else method
    centres = (facts.average or method.centring) and "average_step" in method.setting_names()
    if centres and method.average_step is None:
        # At an ending the whole offset, R̄ / (1 − γ), is in the target, and must not overshoot.
        most = float(f"{(1 - facts.gamma) / 2:.2g}") if method.centring else np.inf
        method = replace(method, average_step=min(defaults.average_step, most))
    return method.spelled_out(facts.storage).completed(defaults, facts.budget)


def _check_centring(facts: Facts) -> None:
    method = facts.method
    if (facts.average or method.centring) and not method.can_centre:
        what = "optimise the long-run average" if facts.average else "centre its rewards"
        raise Error(f"{method.name} cannot {what}. Use a one-step, n-step or trace method.")
    if method.centring is not None and facts.average:
        raise Error("The average objective always centres rewards. Leave centring out.")
    if method.centring and facts.gamma == 1:
        raise Error("centring needs a gamma below 1. For a task that never ends, use average=True.")
    if method.average_step is not None and not (facts.average or method.centring):
        raise Error("average_step is for average=True, or for centring=True. Leave it out.")


def _alpha_for_ratios(setup: Setup) -> Visits:
    """A step size that no product of ratios carries past the target: it starts at max(π / b)^−n."""
    pairs, method = setup.space, setup.method
    assert isinstance(pairs, Pairs)
    even = Policy.uniform(pairs).weights
    pi = getattr(setup.target, "weights", even if setup.target == "uniform" else 1.0)
    explores = getattr(method.get("epsilon"), "start", method.get("epsilon")) or 1.0
    b = getattr(setup.policy, "weights", even * explores)
    largest = float((pi / np.where(b > 0, b, np.inf)).max())
    start = float(f"{max(max(largest, 1) ** -method.get('n'), 1e-3):.2g}")
    return Visits(0.8, delay=round(10 / start), start=start)


def check_coverage(setup: Setup, reachable: Callable[[], Flags | None] = lambda: None) -> None:
    """Whatever the target policy might do, the behaviour must sometimes do."""
    behaviour, target, pairs = setup.policy, setup.target, setup.space
    if target not in (None, "greedy") and setup.method.get("epsilon") == 0:
        raise Error("With epsilon=0 the behaviour does not cover the target policy. Raise epsilon.")
    if target is not None and isinstance(behaviour, VectorPolicy):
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


def resolved(given: Any, space: Space, looks_like: Mapping[int, int]) -> FixedPolicy | None:
    """A policy in any of the forms that users give, in the terms of this space."""
    if given is None or (isinstance(given, str) and given in ("uniform", "greedy")):
        return given
    if isinstance(space, Box):
        return VectorPolicy.of(given, space)
    assert isinstance(space, Pairs)
    return as_policy(given, space, looks_like)
