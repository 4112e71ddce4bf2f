"""A policy's exact scores on a model, beside the optimum's."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from tdlab.mdp.model import Model
from tdlab.mdp.policy import Policy

if TYPE_CHECKING:
    from tdlab.planning.solution import Evaluation, Solution


@dataclass(frozen=True)
class Scores:
    """Values are discounted. Returns are not, and stop at the model's time limit if it has one."""

    model: Model
    policy: Policy
    gamma: float
    max_work: int | None = None

    @cached_property
    def evaluation(self) -> "Evaluation":
        return self._evaluate(self.gamma)

    @cached_property
    def solution(self) -> "Solution":
        return self._solve(self.gamma)

    @property
    def policy_value(self) -> float:
        return self.evaluation.start_value

    @property
    def optimal_value(self) -> float:
        return self.solution.start_value

    @cached_property
    def policy_return(self) -> float:
        return (
            self.policy_value
            if self._same
            else self._evaluate(1, self.model.time_limit).start_value
        )

    @cached_property
    def optimal_return(self) -> float:
        return (
            self.optimal_value if self._same else self._solve(1, self.model.time_limit).start_value
        )

    @property
    def _same(self) -> bool:
        return self.gamma == 1 and self.model.time_limit is None

    def _evaluate(self, gamma: float, horizon: int | None = None) -> "Evaluation":
        from tdlab.planning.evaluation import evaluate

        return evaluate(
            self.model, self.policy, gamma=gamma, horizon=horizon, max_work=self.max_work
        )

    def _solve(self, gamma: float, horizon: int | None = None) -> "Solution":
        from tdlab.planning.solving import solve

        return solve(self.model, gamma=gamma, horizon=horizon, max_work=self.max_work)
