"""What tdlab chooses when the user does not: the method, its representation and the budget."""

import math
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from tdlab.base.budget import Budget
from tdlab.mdp.binned import BinGrid
from tdlab.mdp.pairs import Pairs
from tdlab.methods.certainty_equivalence import CertaintyEquivalence
from tdlab.methods.facts import Facts
from tdlab.methods.method import Method
from tdlab.methods.q_learning import QLearning
from tdlab.training.vector_defaults import for_vectors, network_steps, vector_method

DEFAULT_STEPPED_STEPS = 300_000  # through an environment's own `step`


def default_method(facts: Facts, settings: Collection[str] = ()) -> Method:
    """For the problem that `facts` describe, and for a user who is about to give these `settings`.

    The method in `facts` is only a placeholder. For a table, any setting but `restarts` asks for
    Q-learning, as does a table with more pairs than a run could try. So do bins: what follows a bin
    depends on the policy, so old counts would mislead.
    """
    if facts.storage == "table" and isinstance(facts.space, Pairs):
        countable = len(facts.space) <= CertaintyEquivalence().suitable_defaults().steps
        countable &= not isinstance(facts.space.states, BinGrid)
        return CertaintyEquivalence() if countable and {*settings} <= {"restarts"} else QLearning()
    return vector_method(facts, settings)


def without_later_defaults(completed: Method, given: Method) -> Method:
    """The method as a run that was saved by tdlab 0.1.0 has it, if it was `given` the same."""
    later = {"centring", "average_step", "pessimistic"} & {*given.setting_names()}
    unset: dict[str, Any] = {name: None for name in later if given.get(name) is None}
    return replace(completed, **unset)


def with_representation(facts: Facts) -> Facts:
    """With one that suits the states, if they cannot be listed and nothing else names one."""
    if facts.space.tabular or not facts.method.stores_values:
        return facts
    return replace(facts, method=for_vectors(facts))


def default_budget(facts: Facts, *, stepped: bool) -> Budget:
    """The method's own, cut down where steps are so slow that it would take minutes."""
    facts = with_representation(facts)
    predecessors = facts.outcomes / facts.states if facts.outcomes else 1
    cost = max(facts.method.step_cost(predecessors), 1)
    steps = math.ceil(facts.method.suitable_defaults(facts.storage).steps / cost)
    steps = network_steps(facts) if facts.storage == "network" else steps
    steps = facts.method.default_steps(facts) or steps
    return Budget(min(steps, DEFAULT_STEPPED_STEPS) if stepped else steps)
