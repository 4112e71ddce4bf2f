"""The number that a Gymnasium user sees: the undiscounted return within a time limit."""

from tdlab.core.model import Model
from tdlab.core.policy import Policy
from tdlab.planning.evaluation import evaluate
from tdlab.planning.solving import solve


def return_within(
    model: Model, policy: Policy | None, horizon: int, *, max_work: int | None = None
) -> float:
    """The expected return from the start within `horizon` steps; with no policy, the best."""
    if policy is None:
        return solve(model, gamma=1, horizon=horizon, max_work=max_work).start_value
    return evaluate(model, policy, gamma=1, horizon=horizon, max_work=max_work).start_value
