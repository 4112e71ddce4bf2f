"""What every result offers: values, action values and a policy, in the user's labels and units."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from tdlab.base.arrays import Flags, Floats
from tdlab.base.display import Displayable
from tdlab.base.errors import Error
from tdlab.mdp.pairs import Pairs
from tdlab.mdp.policy import Policy

if TYPE_CHECKING:
    import pandas as pd


class Estimates(Displayable):
    """The views shared by solutions, runs and fits. A subclass supplies these five attributes."""

    if TYPE_CHECKING:

        @property
        def pairs(self) -> Pairs: ...
        @property
        def values(self) -> Floats: ...
        @property
        def pair_q(self) -> Floats | None: ...
        @property
        def policy(self) -> Policy: ...
        @property
        def sign(self) -> float: ...

    @cached_property
    def q(self) -> Floats | None:
        """Action values as q[state, action]. An action that is not offered is infinitely bad."""
        return None if self.pair_q is None else self.pairs.dense(self.pair_q, -self.sign * np.inf)

    def table(self) -> "pd.DataFrame":
        """A row for each state: its label, the policy's action, and its value."""
        pairs, likeliest = self.pairs, self.policy.likeliest
        actions = {
            column: _with_blanks(labels, likeliest < 0)
            for column, labels in pairs.actions.to_columns(likeliest).items()
        }
        return _frame(pairs.states.to_columns(), actions, {"value": self.values})

    def q_table(self) -> "pd.DataFrame":
        """A row for each state and action: its value, and its probability under the policy."""
        pairs = self.pairs
        if self.pair_q is None:
            raise Error("This method learns state values only. Use table(), or a Sarsa method.")
        numbers = {"q": self.pair_q, "probability": self.policy.weights}
        return _frame(pairs.to_columns(), numbers)


def _with_blanks(labels: Any, blank: Flags) -> Any:
    """Beside a blank, pandas would turn integers into floats."""
    import pandas as pd

    column = np.where(blank, np.array(None), labels)
    whole = blank.any() and all(type(it) is int and abs(it) < 2**63 for it in column[~blank])
    return pd.array(column, "Int64") if whole and not blank.all() else column


def _frame(*groups: dict[str, Any]) -> "pd.DataFrame":
    """The groups of columns side by side; a user's column named "value" must not be lost."""
    import pandas as pd

    return pd.concat([pd.DataFrame(group).infer_objects() for group in groups], axis=1)
