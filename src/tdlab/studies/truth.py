"""The exact values that errors are measured against, and the weight of each."""

from dataclasses import dataclass, replace

import numpy as np

from tdlab.base.arrays import Floats, Offsets
from tdlab.base.errors import Error
from tdlab.mdp.model import Model
from tdlab.mdp.policy import Policy
from tdlab.planning.occupancy import state_distribution
from tdlab.training.run import Run
from tdlab.training.scores import Scores
from tdlab.training.task import Task


@dataclass(frozen=True, eq=False)
class Truth:
    """Exact values, in the user's units, of some states or of some state-action pairs."""

    places: Offsets
    values: Floats
    weights: Floats  # they sum to 1
    of_pairs: bool
    relative: bool  # under the long-run average, values matter only up to a constant
    notes: tuple[str, ...]  # the solver's, if it stopped short of its tolerance

    @classmethod
    def of(cls, task: Task, measure: str) -> "Truth":
        """The values of the predicted policy, or in control the optimal ones."""
        model, setup = task.problem, task.setup
        assert isinstance(model, Model) and task.reachable is not None
        judged = setup.judged_policy(model.pairs)
        scores = Scores(model, judged, setup.gamma, average=setup.average, known=task.exact)
        exact = scores.evaluation if setup.predicts else scores.solution
        followed = Policy.uniform(model.pairs) if setup.policy == "uniform" else setup.policy
        of_pairs = measure == "q-rms"
        weights: Floats = task.reachable * np.ones(len(model.states))
        if measure == "start-error":
            weights *= model.start
        elif measure == "weighted-rms":
            sampled = replace(task.sampled_model, time_limit=None) if setup.average else model
            policy = followed if isinstance(followed, Policy) else exact.policy
            weights *= state_distribution(sampled, policy)
        elif of_pairs:
            weights = weights[model.pairs.state]
            if isinstance(followed, Policy) and not task.method.has_exploring_starts:
                weights *= followed.weights > 0  # the other pairs are never updated
        places = np.flatnonzero(weights)
        values = (exact.pair_q if of_pairs else exact.values)[places]
        for place in places[~np.isfinite(values)][:1]:
            state = model.states[model.pairs.state[place] if of_pairs else place]
            raise Error(
                f"The exact value of {'an action in ' * of_pairs}state {state!r} is not finite, so "
                "there is no error to measure. Use a gamma below 1."
            )
        weights, notes = weights[places], () if exact.converged else exact.notes
        return cls(
            places,
            values,
            weights / weights.sum(),
            of_pairs,
            setup.average,
            notes,
        )

    def error(self, run: Run) -> float:
        """The weighted root-mean-square error of the run's estimates."""
        estimates = run.pair_q if self.of_pairs else run.values
        assert estimates is not None
        errors = estimates[self.places] - self.values
        if self.relative:
            errors -= self.weights @ errors
        return float(np.sqrt(self.weights @ errors**2))

    def matches(self, other: "Truth") -> bool:
        """Whether errors against the two can be compared."""
        pairs = (
            (self.places, other.places),
            (self.values, other.values),
            (self.weights, other.weights),
        )
        return all(np.array_equal(*pair) for pair in pairs)
