"""Making a model from arrays of outcomes, for the readers of tables, maps and environments."""

from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike

from tdlab.base.errors import Error
from tdlab.mdp.labels import Labels
from tdlab.mdp.model import Model
from tdlab.mdp.outcomes import Place, checked_dynamics
from tdlab.mdp.settings import checked_settings
from tdlab.mdp.starts import named_states


def build_model(
    states: Labels,
    actions: Labels,
    *,
    state: ArrayLike,
    action: ArrayLike,
    next_state: ArrayLike,
    probability: ArrayLike,
    reward: ArrayLike,
    terminated: ArrayLike,
    start: Any = None,
    terminal: Any = None,
    place: Place | None = None,
    **fields: Any,
) -> Model:
    """A model from the arrays that `checked_dynamics` takes; `fields` are Model's other fields."""
    fields = checked_settings(fields, also=("grid", "looks_like"))
    outcomes = state, action, next_state, probability, reward, terminated
    costs = fields.get("costs", False)
    dynamics = checked_dynamics(states, actions, outcomes, start, terminal, costs, place)
    return Model(**dynamics._asdict(), **fields)


def restated(model: Model, start: Any, terminal: Any) -> Model:
    """The model with another start, more terminal states, or both."""
    if start is None:
        start = model.start.copy()
        start[named_states(model.states, terminal)] = 0
        if not start.any():
            raise Error("Every start state would be terminal. Give another start.")
        start /= start.sum()
    pairs, pair = model.pairs, model.outcome_pair
    outcomes = (
        *(pairs.state[pair], pairs.action[pair], model.next_state),
        *(model.probability, model.reward, model.continuing.terminated),
    )
    dynamics = checked_dynamics(model.states, model.actions, outcomes, start, terminal, model.costs)
    return replace(model, **dynamics._asdict())
