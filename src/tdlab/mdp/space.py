"""What a learner knows of a problem before it starts: the form of its states, and its actions."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from tdlab.mdp.labels import Labels


class Space(ABC):
    """The states and actions of a problem: `Pairs` lists them, and `Box` gives a range.

    Compiled code sees a state in encoded form: its index in a table, or a tuple of its numbers.
    It sees an action as a *place*. In a table that is its position among the actions that the state
    offers, and in a box it is its index in `actions`.
    """

    tabular: ClassVar[bool]  # whether the states can be listed
    actions: Labels

    @property
    @abstractmethod
    def most_actions(self) -> int:
        """The largest number of actions that a state offers."""

    @property
    @abstractmethod
    def encoded_type(self) -> type | tuple[type, ...]:
        """The type of an encoded state."""

    @abstractmethod
    def encode(self, observation: Any) -> Any:
        """A user's observation as compiled code takes it."""

    @abstractmethod
    def decode(self, state: Any) -> Any:
        """An encoded state as the user knows it."""

    @abstractmethod
    def state_columns(self, states: Any) -> dict[str, Any]:
        """An array of encoded states as the columns of a table."""

    @abstractmethod
    def action_count(self, state: Any) -> int:
        """How many actions an encoded state offers."""

    @abstractmethod
    def action_at(self, state: Any, place: Any) -> Any:
        """The index in `actions` of a state's action. Both arguments may be arrays."""
