"""A policy's exact scores on a model, beside the optimum's."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from tdlab.base.stored import stored
from tdlab.mdp.model import Model
from tdlab.mdp.policy import Policy

if TYPE_CHECKING:
    from tdlab.planning.solution import Evaluation, Solution


@stored("Scores")
@dataclass(frozen=True)
class Scores:
    """Values are discounted, or under the average objective they are gains.

    Returns are not discounted, and stop at the model's time limit if it has one.
    """

    model: Model
    policy: Policy
    gamma: float
    max_work: int | None = None
    average: bool = False
    known: dict[Any, Any] = field(default_factory=dict)  # optima, shared by the runs of a task

    @cached_property
    def evaluation(self) -> "Evaluation":
        return self._evaluate(**self._objective)

    @property
    def solution(self) -> "Solution":
        return self._solve(**self._objective)

    @property
    def policy_value(self) -> float:
        return self.evaluation.start_value

    @property
    def optimal_value(self) -> float:
        return self.solution.start_value

    @cached_property
    def policy_return(self) -> float:
        return self.policy_value if self._same else self._evaluate(**self._total).start_value

    @property
    def optimal_return(self) -> float:
        return self.optimal_value if self._same else self._solve(**self._total).start_value

    @property
    def _objective(self) -> dict[str, Any]:
        return {"average": True} if self.average else {"gamma": self.gamma}

    @property
    def _total(self) -> dict[str, Any]:
        return {"gamma": 1, "horizon": self.model.time_limit}

    @property
    def _same(self) -> bool:
        return self.gamma == 1 and self.model.time_limit is None and not self.average

    def _evaluate(self, **objective: Any) -> "Evaluation":
        from tdlab.planning.evaluation import evaluate

        # In prediction, every run and checkpoint has the same policy.
        key = "evaluation", *objective.items()
        last: tuple[Policy, Evaluation] | None = self.known.get(key)
        if last is None or not _same_weights(last[0], self.policy):
            found = evaluate(self.model, self.policy, max_work=self.max_work, **objective)
            last = self.known[key] = self.policy, found
        return last[1]

    def _solve(self, **objective: Any) -> "Solution":
        from tdlab.planning.solving import solve

        if (key := tuple(objective.items())) not in self.known:
            self.known[key] = solve(self.model, max_work=self.max_work, **objective)
        solution: Solution = self.known[key]
        return solution


def _same_weights(first: Policy, second: Policy) -> bool:
    return first is second or bool((first.weights == second.weights).all())
