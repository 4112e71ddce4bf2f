"""Running one of the book's algorithms, with a rule for stopping and a proven bound."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np

from tdlab.base.arrays import Floats, Offsets
from tdlab.mdp.model import Model
from tdlab.mdp.policy import Policy
from tdlab.planning import iteration
from tdlab.planning.approximation import Approximator, first_policy
from tdlab.planning.backups import advantages, greedy
from tdlab.planning.bounds import discounted_bound, excess, solved_bound
from tdlab.planning.equations import EPSILON, Equations
from tdlab.planning.graphs import proper
from tdlab.planning.history import History, bellman_residual
from tdlab.planning.optimum import optimum
from tdlab.planning.reduction import Reduction
from tdlab.planning.refinement import Answer
from tdlab.planning.solution import Found
from tdlab.planning.tolerance import check_finite, largest, wanted_bound

METHODS = "policy-iteration", "value-iteration"
MOST_ITERATIONS = 30_000  # with no limit from the user, the automatic method then takes over

_Step = TypeVar("_Step")


@dataclass
class NamedMethod:
    """The settings of one run, and then its history and its notes."""

    name: str
    sweeps: int | None
    in_place: bool
    first: Policy | None
    limit: int | None
    history: History | None
    notes: list[str] = field(default_factory=list)

    @property
    def evaluates_exactly(self) -> bool:
        return self.name == "policy-iteration" and self.sweeps is None

    def run(self, model: Model, reduction: Reduction, tolerance: float) -> Answer:
        mdp = reduction.reduced
        before, trigger = np.zeros(mdp.end + 1), math.inf
        for count, (values, choice) in enumerate(self.timed(lambda: self._steps(reduction)), 1):
            check_finite(values)
            if self.history is not None:
                policy = self._policy(model, reduction, choice)
                self.history.add(reduction.values(values), policy, bellman_residual(mdp, values))
            change, before = float(np.abs(values - before).max()), values
            if count == (self.limit or MOST_ITERATIONS):
                break
            wanted = wanted_bound(tolerance, largest(values))
            if self.evaluates_exactly or change > min(trigger, wanted * (1 - mdp.rows.gamma or 1)):
                continue
            bound = _proven(mdp, values, None, count).bound
            if bound <= wanted or change <= 4 * EPSILON * largest(values):
                break
            # A proof is expensive, so wait until the change has shrunk as much as the bound must.
            trigger = change * min(max(wanted / bound, 1e-3), 0.5)
        answer = _proven(mdp, values, choice if self.evaluates_exactly else None, count)
        if answer.bound <= wanted_bound(tolerance, largest(values)) or count == self.limit:
            return answer
        self.note_handover(count)
        return replace(optimum(mdp, tolerance, values), iterations=count)

    def timed(self, start: Callable[[], Iterator[_Step]]) -> Iterator[_Step]:
        """The steps of `start()`, timed if there is a history to keep."""
        return start() if self.history is None else self.history.timed(start)

    def note_handover(self, iterations: int) -> None:
        self.notes.append(
            f"After {iterations:,} iterations, {self.name.replace('-', ' ')} had not reached the "
            "tolerance, so the automatic method finished."
        )

    def annotated(self, found: Found) -> Found:
        """What was found, with this run's notes and history."""
        stopped_at = self.limit if found.iterations == self.limit else None
        return replace(found, stopped_at=stopped_at, notes=self.notes, history=self.history)

    def _policy(self, model: Model, reduction: Reduction, choice: Offsets | None) -> Policy:
        if choice is not None:
            return Policy(model.pairs, reduction.chosen(choice).astype(float))
        assert self.first is not None
        return self.first

    def _steps(self, reduction: Reduction) -> iteration.Steps:
        mdp = reduction.reduced
        if self.name == "value-iteration" and self.sweeps is None:
            return iteration.value_iteration(mdp, self.in_place)
        policy: Offsets | None
        if self.first is not None:
            weights = reduction.weights(self.first.weights)
            chain, taken = mdp.mixing(weights), np.flatnonzero(weights)
            policy = taken if len(taken) == mdp.end else None
        else:
            must_end = self.sweeps is None and mdp.rows.gamma == 1
            policy = first_policy(mdp) if must_end else greedy(mdp)
            chain = mdp.following(policy)
        if self.sweeps is None:
            return iteration.policy_iteration(mdp, chain, policy)
        return iteration.generalized_policy_iteration(
            mdp, chain, policy, self.sweeps, self.in_place
        )


def _proven(mdp: Equations, values: Floats, choice: Offsets | None, count: int) -> Answer:
    """The values as they stand, with this policy or else the greedy one, and their bound."""
    with np.errstate(all="ignore"):
        residuals, best = advantages(mdp, values)
        choice = proper(mdp, best) if choice is None else choice
        terms, gamma = excess(residuals, choice), mdp.rows.gamma
        if gamma < 1:
            return Answer(values, choice, discounted_bound(terms, gamma), count)
        return Answer(values, choice, solved_bound(Approximator(mdp), terms, choice, 0.0, 2), count)
