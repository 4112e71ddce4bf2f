"""Words for a problem's states and actions, such as "pick up" for Taxi's action 4.

They are for people to read, on pages, in plots and in the terminal. The API keeps its labels.
"""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tdlab.mdp.geometry import Grid
from tdlab.mdp.labels import as_text
from tdlab.mdp.model import Model
from tdlab.views import taxi

if TYPE_CHECKING:
    import pandas as pd

BLACKJACK_COLUMNS = "player", "dealer", "usable_ace"
_DIRECTIONS = {(-1, 0): "up", (0, 1): "right", (1, 0): "down", (0, -1): "left"}
_CLASSIC_CONTROL = {  # each problem's actions, and the numbers of its observation
    "MountainCar": (("push left", "no push", "push right"), ("position", "velocity")),
    "CartPole": (
        ("push left", "push right"),
        ("cart position", "cart velocity", "pole angle", "angular velocity"),
    ),
    "Acrobot": (
        ("torque -1", "no torque", "torque +1"),
        (
            *("cos of angle 1", "sin of angle 1", "cos of angle 2", "sin of angle 2"),
            *("angular velocity 1", "angular velocity 2"),
        ),
    ),
}
_MOVES_WITH_NO_MODEL = {
    "FrozenLake": ("left", "down", "right", "up"),
    "CliffWalking": ("up", "right", "down", "left"),
}


class Step(NamedTuple):
    """One transition, in the API's labels."""

    state: Any
    action: Any
    reward: float
    next_state: Any
    terminated: bool


class Words:
    """The labels themselves, except for any names given to numbered actions and dimensions."""

    explains_states = False  # whether `state` says more than the label does

    def __init__(self, actions: Sequence[str] = (), dimensions: Sequence[str] = ()) -> None:
        self._actions, self.dimensions = dict(enumerate(actions)), dimensions

    def action(self, label: Any) -> str:
        return self._actions.get(label) or as_text(label)

    def dimension(self, axis: int) -> str:
        return self.dimensions[axis] if self.dimensions else f"observation[{axis}]"

    def state(self, label: Any) -> str:
        """A state as a sentence names it. Measurements are given to four digits."""
        if not isinstance(label, tuple):
            return as_text(label)
        parts = [f"{part:.4g}" if isinstance(part, float) else as_text(part) for part in label]
        if len(self.dimensions) == len(parts):
            parts = [f"{name} {part}" for name, part in zip(self.dimensions, parts, strict=True)]
        return f"({', '.join(parts)})"

    def event(self, step: Step) -> str:
        """A sentence on what happened in a step, if its states and reward do not make it plain."""
        return ""


class _TaxiWords(Words):
    explains_states = True

    def state(self, label: Any) -> str:
        row, column, passenger, destination = taxi.TaxiState.of(label)
        return f"(taxi at {row},{column}; {taxi.errand(passenger, destination)})"

    def event(self, step: Step) -> str:
        before, after = taxi.TaxiState.of(step.state), taxi.TaxiState.of(step.next_state)
        action = taxi.ACTIONS[step.action]
        if step.terminated:
            return "The passenger is delivered."
        if before.passenger != after.passenger:
            return f"The passenger gets {'in' if action == 'pick up' else 'out at the wrong stop'}."
        if action in ("pick up", "drop off"):
            return f"It cannot {action} here."
        return "The way is blocked." if before == after else ""


class _BlackjackWords(Words):
    def state(self, label: Any) -> str:
        player, dealer, ace = label
        hand = "a natural" if ace == "natural" else f"sum {player}" + " with usable ace" * bool(ace)
        return f"({hand}; dealer shows {'an ace' if dealer == 1 else dealer})"

    def event(self, step: Step) -> str:
        if not step.terminated:
            return ""
        if self.action(step.action) == "hit":
            return "The player goes bust."
        result = "wins" if step.reward > 0 else "loses" if step.reward < 0 else "draws"
        return f"The player {result}."


class _TileWords(Words):
    """2048: the tiles themselves, row by row, where a state holds their logarithms."""

    def state(self, label: Any) -> str:
        tiles = [str(2 ** int(cell)) if cell else "·" for cell in label]
        return f"({' / '.join(' '.join(tiles[at : at + 4]) for at in range(0, 16, 4))})"


class _GridWords(Words):
    """A state is its row and column, and an action its direction."""

    def __init__(self, model: Model, grid: Grid) -> None:
        super().__init__([_DIRECTIONS.get(move, "") for move in grid.moves])
        self.model, self.grid = model, grid
        self.explains_states = not isinstance(model.states[0], tuple)

    def state(self, label: Any) -> str:
        return super().state(self._cell(label))

    def event(self, step: Step) -> str:
        arrival = self._kind(*self._cell(step.next_state))
        if arrival == "start" and self._fell(step):
            return "It falls off the cliff, and is sent back to the start."
        ending = {"hole": "That is a hole.", "goal": "That is the goal."}.get(arrival, "")
        return f"{self._drift(step)} {ending}".strip()

    def _drift(self, step: Step) -> str:
        """Why the agent did not go where it aimed."""
        here, aim = self._cell(step.state), self._aim(step)
        if self._cell(step.next_state) == (here if self._kind(*aim) in ("", "wall") else aim):
            return ""
        return "The wind blows it." if self.grid.wind and self.grid.wind[here[1]] else "It slips."

    def _aim(self, step: Step) -> tuple[int, ...]:
        move = self.grid.moves[self.model.actions.index(step.action)]
        return tuple(np.add(self._cell(step.state), move).tolist())

    def _cell(self, label: Any) -> tuple[int, ...]:
        return tuple(self.grid.cells[self.model.states.index(label)].tolist())

    def _kind(self, row: int, column: int) -> str:
        rows, columns = self.grid.shape
        return self.grid.kinds[row][column] if 0 <= row < rows and 0 <= column < columns else ""

    def _fell(self, step: Step) -> bool:
        """Whether a step that ends at the start was a fall, which wind or ice can also cause."""
        if self._cliff_reward is not None:
            return self.model.sign * step.reward == self._cliff_reward
        return self._kind(*self._aim(step)) == "cliff"

    @cached_property
    def _cliff_reward(self) -> float | None:
        """The reward that only a fall pays, if there is one: no move to an open cell pays it."""
        kinds, reward = np.array(self.grid.kinds), self.model.reward
        landing = kinds[*self.grid.cells[self.model.next_state].T]
        special = np.setdiff1d(reward[landing == "start"], reward[landing == "open"])
        return float(special[0]) if len(special) == 1 and "cliff" in kinds else None


def words_for(problem: Any) -> Words:
    """The words that suit a problem. A fit has none, and so keeps its labels."""
    name = gymnasium_name(problem)
    if name == "Taxi":
        return _TaxiWords(taxi.ACTIONS)
    if name == "Blackjack" or _has_hands(problem):
        return _BlackjackWords(("stick", "hit"))
    if isinstance(problem, Model) and problem.grid and len(problem.grid.moves) > 1:
        return _GridWords(problem, problem.grid)
    if getattr(problem, "name", "") == "2048":
        return _TileWords(("left", "up", "right", "down"))
    if name in _CLASSIC_CONTROL:
        return Words(*_CLASSIC_CONTROL[name])
    return Words(_MOVES_WITH_NO_MODEL.get(name, ()), _columns(problem))


def in_words(table: "pd.DataFrame", result: Any) -> "pd.DataFrame":
    """A result's `table()` for people: its actions in words, and what each state's number means."""
    words, at = words_for(getattr(result, "model", None)), len(result.pairs.states.columns)
    if type(words) is Words:
        return table
    table = table.copy()
    table.isetitem(at, table.iloc[:, at].map(words.action, na_action="ignore").array)
    if words.explains_states:
        meanings = [words.state(it) for it in table.iloc[:, 0]]
        table.insert(1, "meaning", meanings, allow_duplicates=True)
    return table


def _columns(problem: Any) -> Sequence[str]:
    """The names that the user gave to the parts of a state."""
    if isinstance(problem, Model):
        return problem.states.columns if len(problem.states.columns) > 1 else ()
    return getattr(problem, "columns", None) or ()


def _has_hands(problem: Any) -> bool:
    return isinstance(problem, Model) and problem.states.columns == BLACKJACK_COLUMNS


def gymnasium_name(problem: Any) -> str:
    """Taxi for Taxi-v4; empty if a wrapper may have changed what states or actions mean."""
    found = re.fullmatch(
        r"([A-Za-z]+)(8x8)?-v[0-9]+( \(estimated model\))?", getattr(problem, "name", "")
    )
    if found is None:
        return ""
    if (env := getattr(problem, "env", None)) is not None:
        from gymnasium import ActionWrapper, ObservationWrapper

        spaces = "observation_space", "action_space"
        if any(getattr(env, it) != getattr(env.unwrapped, it) for it in spaces):
            return ""
        while env is not env.unwrapped:
            if isinstance(env, ActionWrapper | ObservationWrapper):
                return ""
            env = env.env
    if found[1] == "Taxi" and isinstance(problem, Model) and len(problem.states) != taxi.STATES:
        return ""
    return found[1]
